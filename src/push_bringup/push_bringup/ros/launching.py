"""What the launch files share: their arguments, the table of nodes as launch actions, and the viewers."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from socket import socket
from tempfile import NamedTemporaryFile
from typing import Any

from launch.action import Action
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch.logging import launch_config
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from push_arm.jointed.ros.parameters import robot_description
from push_bringup.frame_tree import rooted_at_base
from push_bringup.graphs.cameras import CameraDriver
from push_bringup.graphs.nodes import EXIT_S, RVIZ_CONFIG, TF_REMAPPINGS, NodeSpec, node_environment
from push_bringup.graphs.params_file import ParamsFile
from push_bringup.screen import ScreenFilter
from push_bringup.supervisor import cause_of_death
from push_core import InputError, Scene
from push_core.processes import tether
from push_core.ros.domains import claim_namespace

Remappings = Sequence[tuple[str, str]]

_CLAIMS: list[socket] = []  # Held until the launch ends.
GRAPH_ARGUMENTS = {
    "preset": ("default", "default, paper-basic, paper-improved or module:Class."),
    "model": ("", "A name, a weights file or module:Class; empty for the preset's."),
    "cost": ("", "Your own cost terms as module:Class, separated by commas."),
    "namespace": ("", "The graph's ROS namespace."),
    "record": ("", "Record to this new folder."),
    "params_file": ("", "A ROS parameters file for any of the nodes."),
}


def graph_settings(given: Mapping[str, str]) -> dict[str, Any]:
    """What `GRAPH_ARGUMENTS` say, as the fields that the simulated and the real graph share."""
    model = given["model"]
    return {
        "preset": given["preset"],
        "model": str(path(model)) if model.startswith("~") else model or None,
        "costs": given["cost"].split(",") if given["cost"] else (),
        "record": path(given["record"]) if given["record"] else None,
    }


def arguments(table: Mapping[str, tuple[str | None, str]]) -> list[Action]:
    """From each name's default, which is None if it must be given, and its description.

    Launch itself would name only the first that is missing, so each is declared with an empty default.
    """
    required = {name: about for name, (default, about) in table.items() if default is None}

    def check(context: LaunchContext) -> None:
        given = context.launch_configurations
        if missing := [f"  {name}: {about}" for name, about in required.items() if not given[name]]:
            raise InputError("\n".join(["nothing was started; give these arguments:", *missing]))

    declarations = [
        DeclareLaunchArgument(
            name, default_value=default or "", description=f"Required. {about}" if name in required else about
        )
        for name, (default, about) in table.items()
    ]
    return [*declarations, OpaqueFunction(function=check)]


def switch(name: str, default: bool, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(
        name, default_value=str(default).lower(), choices=["true", "false"], description=description
    )


def path(text: str) -> Path:
    """A shell leaves the tilde of `name:=~/file` as it is."""
    return Path(text).expanduser().resolve()


def full_namespace(context: LaunchContext) -> str:
    """The argument `namespace`, below any that an including launch file has pushed."""
    given = context.launch_configurations
    return str(PurePosixPath("/", given.get("ros_namespace") or "", given["namespace"]))


def viewer_nodes(scene_path: Path | None, scene: Scene, has_robot: bool) -> list[NodeSpec]:
    """TF and the overlay, which need a full ROS."""
    where = {"scene": str(scene_path)} if scene_path else {}
    overlay = [NodeSpec("push_perception", "overlay", where)] if scene.camera else []
    return [NodeSpec("push_bringup", "frames", {**where, "has_robot": has_robot}), *overlay]


class Launcher:
    """Makes the actions of one graph. `params_file` reaches every node, and has the last word."""

    def __init__(
        self, context: LaunchContext, namespace: str, nodes: Sequence[NodeSpec], params_file: str = ""
    ) -> None:
        _CLAIMS.append(claim_namespace(namespace))
        self._namespace = namespace
        self._nodes = nodes
        self._files: list[str] = []
        self._shared: list[str] = []
        for each in context.launch_configurations.get("global_params", []):  # From an including file.
            self._shared += [each[0]] if isinstance(each, tuple) else ParamsFile.load(Path(each)).shared
        if params_file:
            given = ParamsFile.load(path(params_file), [node.name for node in nodes])
            self._shared += given.shared
            with NamedTemporaryFile("wb", suffix=".yaml", dir=launch_config.log_dir, delete=False) as file:
                file.write(given.to_yaml().encode())
            self._files = [file.name] if any(given.sections.values()) else []

    def nodes(self) -> list[Action]:
        """When one of these ends by itself, the others are stopped and the launch fails."""
        return [self._own_node(node, partial(_fail, node.name)) for node in self._nodes]

    def announce(self, message: str) -> Action:
        """Logs `message` once the nodes are at work."""

        def on_exit(event: ProcessExited, context: LaunchContext) -> Action | None:
            if event.returncode:
                _fail("await_cell", event, context)
            return None if context.is_shutdown else LogInfo(msg=message)

        names = [node.name for node in self._nodes]
        return self._own_node(NodeSpec("push_bringup", "await_cell", {"nodes": names}), on_exit)

    def camera_driver(self, driver: CameraDriver) -> Action:
        root = PurePosixPath(self._namespace)
        return self._node(
            driver.package,
            driver.executable,
            driver.parameters,
            name=driver.name,
            namespace=str(root / driver.namespace),
            remappings=[(topic, str(root / relative)) for topic, relative in TF_REMAPPINGS],
            on_exit=partial(_fail, driver.executable),
        )

    def robot_state_publisher(
        self, scene: Scene, remappings: Remappings = (), **parameters: object
    ) -> Action:
        urdf = rooted_at_base(robot_description(scene))
        parameters["robot_description"] = ParameterValue(urdf, value_type=str)
        return self._node(
            "robot_state_publisher",
            "robot_state_publisher",
            parameters,
            remappings=[*TF_REMAPPINGS, *remappings],
        )

    def rviz(self, remappings: Remappings = (), **parameters: object) -> Action:
        """Closing its window leaves the graph running."""
        return self._node(
            "rviz2",
            "rviz2",
            parameters,
            arguments=["-d", str(RVIZ_CONFIG)],
            remappings=[*TF_REMAPPINGS, *remappings],
        )

    def _own_node(self, node: NodeSpec, on_exit: Callable[..., Action | None]) -> Action:
        parameters = {**node.parameters, "shared_parameters": ",".join(self._shared)}
        options = {"env": node_environment(), "sigterm_timeout": str(EXIT_S), "on_exit": on_exit}
        return self._node(node.package, node.name, parameters, **options)

    def _node(self, package: str, executable: str, parameters: Mapping[str, Any], **options: Any) -> Action:
        own_node = executable if package.startswith("push_") else None
        launch_config.get_screen_handler().addFilter(ScreenFilter(executable, own_node))
        return Node(
            package=package,
            executable=executable,
            exec_name=executable,
            output="both",
            parameters=[dict(parameters), *self._files] if parameters else self._files,
            prefix=" ".join(tether()),  # Launch leaves its children running when it is terminated or killed.
            **{"namespace": self._namespace, "remappings": TF_REMAPPINGS, **options},
        )


def _fail(name: str, event: ProcessExited, context: LaunchContext) -> None:
    if not context.is_shutdown:  # Only an exception makes `ros2 launch` exit with a failure.
        raise ChildProcessError(f"{name} {cause_of_death(event.returncode)}")
