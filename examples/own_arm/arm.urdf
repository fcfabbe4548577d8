<?xml version="1.0"?>
<!-- A made-up arm of six joints. Each link is a cylinder along its z axis. -->
<robot name="lab_arm">
  <link name="base">
    <visual><origin xyz="0 0 0.075"/><geometry><cylinder radius="0.06" length="0.15"/></geometry></visual>
    <collision><origin xyz="0 0 0.075"/><geometry><cylinder radius="0.06" length="0.15"/></geometry></collision>
  </link>
  <link name="turret">
    <visual><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.05" length="0.1"/></geometry></visual>
    <collision><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.05" length="0.1"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <visual><origin xyz="0 0 0.21"/><geometry><cylinder radius="0.045" length="0.42"/></geometry></visual>
    <collision><origin xyz="0 0 0.21"/><geometry><cylinder radius="0.045" length="0.42"/></geometry></collision>
  </link>
  <link name="elbow">
    <visual><origin xyz="0 0 0.075"/><geometry><cylinder radius="0.04" length="0.15"/></geometry></visual>
    <collision><origin xyz="0 0 0.075"/><geometry><cylinder radius="0.04" length="0.15"/></geometry></collision>
  </link>
  <link name="forearm">
    <visual><origin xyz="0 0 0.135"/><geometry><cylinder radius="0.035" length="0.27"/></geometry></visual>
    <collision><origin xyz="0 0 0.135"/><geometry><cylinder radius="0.035" length="0.27"/></geometry></collision>
  </link>
  <link name="wrist">
    <visual><origin xyz="0 0 0.045"/><geometry><cylinder radius="0.035" length="0.09"/></geometry></visual>
    <collision><origin xyz="0 0 0.045"/><geometry><cylinder radius="0.035" length="0.09"/></geometry></collision>
  </link>
  <link name="tool"/>
  <joint name="pan" type="revolute">
    <parent link="base"/><child link="turret"/><origin xyz="0 0 0.15"/><axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="3.0" effort="100"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0 0 0.1"/><axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="3.0" effort="100"/>
  </joint>
  <joint name="bend" type="revolute">
    <parent link="upper_arm"/><child link="elbow"/><origin xyz="0 0 0.42"/><axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" velocity="3.0" effort="100"/>
  </joint>
  <joint name="roll" type="revolute">
    <parent link="elbow"/><child link="forearm"/><origin xyz="0 0 0.15"/><axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="3.0" effort="100"/>
  </joint>
  <joint name="pitch" type="revolute">
    <parent link="forearm"/><child link="wrist"/><origin xyz="0 0 0.27"/><axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" velocity="3.0" effort="100"/>
  </joint>
  <joint name="spin" type="revolute">
    <parent link="wrist"/><child link="tool"/><origin xyz="0 0 0.09"/><axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="3.0" effort="100"/>
  </joint>
</robot>
