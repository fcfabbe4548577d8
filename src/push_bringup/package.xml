<?xml version="1.0"?>
<package format="3">
  <name>push_bringup</name>
  <version>0.1.0</version>
  <description>The table of nodes, their supervisor and example scenes</description>
  <maintainer email="maintainers@planar-push.invalid">planar-push maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>push_arm</exec_depend>
  <exec_depend>push_controller</exec_depend>
  <exec_depend>push_core</exec_depend>
  <exec_depend>push_dynamics</exec_depend>
  <exec_depend>push_perception</exec_depend>
  <exec_depend>push_sim</exec_depend>

  <test_depend>action_msgs</test_depend>
  <test_depend>builtin_interfaces</test_depend>
  <test_depend>geometry_msgs</test_depend>
  <test_depend>push_msgs</test_depend>
  <test_depend>python3-numpy</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>rcl_interfaces</test_depend>
  <test_depend>rclpy</test_depend>
  <test_depend>sensor_msgs</test_depend>
  <test_depend>std_msgs</test_depend>
  <test_depend>std_srvs</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
