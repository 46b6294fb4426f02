"""The ROS graph as plain data, and the rules that its nodes keep. Nothing here imports rclpy."""
