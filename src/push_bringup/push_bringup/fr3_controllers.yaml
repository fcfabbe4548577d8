# ros2_control's set-up for an FR3. The gains are the ones that Franka gives for MoveIt.
/**/controller_manager:
  ros__parameters:
    update_rate: 1000
    thread_priority: 98
    overruns: {manage: false, print_warnings: false}  # The robot paces the loop.
    fr3_arm_controller: {type: joint_trajectory_controller/JointTrajectoryController}
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    franka_robot_state_broadcaster: {type: franka_robot_state_broadcaster/FrankaRobotStateBroadcaster}

# Python nodes cannot keep up with the robot's 1 kHz.
/**/joint_state_broadcaster:
  ros__parameters: {update_rate: 100}
/**/franka_robot_state_broadcaster:
  ros__parameters: {update_rate: 50}

/**/fr3_arm_controller:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    action_monitor_rate: 50.0  # A goal's end is reported at this rate, and the arm waits for that.
    command_interfaces: [effort]
    state_interfaces: [position, velocity]
    gains:
      fr3_joint1: {p: 600.0, d: 30.0}
      fr3_joint2: {p: 600.0, d: 30.0}
      fr3_joint3: {p: 600.0, d: 30.0}
      fr3_joint4: {p: 600.0, d: 30.0}
      fr3_joint5: {p: 250.0, d: 10.0}
      fr3_joint6: {p: 150.0, d: 10.0}
      fr3_joint7: {p: 50.0, d: 5.0}
