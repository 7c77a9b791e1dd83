<?xml version="1.0"?>
<!-- The figures and their sources are in burger.toml. The origin is on the floor, under the driven axle. -->
<robot name="burger">
  <material name="blue"><color rgba="0 0.45 0.7 1"/></material>
  <material name="dark"><color rgba="0.13 0.13 0.15 1"/></material>
  <material name="pale"><color rgba="0.93 0.93 0.93 1"/></material>
  <material name="yellow"><color rgba="0.98 0.8 0.15 1"/></material>
  <link name="base_link">
    <inertial><origin xyz="-0.004 0 0.031"/><mass value="0.94"/><inertia ixx="0.006" iyy="0.0062" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="-0.032 0 0.1"/><geometry><box size="0.14 0.14 0.18"/></geometry></collision>
    <visual><origin xyz="-0.032 0 0.082"/><geometry><box size="0.138 0.138 0.144"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="-0.032 0 0.172"/><geometry><cylinder radius="0.035" length="0.036"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0.033 0 0.1"/><geometry><box size="0.01 0.14 0.02"/></geometry><material name="yellow"/></visual>
  </link>
  <link name="left_wheel">
    <inertial><origin xyz="0 0 0"/><mass value="0.0285"/><inertia ixx="1.1e-05" iyy="2.07e-05" izz="1.1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.033" length="0.018"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.033" length="0.016"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 -0.0158"/><geometry><box size="0.0099 0.018 0.03"/></geometry><material name="pale"/></visual>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="left_wheel"/><origin xyz="0 0.08 0.033"/><axis xyz="0 1 0"/>
  </joint>
  <link name="right_wheel">
    <inertial><origin xyz="0 0 0"/><mass value="0.0285"/><inertia ixx="1.1e-05" iyy="2.07e-05" izz="1.1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.033" length="0.018"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.033" length="0.016"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 -0.0158"/><geometry><box size="0.0099 0.018 0.03"/></geometry><material name="pale"/></visual>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="right_wheel"/><origin xyz="0 -0.08 0.033"/><axis xyz="0 1 0"/>
  </joint>
  <link name="caster">
    <inertial><origin xyz="0 0 0"/><mass value="0.005"/><inertia ixx="1e-07" iyy="1e-07" izz="1e-07" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.005"/></geometry></collision>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.005"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="caster_joint" type="fixed">
    <parent link="base_link"/><child link="caster"/><origin xyz="-0.081 0 0.005"/>
  </joint>
</robot>
