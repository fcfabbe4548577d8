# Franka FR3, under franka_ros2.

# What the maker's packages call its parts
urdf: package://franka_description/robots/fr3/fr3.urdf.xacro
srdf: package://franka_description/robots/fr3/fr3.srdf.xacro
base_link: fr3_link0
flange: fr3_link8
controller: fr3_arm_controller/follow_joint_trajectory
joint_states: franka/joint_states  # `joint_states` goes on with fresh stamps after a reflex.

# How it moves
home: [0.0, -0.5, 0.0, -2.7, 0.0, 2.2, 0.785]  # Folded near the base, with the stick upright.
joint_acceleration: 3.75  # The most that a plan may ask, in rad/s².
lag_s2: 0.001             # Metres that the tip trails its plan for each m/s².
held_joints: [2, 6]       # Counted from 0. They stay as at home, so that each place of the tip has one posture.
drivetrain:               # With this, trajectories carry torques. Only a controller that commands effort takes them.
  rotor_kg_m2: [0.195, 0.195, 0.195, 0.195, 0.074, 0.074, 0.074]  # As in MuJoCo Menagerie's franka_fr3.
  friction_nm: [0.85, 0.85, 0.85, 0.85, 0.57, 0.33, 0.19]         # Three quarters of its values.
reach_m: [0.31, 0.78]     # How near to the base, and how far from it, an upright stick can touch the table.
guided_reach_m: 0.9       # Guided by hand the stick may lean, and so reaches farther.

# Its rough shape, for clearance and for what it hides from the camera
flange_radius_m: 0.044
flange_to_fingers_m: 0.1034
hand_size_m: [0.20, 0.06, 0.07]
wrist_height_m: 0.10      # Above the flange.
limb_radius_m: 0.055
elbow_height_m: 0.6       # Above the base.
elbow_share: 0.25         # Of the way from the base to the tip, seen from above.
