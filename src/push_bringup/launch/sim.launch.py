"""The simulated graph, with TF and RViz."""

from launch.actions import OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from push_bringup.graphs.simulated import SimulatedGraph
from push_bringup.ros import launching
from push_core import InputError, Pose2D

_ARGUMENTS = {
    "scene": ("", "Scene file; empty for the packaged example, which has a Franka if use_moveit is true."),
    "start": ("0,0,0", "Where the object starts, as x,y,yaw."),
    **launching.GRAPH_ARGUMENTS,
}


def _pose(text: str) -> Pose2D:
    try:
        return Pose2D.of(text.split(","))
    except (TypeError, ValueError):
        raise InputError(f"start:={text}: expected x,y,yaw, as in start:=-0.2,0,0.5") from None


def _actions(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    graph = SimulatedGraph(
        scene=launching.path(given["scene"]) if given["scene"] else None,
        start=_pose(given["start"]),
        use_moveit=given["use_moveit"] == "true",
        **launching.graph_settings(given),
    )
    scene = graph.load_scene()
    nodes = graph.nodes() + launching.viewer_nodes(graph.scene_path, scene, graph.use_moveit)
    launcher = launching.Launcher(context, launching.full_namespace(context), nodes, given["params_file"])
    actions = launcher.nodes()
    if graph.use_moveit:
        actions.append(launcher.robot_state_publisher(scene))
    if given["launch_rviz"] == "true":
        actions.append(launcher.rviz())
    return [*actions, launcher.announce("The cell is ready. Try `push send 0.15 0.05 0.5` in another shell.")]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *launching.arguments(_ARGUMENTS),
            launching.switch("use_moveit", False, "Push with a Franka that MoveIt moves, not a free tip."),
            launching.switch("launch_rviz", True, "Open RViz."),
            OpaqueFunction(function=_actions),
        ]
    )
