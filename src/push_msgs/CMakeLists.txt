cmake_minimum_required(VERSION 3.20)
project(push_msgs)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
find_package(unique_identifier_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Arrange.action
  action/ExecutePush.action
  action/FollowPath.action
  action/Home.action
  action/MoveTip.action
  action/PushToPose.action
  msg/ArmStatus.msg
  msg/DriverStatus.msg
  msg/Footprint.msg
  msg/Lease.msg
  msg/ObjectGoal.msg
  msg/ObjectState.msg
  msg/Obstacle.msg
  msg/ObstacleArray.msg
  msg/PlanarPose.msg
  msg/Push.msg
  msg/PushEvent.msg
  msg/TrackerStatus.msg
  srv/DescribeModel.srv
  srv/PlaceObject.srv
  srv/ReplaceObject.srv
  srv/Rollout.srv
  DEPENDENCIES builtin_interfaces geometry_msgs nav_msgs std_msgs unique_identifier_msgs
)

ament_environment_hooks(environment/discovery.sh)
ament_export_dependencies(rosidl_default_runtime)
ament_package()
