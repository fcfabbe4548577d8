"""In place of your arm's driver and your camera's: mock hardware, and a simulator that follows it."""

from tempfile import NamedTemporaryFile

import yaml
from launch.actions import OpaqueFunction
from launch.logging import launch_config
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import Action, LaunchContext, LaunchDescription
from push_arm.jointed.ros.parameters import robot_description
from push_bringup.graphs.mock import NAMESPACE, MockCell
from push_bringup.ros import launching
from push_core import Scene

_ARGUMENTS = {
    "scene": (None, "A scene file with a robot section."),
    "speed_scaling": ("1.0", "The share of its speed at which the arm moves, as with a UR's speed slider."),
}


def _actions(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    path = launching.path(given["scene"])
    cell = MockCell(path, robot_description(Scene.load(path)), float(given["speed_scaling"]))
    with NamedTemporaryFile("w", suffix=".yaml", dir=launch_config.log_dir, delete=False) as file:
        yaml.safe_dump(cell.parameters(), file)
    description = {"robot_description": ParameterValue(cell.description(), value_type=str)}
    aside = [(topic, f"{NAMESPACE}{topic}") for topic in ("/tf", "/tf_static")]
    return [
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            name="mock_description",
            parameters=[description],
            remappings=aside,
        ),
        Node(
            package="controller_manager",
            executable="ros2_control_node",
            parameters=[file.name],
            remappings=[("joint_states", cell.joint_states)],
        ),
        Node(package="controller_manager", executable="spawner", arguments=cell.controllers),
        *launching.Launcher(context, f"/{NAMESPACE}", [cell.simulator()]).nodes(),
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*launching.arguments(_ARGUMENTS), OpaqueFunction(function=_actions)])
