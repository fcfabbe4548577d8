# Franka FR3, under franka_ros2. docs/arm.md explains each key.

# What the maker's packages call its parts
name: fr3
urdf: package://franka_description/robots/fr3/fr3.urdf.xacro
srdf: package://franka_description/robots/fr3/fr3.srdf.xacro
base_link: fr3_link0
flange: fr3_link8
controller: fr3_arm_controller/follow_joint_trajectory
joint_states: franka/joint_states  # `joint_states` goes on with fresh stamps after a reflex.
driver: franka_ros2

# How it moves
home: [0.0, -0.5, 0.0, -2.7, 0.0, 2.2, 0.785]
held_joints: [2, 6]
joint_acceleration: 3.75
lag_s2: 0.001  # What is left with the drivetrain fed forward.
drivetrain:
  rotor_kg_m2: [0.195, 0.195, 0.195, 0.195, 0.074, 0.074, 0.074]  # As in MuJoCo Menagerie's franka_fr3.
  friction_nm: [0.85, 0.85, 0.85, 0.85, 0.57, 0.33, 0.19]         # Three quarters of its values.
reach_m: [0.31, 0.78]
guided_reach_m: 0.9

# Its rough shape
flange_radius_m: 0.044
wrist_height_m: 0.10
limb_radius_m: 0.055
elbow_height_m: 0.6
elbow_share: 0.25
flange_to_fingers_m: 0.1034
hand_size_m: [0.20, 0.06, 0.07]
