"""The PyBullet table and its rig."""
