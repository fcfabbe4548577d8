"""The simulated graph, with TF and RViz."""

from launch.actions import OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from push_bringup.nodes import SimulatedGraph
from push_bringup.params_file import read_overrides
from push_bringup.ros import launching
from push_core import InputError, Pose2D

_ARGUMENTS = {
    "scene": ("", "Scene file; empty for the packaged example, which has a Franka if use_moveit is true."),
    "start": ("0,0,0", "Where the object starts, as x,y,yaw."),
    "preset": ("default", "default, paper-basic or paper-improved."),
    "model": ("", "A shipped model's name or a weights file; empty for the preset's."),
    "cost": ("", "Your own cost terms as module:Class, separated by commas."),
    "namespace": ("", "The graph's ROS namespace."),
    "record": ("", "Record to this new folder."),
    "params_file": ("", "A ROS parameters file for the nodes that `push up` also runs."),
}


def _pose(text: str) -> Pose2D:
    try:
        return Pose2D.of(text.split(","))
    except (TypeError, ValueError):
        raise InputError(f"start:={text}: expected x,y,yaw, as in start:=-0.2,0,0.5") from None


def _actions(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    namespace, model = given["namespace"], given["model"]
    graph = SimulatedGraph(
        scene=launching.path(given["scene"]) if given["scene"] else None,
        start=_pose(given["start"]),
        preset=given["preset"],
        model=str(launching.path(model)) if model.startswith("~") else model or None,
        costs=given["cost"].split(",") if given["cost"] else (),
        use_moveit=given["use_moveit"] == "true",
        record=launching.path(given["record"]) if given["record"] else None,
        overrides=read_overrides(launching.path(given["params_file"])) if given["params_file"] else {},
    )
    scene = graph.load_scene()
    actions = launching.processes(
        [*graph.nodes(), *launching.viewer_nodes(graph.scene_path, scene)], namespace
    )
    if graph.use_moveit:
        actions.append(launching.robot_state_publisher(scene, namespace))
    if given["launch_rviz"] == "true":
        actions.append(launching.rviz(namespace))
    return actions


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *launching.arguments(_ARGUMENTS),
            launching.switch("use_moveit", False, "Push with a Franka that MoveIt moves, not a free tip."),
            launching.switch("launch_rviz", True, "Open RViz."),
            OpaqueFunction(function=_actions),
        ]
    )
