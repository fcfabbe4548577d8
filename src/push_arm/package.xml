<?xml version="1.0"?>
<package format="3">
  <name>push_arm</name>
  <version>0.1.0</version>
  <description>The motion of one push and its safety checks</description>
  <maintainer email="maintainers@planar-push.invalid">planar-push maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>push_core</exec_depend>
  <exec_depend>push_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-shapely</exec_depend>
  <exec_depend>rclpy</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
