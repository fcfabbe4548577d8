"""A recording in RViz. No node that plans or moves is started, and all runs in a namespace of its own."""

from launch.actions import OpaqueFunction
from launch.logging import launch_config

from launch import Action, LaunchContext, LaunchDescription
from push_bringup.graphs.nodes import NodeSpec
from push_bringup.ros import launching
from push_core import Scene
from push_recording.bags.playback import NAMESPACE, Playback

_ARGUMENTS = {
    "bag": (None, "The recording: a bag's folder, one of its files, or a folder of bags."),
    "goal": ("1", "The goal to begin at, numbered as in the report."),
    "rate": ("1.0", "Recorded seconds for each real one."),
    "scene": ("", "Scene file to use instead of the recorded one, as with a new calibration."),
    "namespace": ("", f"Everything runs in NAMESPACE/{NAMESPACE}."),
    "record": ("", "Record the replay, with the tracker's new poses, to this new folder."),
}


def _start(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    namespace = f"{launching.full_namespace(context).rstrip('/')}/{NAMESPACE}"
    track, has_viewer = given["track"] == "true", given["launch_rviz"] == "true"
    bag, goal = launching.path(given["bag"]), int(given["goal"])
    recorded = Playback(bag, goal).scene
    scene_path = launching.path(given["scene"] or f"{launch_config.log_dir}/recorded_scene.yaml")
    if not given["scene"]:
        scene_path.write_text(recorded.to_yaml(), encoding="utf-8")
    scene, where = Scene.load(scene_path), {"scene": str(scene_path)}

    playing = {"bag": str(bag), "goal": goal, "rate": float(given["rate"]), "loop": given["loop"] == "true"}
    playing |= {"track": track, "await_viewer": has_viewer, **(where if given["scene"] else {})}
    nodes = [
        NodeSpec("push_recording", "player", playing),
        *launching.viewer_nodes(scene_path, scene, bool(scene.robot)),
    ]
    if track:
        nodes.append(
            NodeSpec("push_perception", "tracker", {**where, "reliable": True, "use_sim_time": True})
        )
    if given["record"]:
        folder = launching.path(given["record"])
        nodes.append(NodeSpec("push_recording", "recorder", {"bag": str(folder), **where}))
    launcher = launching.Launcher(context, namespace, nodes)
    actions = launcher.nodes()
    if scene.robot:
        actions.append(launcher.robot_state_publisher(scene, use_sim_time=True))
    if has_viewer:
        actions.append(launcher.rviz(use_sim_time=True))
    return actions


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *launching.arguments(_ARGUMENTS),
            launching.switch("track", False, "Run the tracker again on the recorded frames."),
            launching.switch("loop", False, "Begin again at the end."),
            launching.switch("launch_rviz", True, "Open RViz."),
            OpaqueFunction(function=_start),
        ]
    )
