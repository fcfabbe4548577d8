"""What the launch files share: the table of nodes as launch actions, and the viewers."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from launch.action import Action
from launch.actions import DeclareLaunchArgument, ExecuteProcess
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from push_arm.jointed.ros.parameters import robot_description
from push_bringup.graphs.cameras import CameraDriver
from push_bringup.graphs.nodes import ONE_THREAD, RVIZ_CONFIG, TF_REMAPPINGS, NodeSpec
from push_bringup.graphs.params_file import read_overrides
from push_bringup.supervisor import cause_of_death
from push_core import Scene

_EXIT_S = "6"
_TETHER = "setpriv --pdeathsig TERM"  # Launch leaves its children running when it is terminated or killed.
GRAPH_ARGUMENTS = {
    "preset": ("default", "default, paper-basic or paper-improved."),
    "model": ("", "A shipped model's name or a weights file; empty for the preset's."),
    "cost": ("", "Your own cost terms as module:Class, separated by commas."),
    "namespace": ("", "The graph's ROS namespace."),
    "record": ("", "Record to this new folder."),
    "params_file": ("", "A ROS parameters file for our own nodes."),
}


def graph_settings(given: Mapping[str, str]) -> dict[str, Any]:
    """What `GRAPH_ARGUMENTS` say, as the fields that the simulated and the real graph share."""
    model = given["model"]
    return {
        "preset": given["preset"],
        "model": str(path(model)) if model.startswith("~") else model or None,
        "costs": given["cost"].split(",") if given["cost"] else (),
        "record": path(given["record"]) if given["record"] else None,
        "overrides": read_overrides(path(given["params_file"])) if given["params_file"] else {},
    }


def arguments(table: Mapping[str, tuple[str | None, str]]) -> list[DeclareLaunchArgument]:
    """From each name's default, which is None if it must be given, and its description."""
    return [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in table.items()
    ]


def path(text: str) -> Path:
    """A shell leaves the tilde of `name:=~/file` as it is."""
    return Path(text).expanduser().resolve()


def switch(name: str, default: bool, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(
        name, default_value=str(default).lower(), choices=["true", "false"], description=description
    )


def processes(nodes: Sequence[NodeSpec], namespace: str) -> list[Action]:
    """When one of these ends by itself, the others are stopped and the launch fails."""
    return [_process(node, namespace) for node in nodes]


def viewer_nodes(scene_path: Path | None, scene: Scene) -> list[NodeSpec]:
    """TF and the overlay, which need a full ROS."""
    where = {"scene": str(scene_path)} if scene_path else {}
    nodes = [NodeSpec("push_bringup", "frames", where, "ros.frames")]
    if scene.camera:
        nodes.append(NodeSpec("push_perception", "overlay", where, "ros.overlay"))
    return nodes


def robot_state_publisher(scene: Scene, namespace: str, **parameters: object) -> Action:
    text = ParameterValue(robot_description(scene), value_type=str)
    return _upstream_node("robot_state_publisher", namespace, [], robot_description=text, **parameters)


def rviz(namespace: str, **parameters: object) -> Action:
    """Closing its window leaves the graph running."""
    return _upstream_node("rviz2", namespace, ["-d", str(RVIZ_CONFIG)], **parameters)


def camera_driver(driver: CameraDriver, namespace: str) -> Action:
    root = PurePosixPath("/", namespace.strip("/"))
    return Node(
        package=driver.package,
        executable=driver.executable,
        name=driver.name,
        namespace=str(root / driver.namespace),
        parameters=[dict(driver.parameters)] if driver.parameters else [],
        remappings=[(topic, str(root / relative)) for topic, relative in TF_REMAPPINGS],
        prefix=_TETHER,
        output="both",
        on_exit=partial(_fail, driver.executable),
    )


def _upstream_node(name: str, namespace: str, words: list[str], **parameters: object) -> Action:
    return Node(
        package=name,
        executable=name,
        exec_name=name,
        namespace=f"/{namespace.strip('/')}",
        arguments=words,
        parameters=[parameters] if parameters else [],
        remappings=TF_REMAPPINGS,
        prefix=_TETHER,
    )


def _fail(name: str, event: ProcessExited, context: LaunchContext) -> None:
    if not context.is_shutdown:  # Only an exception makes `ros2 launch` exit with a failure.
        raise ChildProcessError(f"{name} {cause_of_death(event.returncode)}")


def _process(node: NodeSpec, namespace: str) -> Action:
    return ExecuteProcess(
        cmd=node.command(namespace),
        name=node.name,
        env={**ONE_THREAD, **os.environ},
        output="both",
        sigterm_timeout=_EXIT_S,
        on_exit=partial(_fail, node.name),
    )
