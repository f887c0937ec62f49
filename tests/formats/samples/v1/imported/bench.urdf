<?xml version="1.0" encoding="UTF-8"?>
<!-- A bench arm: a shoulder and an elbow, 90° each way. -->
<robot name="bench">
  <link name="world"/>
  <link name="upper">
    <inertial><mass value="1.5"/><origin xyz="0 0 0.15"/><inertia ixx="0.01" iyy="0.01" izz="0.001"/></inertial>
    <collision><origin xyz="0 0 0.15"/><geometry><box size="0.05 0.05 0.3"/></geometry></collision>
  </link>
  <link name="fore">
    <inertial><mass value="0.5"/><origin xyz="0 0 0.1"/><inertia ixx="0.01" iyy="0.01" izz="0.001"/></inertial>
    <collision><origin xyz="0 0 0.1"/><geometry><box size="0.04 0.04 0.2"/></geometry></collision>
  </link>
  <joint name="shoulder" type="revolute">
    <parent link="world"/><child link="upper"/><origin xyz="0 0 0.5"/><axis xyz="0 1 0"/>
    <limit lower="-1.57" upper="1.57" effort="30" velocity="2"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper"/><child link="fore"/><origin xyz="0 0 0.3"/><axis xyz="0 1 0"/>
    <limit lower="-1.57" upper="1.57" effort="10" velocity="2"/>
  </joint>
</robot>
