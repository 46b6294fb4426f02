<?xml version="1.0"?>
<!--
  A seven-joint arm with the dimensions and joint limits of a Franka FR3, without the hand, and the
  standard stylus on its flange. Shapes and inertias are rough, and only the tip collides.
-->
<robot name="fr3_stylus">
  <material name="metal"><color rgba="0.72 0.73 0.75 1"/></material>
  <material name="housing"><color rgba="0.42 0.45 0.5 1"/></material>
  <material name="rubber"><color rgba="0.2 0.2 0.22 1"/></material>

  <link name="fr3_link0">
    <inertial><mass value="2.4"/><inertia ixx="0.012" iyy="0.012" izz="0.012" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.1665" rpy="0 0 0"/><geometry><cylinder radius="0.045" length="0.333"/></geometry><material name="metal"/></visual>
  </link>

  <link name="fr3_link1">
    <inertial><mass value="2.9"/><inertia ixx="0.0145" iyy="0.0145" izz="0.0145" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><cylinder radius="0.054" length="0.108"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="fr3_joint1" type="revolute">
    <parent link="fr3_link0"/><child link="fr3_link1"/><origin xyz="0 0 0.333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.7437" upper="2.7437" effort="87" velocity="2.62"/>
  </joint>

  <link name="fr3_link2">
    <inertial><mass value="3"/><inertia ixx="0.015" iyy="0.015" izz="0.015" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><cylinder radius="0.054" length="0.108"/></geometry><material name="housing"/></visual>
    <visual><origin xyz="0 -0.158 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.045" length="0.316"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="fr3_joint2" type="revolute">
    <parent link="fr3_link1"/><child link="fr3_link2"/><origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.7837" upper="1.7837" effort="87" velocity="2.62"/>
  </joint>

  <link name="fr3_link3">
    <inertial><mass value="2.2"/><inertia ixx="0.011" iyy="0.011" izz="0.011" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><cylinder radius="0.054" length="0.108"/></geometry><material name="housing"/></visual>
    <visual><origin xyz="0.0413 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.045" length="0.083"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="fr3_joint3" type="revolute">
    <parent link="fr3_link2"/><child link="fr3_link3"/><origin xyz="0 -0.316 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.9007" upper="2.9007" effort="87" velocity="2.62"/>
  </joint>

  <link name="fr3_link4">
    <inertial><mass value="2.6"/><inertia ixx="0.013" iyy="0.013" izz="0.013" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><cylinder radius="0.054" length="0.108"/></geometry><material name="housing"/></visual>
    <visual><origin xyz="-0.0413 0.192 0" rpy="0 1.5708 1.7824"/><geometry><cylinder radius="0.045" length="0.393"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="fr3_joint4" type="revolute">
    <parent link="fr3_link3"/><child link="fr3_link4"/><origin xyz="0.0825 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.0421" upper="-0.1518" effort="87" velocity="2.62"/>
  </joint>

  <link name="fr3_link5">
    <inertial><mass value="2.3"/><inertia ixx="0.0115" iyy="0.0115" izz="0.0115" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><cylinder radius="0.054" length="0.108"/></geometry><material name="housing"/></visual>
  </link>
  <joint name="fr3_joint5" type="revolute">
    <parent link="fr3_link4"/><child link="fr3_link5"/><origin xyz="-0.0825 0.384 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8065" upper="2.8065" effort="12" velocity="5.26"/>
  </joint>

  <link name="fr3_link6">
    <inertial><mass value="1.8"/><inertia ixx="0.009" iyy="0.009" izz="0.009" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><cylinder radius="0.054" length="0.108"/></geometry><material name="housing"/></visual>
    <visual><origin xyz="0.044 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.045" length="0.088"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="fr3_joint6" type="revolute">
    <parent link="fr3_link5"/><child link="fr3_link6"/><origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="0.5445" upper="4.5169" effort="12" velocity="4.18"/>
  </joint>

  <link name="fr3_link7">
    <inertial><mass value="0.6"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><cylinder radius="0.054" length="0.108"/></geometry><material name="housing"/></visual>
    <visual><origin xyz="0 0 0.0535" rpy="0 0 0"/><geometry><cylinder radius="0.045" length="0.107"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="fr3_joint7" type="revolute">
    <parent link="fr3_link6"/><child link="fr3_link7"/><origin xyz="0.088 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.0159" upper="3.0159" effort="12" velocity="5.26"/>
  </joint>

  <!-- The stylus is L-shaped, so that its tip can reach under a cap to lift it. -->
  <link name="stylus">
    <inertial><origin xyz="0 0 0.02"/><mass value="0.54"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.026" length="0.03"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0 0 0.065" rpy="0 0 0"/><geometry><cylinder radius="0.004" length="0.07"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0.015 0 0.1" rpy="0 1.5708 0"/><geometry><cylinder radius="0.003" length="0.03"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="wrist_sensor" type="fixed">
    <parent link="fr3_link7"/><child link="stylus"/><origin xyz="0 0 0.107" rpy="0 0 0"/>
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
