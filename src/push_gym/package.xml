<?xml version="1.0"?>
<package format="3">
  <name>push_gym</name>
  <version>0.3.0</version>
  <description>The Gymnasium environment, the experts and their demonstrations</description>
  <maintainer email="maintainers@planar-push.invalid">planar-push maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>push_arm</exec_depend>
  <exec_depend>push_controller</exec_depend>
  <exec_depend>push_core</exec_depend>
  <exec_depend>push_dynamics</exec_depend>
  <exec_depend>push_sim</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>

  <test_depend>push_perception</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
