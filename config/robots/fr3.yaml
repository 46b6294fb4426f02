# A Franka FR3 with our stylus in place of the hand. Lengths are in the frame fr3_link0.
format: 1
urdf: fr3_stylus.urdf
tip_link: tip
sensor_link: stylus
# The FR3 estimates its wrench from its joints' torques, less the declared load.
wrench_includes_tool: false
wrench_frame: base
# The gains `p` of fr3_arm_controller, which has no integral term. Change both together.
stiffness_n_m_rad:
  fr3_joint1: 600
  fr3_joint2: 600
  fr3_joint3: 600
  fr3_joint4: 600
  fr3_joint5: 250
  fr3_joint6: 150
  fr3_joint7: 50
recovery: >-
  Run `ros2 action send_goal /action_server/error_recovery franka_msgs/action/ErrorRecovery {}`,
  then `ros2 control set_hardware_component_state FrankaHardwareInterface active`, then
  `ros2 control switch_controllers --activate fr3_arm_controller`, and activate any broadcaster
  that `ros2 control list_controllers` shows as inactive.
posture_rad:
  fr3_joint1: 0.0
  fr3_joint2: 0.0
  fr3_joint3: 0.0
  fr3_joint4: -2.5
  fr3_joint5: 0.0
  fr3_joint6: 2.5
  fr3_joint7: 0.0
topics:
  trajectory: /fr3_arm_controller/joint_trajectory
  action: /fr3_arm_controller/follow_joint_trajectory
  # /joint_states repeats old positions under new stamps.
  joints: /franka/joint_states
  wrench: /franka_robot_state_broadcaster/external_wrench_in_base_frame
  image: /camera/camera/color/image_raw
  camera_info: /camera/camera/color/camera_info
limits:
  force_n: 30
  silence_s: 0.5
  joint_speed_rad_s: 2.5
  joint_acceleration_rad_s2: 10
  # Friction holds a soft joint a little short of its target.
  arrival_rad: 0.02
  following_mm: 3
  workspace_min_m: [0.33, -0.35, 0.02]
  workspace_max_m: [0.63, 0.35, 0.35]
table:
  # The centre of each cap at rest.
  stations_m:
    - [0.5, -0.240, 0.06]
    - [0.5, -0.160, 0.06]
    - [0.5, -0.080, 0.06]
    - [0.5, 0.000, 0.06]
    - [0.5, 0.080, 0.06]
    - [0.5, 0.160, 0.06]
  pad_m: [0.5, 0.240, 0.06]
  pad_kg: 0.56
  marker_m: [0.5, 0.31, 0.06]
  park_m: [0.48, 0.0, 0.16]
camera:
  eye_m: [1.43, 0.03, 0.33]
  target_m: [0.5, 0.03, 0.085]
  size_px: [320, 112]
  focal_px: 462
