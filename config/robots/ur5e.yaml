# A UR5e with our stylus, facing the standard table. Lengths are in ROS's base_link, which is
# the teach pendant's Base frame turned by 180° about z.
format: 1
urdf: ur5e_stylus.urdf
tip_link: tip
sensor_link: stylus
# The driver takes the declared payload out of the wrench, so declare the stylus.
wrench_includes_tool: false
recovery: >-
  Clear the stop on the teach pendant and press Play. In remote control, call
  /dashboard_client/unlock_protective_stop and then /dashboard_client/play.
# A posture near the parked one, from which inverse kinematics starts. It picks the elbow-up branch.
posture_rad:
  shoulder_pan_joint: -0.3
  shoulder_lift_joint: -1.5
  elbow_joint: 2.2
  wrist_1_joint: -2.2
  wrist_2_joint: -1.57
  wrist_3_joint: -1.9
topics:
  trajectory: /scaled_joint_trajectory_controller/joint_trajectory
  action: /scaled_joint_trajectory_controller/follow_joint_trajectory
  speed_scaling: /speed_scaling_state_broadcaster/speed_scaling
  joints: /joint_states
  wrench: /force_torque_sensor_broadcaster/wrench
  image: /camera/camera/color/image_raw
  camera_info: /camera/camera/color/camera_info
limits:
  force_n: 30
  silence_s: 0.5
  joint_speed_rad_s: 2.0
  joint_acceleration_rad_s2: 10
  workspace_min_m: [0.33, -0.35, 0.02]
  workspace_max_m: [0.63, 0.35, 0.35]
table:
  # The centre of each cap at rest.
  stations_m:
    - [0.50, -0.24, 0.06]
    - [0.50, -0.16, 0.06]
    - [0.50, -0.08, 0.06]
    - [0.50, 0.00, 0.06]
    - [0.50, 0.08, 0.06]
    - [0.50, 0.16, 0.06]
  pad_m: [0.50, 0.24, 0.06]
  pad_kg: 0.56
  marker_m: [0.50, 0.31, 0.06]
  park_m: [0.48, 0.00, 0.16]
camera:
  eye_m: [1.43, 0.03, 0.33]
  target_m: [0.50, 0.03, 0.085]
  size_px: [320, 112]
  focal_px: 462
