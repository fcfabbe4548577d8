<?xml version="1.0"?>
<package format="3">
  <name>push_recording</name>
  <version>0.3.0</version>
  <description>The recorder, the player, bags and reports</description>
  <maintainer email="maintainers@planar-push.invalid">planar-push maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>push_arm</exec_depend>
  <exec_depend>push_controller</exec_depend>
  <exec_depend>push_core</exec_depend>
  <exec_depend>push_dynamics</exec_depend>
  <exec_depend>push_msgs</exec_depend>
  <exec_depend>push_perception</exec_depend>
  <exec_depend>push_sim</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>
  <test_depend>sensor_msgs</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
