"""Franka's own launch file, as the node `franka` runs it. It starts no controller that commands the arm."""

from launch.actions import IncludeLaunchDescription, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import SetRemap
from launch_ros.substitutions import FindPackageShare

from launch import Action, LaunchContext, LaunchDescription
from push_bringup.graphs.real import CONTROLLERS
from push_bringup.ros import launching

_ARGUMENTS = {
    "robot_ip": (None, "The robot's address."),
    "controllers": (str(CONTROLLERS), "ros2_control's parameters file."),
    "namespace": ("", "The graph's ROS namespace."),
    "remappings": ("", "Those of the graph, as old=new, separated by commas."),
}
# Our own description stands in the table frame and holds the stick, so the driver's is set aside.
_SET_ASIDE = ("/tf", "/tf_static", "robot_description")


def _remappings(context: LaunchContext) -> list[Action]:
    """The first rule that fits a name is the one that counts."""
    rules = [(topic, f"driver/{topic.strip('/')}") for topic in _SET_ASIDE]
    rules += [rule.split("=") for rule in context.launch_configurations["remappings"].split(",") if rule]
    return [SetRemap(old, new) for old, new in rules]


def generate_launch_description() -> LaunchDescription:
    franka = PathJoinSubstitution([FindPackageShare("franka_bringup"), "launch", "franka.launch.py"])
    given = {"robot_type": "fr3", "controllers_yaml": LaunchConfiguration("controllers")}
    return LaunchDescription(
        [
            *launching.arguments(_ARGUMENTS),
            OpaqueFunction(function=_remappings),
            IncludeLaunchDescription(franka, launch_arguments=given.items()),
        ]
    )
