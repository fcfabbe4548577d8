# Franka Panda, as moveit_resources describes it. docs/arm.md explains each key.

name: panda
urdf: package://moveit_resources_panda_description/urdf/panda.urdf
srdf: package://moveit_resources_panda_moveit_config/config/panda.srdf
flange: panda_link8
controller: panda_arm_controller/follow_joint_trajectory
joint_states: joint_states

home: [0.0, -0.5, 0.0, -2.7, 0.0, 2.2, 0.785]
joint_acceleration: 5.0
lag_s2: 0.007  # Under the PD gains that Franka gives, with nothing fed forward.
held_joints: [2, 6]
reach_m: [0.31, 0.78]
guided_reach_m: 0.9

flange_radius_m: 0.044
flange_to_fingers_m: 0.1034
hand_size_m: [0.20, 0.06, 0.07]
wrist_height_m: 0.10
limb_radius_m: 0.055
elbow_height_m: 0.6
elbow_share: 0.25
