<?xml version="1.0"?>
<!--
  A six-joint arm with the Denavit-Hartenberg dimensions of a UR5e, a wrist force-torque sensor and
  a stylus. Shapes are primitives because they render ten times faster than meshes. They are sized
  like the real links, since paths are checked against them. In the simulator only the tip collides.
  The inertias are rough: the joints are position-controlled, and the wrist sensor feels only the
  stylus.
-->
<robot name="ur5e_stylus">
  <material name="metal"><color rgba="0.72 0.73 0.75 1"/></material>
  <material name="housing"><color rgba="0.42 0.45 0.5 1"/></material>
  <material name="rubber"><color rgba="0.2 0.2 0.22 1"/></material>

  <link name="base_link">
    <inertial><origin xyz="0 0 0"/><mass value="4"/><inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.0495" rpy="0 0 0"/><geometry><cylinder radius="0.075" length="0.099"/></geometry><material name="metal"/></visual>
  </link>

  <link name="shoulder_link">
    <inertial><origin xyz="0 0 0"/><mass value="3.8"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.004" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.136"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/><origin xyz="0 0 0.1625" rpy="0 0 3.141592653589793"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="150" velocity="3.14"/>
  </joint>

  <link name="upper_arm_link">
    <inertial><origin xyz="-0.21 0 0.11"/><mass value="8.1"/><inertia ixx="0.13" iyy="0.13" izz="0.13" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.135" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.15"/></geometry><material name="housing"/></visual>
    <visual><origin xyz="-0.2125 0 0.138" rpy="0 1.5708 0"/><geometry><cylinder radius="0.054" length="0.425"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="-0.425 0 0.135" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.15"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/><origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="150" velocity="3.14"/>
  </joint>

  <link name="forearm_link">
    <inertial><origin xyz="-0.24 0 0.03"/><mass value="2.8"/><inertia ixx="0.03" iyy="0.03" izz="0.03" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.005" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.11"/></geometry><material name="housing"/></visual>
    <visual><origin xyz="-0.196 0 0.007" rpy="0 1.5708 0"/><geometry><cylinder radius="0.04" length="0.392"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="-0.3922 0 0.005" rpy="0 0 0"/><geometry><cylinder radius="0.039" length="0.11"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/><origin xyz="-0.425 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.141" upper="3.141" effort="150" velocity="3.14"/>
  </joint>

  <link name="wrist_1_link">
    <inertial><origin xyz="0 0 0.13"/><mass value="1.4"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.116" rpy="0 0 0"/><geometry><cylinder radius="0.039" length="0.113"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/><child link="wrist_1_link"/><origin xyz="-0.3922 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="28" velocity="3.14"/>
  </joint>

  <link name="wrist_2_link">
    <inertial><origin xyz="0 0 0.1"/><mass value="1.3"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.0415" rpy="0 0 0"/><geometry><cylinder radius="0.039" length="0.195"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/><child link="wrist_2_link"/><origin xyz="0 0 0.1333" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="28" velocity="3.14"/>
  </joint>

  <link name="wrist_3_link">
    <inertial><origin xyz="0 0 0.09"/><mass value="0.37"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.0213" rpy="0 0 0"/><geometry><cylinder radius="0.039" length="0.1566"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/><child link="wrist_3_link"/><origin xyz="0 0 0.0997" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283" upper="6.283" effort="28" velocity="3.14"/>
  </joint>

  <!-- The stylus is L-shaped, so that its tip can reach under a cap to lift it. -->
  <link name="stylus">
    <inertial><origin xyz="0 0 0.02"/><mass value="0.54"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.026" length="0.03"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0 0 0.065" rpy="0 0 0"/><geometry><cylinder radius="0.004" length="0.07"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0.015 0 0.1" rpy="0 1.5708 0"/><geometry><cylinder radius="0.003" length="0.03"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="wrist_sensor" type="fixed">
    <parent link="wrist_3_link"/><child link="stylus"/><origin xyz="0 0 0.0996" rpy="0 0 0"/>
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
