"""What the process that nodes are forked from does first. It never starts ROS."""

import gc
import os
from importlib import import_module

from ros2_twins.bags.writer import standard_types
from ros2_twins.robot.profile import load_profile
from ros2_twins.ros.__main__ import NODES
from ros2_twins.study.anchor import draw_anchor
from ros2_twins.study.loading import load_study

for name in NODES.values():
    import_module(f"ros2_twins.ros.{name.partition(':')[0]}")
for name in ("ros.rclpy_context", "runs"):
    import_module(f"ros2_twins.{name}")
standard_types()

# An experiment still draws its anchors, but finds their physics in the simulator's cache.
study = load_study(os.environ["TWINS_TEST_STUDY"])
for assignment in study.assignments():
    draw_anchor(study, load_profile(study.robot), assignment)
gc.freeze()
