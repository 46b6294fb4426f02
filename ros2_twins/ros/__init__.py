"""The study as a ROS 2 graph: thin nodes, their links, and launching. Only this imports rclpy."""
