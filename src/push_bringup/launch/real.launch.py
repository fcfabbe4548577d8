"""The real cell: an arm, a depth camera, our nodes, TF and RViz."""

from ament_index_python import get_packages_with_prefixes
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.logging import get_logger

from launch import Action, LaunchContext, LaunchDescription
from push_arm.models import arm_model
from push_bringup.graphs.cameras import CAMERAS
from push_bringup.graphs.nodes import NO_FORCE_LIMIT
from push_bringup.graphs.real import CONTROLLERS, RealGraph
from push_bringup.ros import launching

_ARGUMENTS = {
    "scene": (None, "As in scene:=cell.yaml; see docs/robot.md. An FR3 also needs robot_ip:=ADDRESS."),
    "robot_ip": ("", "For an FR3, the address at which its Desk opens, as in robot_ip:=ADDRESS."),
    "wrench": ("", f"For another arm, its force's topic if not the one in its file; or {NO_FORCE_LIMIT}."),
    "depth_topic": (
        "/kinect/depth/image_raw",
        "With camera:=topics, the depth images; camera_info beside it.",
    ),
    "controllers": (str(CONTROLLERS), "For an FR3, ros2_control's parameters file."),
    **launching.GRAPH_ARGUMENTS,
}


def _actions(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    namespace = launching.full_namespace(context)
    graph = RealGraph(
        scene=launching.path(given["scene"]),
        robot_ip=given["robot_ip"],
        camera=given["camera"],
        depth_topic=given["depth_topic"],
        confirm=given["confirm"] == "true",
        calibrate=given["calibrate"] == "true",
        controllers=launching.path(given["controllers"]),
        wrench=given["wrench"],
        **launching.graph_settings(given),
    )
    prefixes = get_packages_with_prefixes()
    scene = graph.check(prefixes.__contains__)
    nodes = graph.nodes(namespace, given.get("ros_remaps", []))
    if not graph.calibrate:
        nodes += launching.viewer_nodes(graph.scene, scene, has_robot=True)
    launcher = launching.Launcher(context, namespace, nodes, given["params_file"])
    for warning in graph.warnings(prefixes):
        get_logger("launch").warning(warning)
    actions = [
        LogInfo(msg=f"Starting the {'driver and the ' * graph.starts_driver}nodes."),
        *launcher.nodes(),
    ]
    if driver := graph.camera_driver:
        actions.append(launcher.camera_driver(driver))
    if graph.calibrate:
        return [*actions, launcher.announce("The cell is ready. Run `push calibrate` in another shell.")]
    # The user's driver has a description of its own, which its controller manager reads.
    own = [("robot_description", "cell_description"), ("joint_states", arm_model(scene).joint_states)]
    remappings = [] if graph.starts_driver else own
    actions.append(launcher.robot_state_publisher(scene, remappings))
    if given["launch_rviz"] == "true":
        actions.append(launcher.rviz(remappings))
    return [*actions, launcher.announce("The cell is ready. Run `push check` in another shell.")]


def generate_launch_description() -> LaunchDescription:
    about_camera = "The camera whose driver to start, or topics if its images are already published."
    return LaunchDescription(
        [
            *launching.arguments(_ARGUMENTS),
            DeclareLaunchArgument(
                "camera", default_value="kinect", choices=[*CAMERAS, "topics"], description=about_camera
            ),
            launching.switch("confirm", True, "Show each push in RViz and wait for a go-ahead."),
            launching.switch("calibrate", False, "Start only driver and camera, for `push calibrate`."),
            launching.switch("launch_rviz", True, "Open RViz."),
            OpaqueFunction(function=_actions),
        ]
    )
