<?xml version="1.0"?>
<package format="3">
  <name>push_bringup</name>
  <version>0.3.0</version>
  <description>Launch files, the table of nodes, the RViz config and example scenes</description>
  <maintainer email="maintainers@planar-push.invalid">planar-push maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>push_arm</exec_depend>
  <exec_depend>push_controller</exec_depend>
  <exec_depend>push_core</exec_depend>
  <exec_depend>push_dynamics</exec_depend>
  <exec_depend>push_perception</exec_depend>
  <exec_depend>push_recording</exec_depend>
  <exec_depend>push_sim</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>

  <test_depend>action_msgs</test_depend>
  <test_depend>builtin_interfaces</test_depend>
  <test_depend>push_msgs</test_depend>
  <test_depend>python3-pil</test_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-shapely</test_depend>
  <test_depend>rcl_interfaces</test_depend>
  <test_depend>std_srvs</test_depend>
  <test_depend>visualization_msgs</test_depend>

  <!-- Run or loaded, not imported -->
  <exec_depend>controller_manager</exec_depend>
  <exec_depend>joint_state_broadcaster</exec_depend>
  <exec_depend>joint_trajectory_controller</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <test_depend>ros2action</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
