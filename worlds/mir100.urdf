<?xml version="1.0"?>
<!-- The figures and their sources are in mir100.toml. The origin is on the floor. -->
<robot name="mir100">
  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.157"/><mass value="76.6"/>
      <inertia ixx="0.9" iyy="2.0" izz="2.3" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0.038 0 0.204" rpy="0 0 0"/><geometry><box size="0.898 0.584 0.3"/></geometry></collision>
    <visual>
      <origin xyz="0.038 0 0.204" rpy="0 0 0"/><geometry><box size="0.898 0.584 0.3"/></geometry>
      <material name="base_link"><color rgba="0 0.45 0.7 1"/></material>
    </visual>
  </link>
  <link name="left_wheel">
    <inertial>
      <origin xyz="0 0 0"/><mass value="1"/>
      <inertia ixx="0.001" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry>
      <material name="left_wheel"><color rgba="0.13 0.13 0.15 1"/></material>
    </visual>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="left_wheel"/><origin xyz="0.038 0.2226 0.0625"/><axis xyz="0 1 0"/>
  </joint>
  <link name="right_wheel">
    <inertial>
      <origin xyz="0 0 0"/><mass value="1"/>
      <inertia ixx="0.001" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0625" length="0.032"/></geometry>
      <material name="right_wheel"><color rgba="0.13 0.13 0.15 1"/></material>
    </visual>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="right_wheel"/><origin xyz="0.038 -0.2226 0.0625"/><axis xyz="0 1 0"/>
  </joint>
  <link name="front_casters">
    <inertial>
      <origin xyz="0 0 0"/><mass value="4"/>
      <inertia ixx="0.006" iyy="0.006" izz="0.006" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><sphere radius="0.0625"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0"/><geometry><sphere radius="0.0625"/></geometry>
      <material name="front_casters"><color rgba="0.13 0.13 0.15 1"/></material>
    </visual>
  </link>
  <joint name="front_casters_joint" type="fixed">
    <parent link="base_link"/><child link="front_casters"/><origin xyz="0.341 0 0.0625"/>
  </joint>
  <link name="rear_casters">
    <inertial>
      <origin xyz="0 0 0"/><mass value="4"/>
      <inertia ixx="0.006" iyy="0.006" izz="0.006" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><sphere radius="0.0625"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0"/><geometry><sphere radius="0.0625"/></geometry>
      <material name="rear_casters"><color rgba="0.13 0.13 0.15 1"/></material>
    </visual>
  </link>
  <joint name="rear_casters_joint" type="fixed">
    <parent link="base_link"/><child link="rear_casters"/><origin xyz="-0.27 0 0.0625"/>
  </joint>
</robot>
