# Universal Robots UR5e, under ur_robot_driver. docs/arm.md explains each key.

name: ur5e
urdf: package://ur_description/urdf/ur.urdf.xacro
xacro_arguments: {name: ur5e, ur_type: ur5e}  # Add your unit's kinematics_params in a file of your own.
flange: tool0  # Its z points along the stick, unlike that of the link `flange`.
controller: scaled_joint_trajectory_controller/follow_joint_trajectory
joint_states: joint_states
wrench: force_torque_sensor_broadcaster/wrench

home: [-0.3, -1.85, 2.15, -1.8708, -1.5708, 0.0]
held_joints: [5]
joint_acceleration: 5.0
lag_s2: 0.0  # It is position-controlled.
reach_m: [0.32, 0.80]
guided_reach_m: 0.92

flange_radius_m: 0.04
wrist_height_m: 0.14
limb_radius_m: 0.055
elbow_height_m: 0.55
elbow_share: 0.35
