name: lab_arm
urdf: arm.urdf
flange: tool
controller: arm_controller/follow_joint_trajectory
wrench: wrist_sensor/wrench

home: [0.0, 0.0, 1.7, 0.0, 1.4416, 0.0]
held_joints: [5]
lag_s2: 0.0
reach_m: [0.30, 0.76]
guided_reach_m: 0.88

flange_radius_m: 0.035
wrist_height_m: 0.10
limb_radius_m: 0.045
elbow_height_m: 0.6
elbow_share: 0.4
