"""Franka's own launch file, as the node `franka` runs it. It starts no controller that commands the arm."""

from launch.actions import IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import SetRemap
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription
from push_bringup.graphs.real import CONTROLLERS
from push_bringup.ros import launching

_ARGUMENTS = {
    "robot_ip": (None, "The robot's address."),
    "controllers": (str(CONTROLLERS), "ros2_control's parameters file."),
    "namespace": ("", "The graph's ROS namespace."),
}
# Our own description stands in the table frame and holds the stick, so the driver's is set aside.
_SET_ASIDE = ("/tf", "/tf_static", "robot_description")


def generate_launch_description() -> LaunchDescription:
    franka = PathJoinSubstitution([FindPackageShare("franka_bringup"), "launch", "franka.launch.py"])
    given = {"robot_type": "fr3", "controllers_yaml": LaunchConfiguration("controllers")}
    return LaunchDescription(
        [
            *launching.arguments(_ARGUMENTS),
            *(SetRemap(topic, f"driver/{topic.strip('/')}") for topic in _SET_ASIDE),
            IncludeLaunchDescription(franka, launch_arguments=given.items()),
        ]
    )
