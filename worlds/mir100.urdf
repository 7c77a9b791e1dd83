<?xml version="1.0"?>
<!-- The figures and their sources are in mir100.toml. The origin is on the floor, under the driven axle. -->
<robot name="mir100">
  <material name="blue"><color rgba="0 0.45 0.7 1"/></material>
  <material name="dark"><color rgba="0.13 0.13 0.15 1"/></material>
  <material name="pale"><color rgba="0.93 0.93 0.93 1"/></material>
  <material name="yellow"><color rgba="0.98 0.8 0.15 1"/></material>
  <link name="base_link">
    <inertial><origin xyz="-0.01 0 0.151"/><mass value="80.6"/><inertia ixx="1.04" iyy="2.37" izz="2.87" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0.038 0 0.204"/><geometry><box size="0.898 0.584 0.3"/></geometry></collision>
    <visual><origin xyz="0.038 0 0.239"/><geometry><box size="0.894 0.578 0.23"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="0.038 0 0.089"/><geometry><box size="0.8 0.35 0.07"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0.467 0 0.2"/><geometry><box size="0.04 0.584 0.06"/></geometry><material name="yellow"/></visual>
  </link>
  <link name="left_wheel">
    <inertial><origin xyz="0 0 0"/><mass value="1"/><inertia ixx="0.001" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 -0.03"/><geometry><box size="0.019 0.035 0.056"/></geometry><material name="pale"/></visual>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="left_wheel"/><origin xyz="0 0.2226 0.0625"/><axis xyz="0 1 0"/>
  </joint>
  <link name="right_wheel">
    <inertial><origin xyz="0 0 0"/><mass value="1"/><inertia ixx="0.001" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 -0.03"/><geometry><box size="0.019 0.035 0.056"/></geometry><material name="pale"/></visual>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="right_wheel"/><origin xyz="0 -0.2226 0.0625"/><axis xyz="0 1 0"/>
  </joint>
  <link name="front_left_caster">
    <inertial><origin xyz="0 0 0"/><mass value="1"/><inertia ixx="0.001" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="front_left_caster_joint" type="continuous">
    <parent link="base_link"/><child link="front_left_caster"/><origin xyz="0.303 0.203 0.0625"/><axis xyz="0 1 0"/>
  </joint>
  <link name="front_right_caster">
    <inertial><origin xyz="0 0 0"/><mass value="1"/><inertia ixx="0.001" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="front_right_caster_joint" type="continuous">
    <parent link="base_link"/><child link="front_right_caster"/><origin xyz="0.303 -0.203 0.0625"/><axis xyz="0 1 0"/>
  </joint>
  <link name="rear_left_caster">
    <inertial><origin xyz="0 0 0"/><mass value="1"/><inertia ixx="0.001" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="rear_left_caster_joint" type="continuous">
    <parent link="base_link"/><child link="rear_left_caster"/><origin xyz="-0.308 0.203 0.0625"/><axis xyz="0 1 0"/>
  </joint>
  <link name="rear_right_caster">
    <inertial><origin xyz="0 0 0"/><mass value="1"/><inertia ixx="0.001" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry></collision>
    <visual><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="rear_right_caster_joint" type="continuous">
    <parent link="base_link"/><child link="rear_right_caster"/><origin xyz="-0.308 -0.203 0.0625"/><axis xyz="0 1 0"/>
  </joint>
</robot>
