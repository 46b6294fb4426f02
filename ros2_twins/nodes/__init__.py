"""The ROS nodes: thin shells round plain classes, and the only importers of rclpy."""
