"""Kinematics, skills, perception and safety limits, shared by every rig."""
