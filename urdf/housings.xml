<?xml version="1.0"?>
<!--
  The parts of real arms that stand out from what their URDFs draw, for collision checks. They are
  kept apart because stored runs, locks and calibrations hold a hash of those URDFs. The UR3e's are
  sized from ur_description, and the FR3's from the older Franka arm in franka_description.
-->
<housings>
  <robot name="ur3e_stylus">
    <link name="base_link">
      <collision><origin xyz="0 0 0.0475"/><geometry><cylinder radius="0.064" length="0.095"/></geometry></collision>
    </link>
    <link name="upper_arm_link">
      <collision><origin xyz="0 0 0.1205"/><geometry><cylinder radius="0.047" length="0.115"/></geometry></collision>
      <collision><origin xyz="-0.2435 0 0.1205"/><geometry><cylinder radius="0.039" length="0.115"/></geometry></collision>
    </link>
    <link name="forearm_link">
      <collision><origin xyz="-0.2132 0 0.0285"/><geometry><cylinder radius="0.032" length="0.097"/></geometry></collision>
    </link>
    <link name="wrist_1_link">
      <collision><origin xyz="0 -0.0015 0.131" rpy="1.5708 0 0"/><geometry><cylinder radius="0.032" length="0.097"/></geometry></collision>
    </link>
    <link name="wrist_2_link">
      <collision><origin xyz="0 0.0015 0.085" rpy="1.5708 0 0"/><geometry><cylinder radius="0.032" length="0.097"/></geometry></collision>
    </link>
  </robot>
  <robot name="fr3_stylus">
    <link name="fr3_link0">
      <collision><origin xyz="-0.041 0 0.07"/><geometry><box size="0.226 0.19 0.14"/></geometry></collision>
    </link>
    <link name="fr3_link1">
      <collision><origin xyz="0 0 -0.096"/><geometry><cylinder radius="0.056" length="0.192"/></geometry></collision>
      <collision><origin xyz="0 -0.0645 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.056" length="0.129"/></geometry></collision>
    </link>
    <link name="fr3_link2">
      <collision><origin xyz="0 0 0.0645"/><geometry><cylinder radius="0.056" length="0.129"/></geometry></collision>
      <collision><origin xyz="0 -0.097 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.056" length="0.194"/></geometry></collision>
    </link>
    <link name="fr3_link3">
      <collision><origin xyz="0 0 -0.0605"/><geometry><cylinder radius="0.056" length="0.121"/></geometry></collision>
      <collision><origin xyz="0.0825 0.0555 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.056" length="0.111"/></geometry></collision>
    </link>
    <link name="fr3_link4">
      <collision><origin xyz="0 0 0.0555"/><geometry><cylinder radius="0.056" length="0.111"/></geometry></collision>
      <collision><origin xyz="-0.0825 0.062 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.056" length="0.124"/></geometry></collision>
    </link>
    <link name="fr3_link5">
      <collision><origin xyz="0 0 -0.2175"/><geometry><cylinder radius="0.056" length="0.095"/></geometry></collision>
      <collision><origin xyz="0 0.075 -0.11"/><geometry><box size="0.09 0.09 0.22"/></geometry></collision>
      <collision><origin xyz="0 0.065 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.056" length="0.13"/></geometry></collision>
    </link>
    <link name="fr3_link6">
      <collision><origin xyz="0.088 0.0155 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.045" length="0.133"/></geometry></collision>
    </link>
    <link name="fr3_link7">
      <collision><origin xyz="0.045 0.045 0.086"/><geometry><box size="0.072 0.072 0.022"/></geometry></collision>
    </link>
  </robot>
</housings>
