"""The episodes of §5.5 that a twin's life lacks.

The rig records them once, as one more stream. Each twin then sits an exam made of those trials.
The table resets, so a recorded trial is as good as a new one, and all twins meet the same noise.
"""
