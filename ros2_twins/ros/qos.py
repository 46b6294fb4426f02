"""Every quality of service that the graph uses between its own nodes."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

_RELIABLE, _VOLATILE = ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE

SAMPLES = QoSProfile(depth=2000, reliability=_RELIABLE, durability=_VOLATILE)
"""Joints and wrenches: four seconds at 500 Hz."""
FRAMES = QoSProfile(depth=30, reliability=_RELIABLE, durability=_VOLATILE)
EVENTS = QoSProfile(depth=1000, reliability=_RELIABLE, durability=_VOLATILE)
"""Never kept for late joiners: a restarted node must not act on an old order."""
LATCHED = QoSProfile(depth=1, reliability=_RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL)
