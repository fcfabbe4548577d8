<?xml version="1.0"?>
<package format="3">
  <name>push_bench</name>
  <version>0.3.0</version>
  <description>Seeded benchmarks, peers and fault injection; adds push bench and push compare</description>
  <maintainer email="maintainers@planar-push.invalid">planar-push maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>action_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>push_arm</exec_depend>
  <exec_depend>push_bringup</exec_depend>
  <exec_depend>push_controller</exec_depend>
  <exec_depend>push_core</exec_depend>
  <exec_depend>push_dynamics</exec_depend>
  <exec_depend>push_gym</exec_depend>
  <exec_depend>push_msgs</exec_depend>
  <exec_depend>push_perception</exec_depend>
  <exec_depend>push_recording</exec_depend>
  <exec_depend>push_sim</exec_depend>
  <exec_depend>push_tools</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-pybullet-pip</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-pytorch-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-shapely</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <test_depend>python3-joblib</test_depend>
  <test_depend>python3-pytest</test_depend>

  <!-- Run or loaded, not imported -->
  <exec_depend>ros2launch</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
