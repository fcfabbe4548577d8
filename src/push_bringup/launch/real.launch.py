"""The real cell: a Franka FR3, a depth camera, our nodes, TF and RViz."""

from ament_index_python import get_packages_with_prefixes
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.logging import get_logger

from launch import Action, LaunchContext, LaunchDescription
from push_bringup.graphs.cameras import CAMERAS
from push_bringup.graphs.real import CONTROLLERS, RealGraph
from push_bringup.ros import launching

_ARGUMENTS = {
    "scene": (None, "Your cell's scene file, as in scene:=cell.yaml; docs/robot.md shows how to make it."),
    "robot_ip": (None, "The address at which the robot's Desk opens, as in robot_ip:=ADDRESS."),
    "depth_topic": (
        "/kinect/depth/image_raw",
        "With camera:=topics, the depth images; camera_info beside it.",
    ),
    "controllers": (str(CONTROLLERS), "ros2_control's parameters file."),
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
    actions = [LogInfo(msg="Starting the robot's driver and the nodes."), *launcher.nodes()]
    if driver := graph.camera_driver:
        actions.append(launcher.camera_driver(driver))
    if graph.calibrate:
        return [*actions, launcher.announce("The cell is ready. Run `push calibrate` in another shell.")]
    actions.append(launcher.robot_state_publisher(scene))
    if given["launch_rviz"] == "true":
        actions.append(launcher.rviz())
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
