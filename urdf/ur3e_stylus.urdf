<?xml version="1.0"?>
<!--
  A six-joint arm with the Denavit-Hartenberg dimensions of a UR3e, a wrist force-torque sensor and
  a stylus. Shapes are primitives because they render ten times faster than meshes. Only the tip
  collides. The inertias are rough: the joints are position-controlled, and the wrist sensor feels
  only the stylus.
-->
<robot name="ur3e_stylus">
  <material name="metal"><color rgba="0.72 0.73 0.75 1"/></material>
  <material name="housing"><color rgba="0.42 0.45 0.5 1"/></material>
  <material name="rubber"><color rgba="0.2 0.2 0.22 1"/></material>

  <link name="base_link">
    <inertial><origin xyz="0 0 0"/><mass value="2"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.045" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.09"/></geometry><material name="metal"/></visual>
  </link>

  <link name="shoulder_link">
    <inertial><origin xyz="0 0 0"/><mass value="2"/><inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.005" rpy="0 0 0"/><geometry><cylinder radius="0.045" length="0.115"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/><origin xyz="0 0 0.15185" rpy="0 0 3.141592653589793"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="54" velocity="3.14"/>
  </joint>

  <link name="upper_arm_link">
    <inertial><origin xyz="-0.12 0 0.1"/><mass value="3.4"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.1" rpy="0 0 0"/><geometry><cylinder radius="0.045" length="0.12"/></geometry><material name="housing"/></visual>
    <visual><origin xyz="-0.122 0 0.12" rpy="0 1.5708 0"/><geometry><cylinder radius="0.033" length="0.244"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/><origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="54" velocity="3.14"/>
  </joint>

  <link name="forearm_link">
    <inertial><origin xyz="-0.1 0 0.03"/><mass value="1.3"/><inertia ixx="0.006" iyy="0.006" izz="0.006" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.075" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.16"/></geometry><material name="housing"/></visual>
    <visual><origin xyz="-0.107 0 0.027" rpy="0 1.5708 0"/><geometry><cylinder radius="0.027" length="0.213"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/><origin xyz="-0.24355 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.141" upper="3.141" effort="28" velocity="3.14"/>
  </joint>

  <link name="wrist_1_link">
    <inertial><origin xyz="0 0 0.1"/><mass value="0.8"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.075" rpy="0 0 0"/><geometry><cylinder radius="0.031" length="0.16"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/><child link="wrist_1_link"/><origin xyz="-0.2132 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="9" velocity="6.28"/>
  </joint>

  <link name="wrist_2_link">
    <inertial><origin xyz="0 0 0.07"/><mass value="0.8"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.05" rpy="0 0 0"/><geometry><cylinder radius="0.031" length="0.13"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/><child link="wrist_2_link"/><origin xyz="0 0 0.13105" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="9" velocity="6.28"/>
  </joint>

  <link name="wrist_3_link">
    <inertial><origin xyz="0 0 0.06"/><mass value="0.35"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.028" rpy="0 0 0"/><geometry><cylinder radius="0.031" length="0.128"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/><child link="wrist_3_link"/><origin xyz="0 0 0.08535" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="9" velocity="6.28"/>
  </joint>

  <!-- The stylus is L-shaped, so that its tip can reach under a cap to lift it. -->
  <link name="stylus">
    <inertial><origin xyz="0 0 0.02"/><mass value="0.54"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.026" length="0.03"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0 0 0.065" rpy="0 0 0"/><geometry><cylinder radius="0.004" length="0.07"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0.015 0 0.1" rpy="0 1.5708 0"/><geometry><cylinder radius="0.003" length="0.03"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="wrist_sensor" type="fixed">
    <parent link="wrist_3_link"/><child link="stylus"/><origin xyz="0 0 0.0921" rpy="0 0 0"/>
  </joint>

  <link name="tip">
    <inertial><origin xyz="0 0 0"/><mass value="0.02"/><inertia ixx="1e-05" iyy="1e-05" izz="1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.008" length="0.014"/></geometry><material name="rubber"/></visual>
    <collision><geometry><sphere radius="0.008"/></geometry></collision>
  </link>
  <joint name="tip_mount" type="fixed">
    <parent link="stylus"/><child link="tip"/><origin xyz="0.03 0 0.1" rpy="0 0 0"/>
  </joint>
</robot>
