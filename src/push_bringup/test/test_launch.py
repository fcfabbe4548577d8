"""Our launch files under upstream's own `ros2` command."""

import shutil
import signal
import subprocess
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

pytest.importorskip("push_msgs.action")
pytest.importorskip("launch_ros", reason="needs a full ROS 2")

from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from push_bringup.graphs.nodes import NodeSpec
from push_bringup.supervisor import Supervisor
from push_core.processes import Child
from push_core.ros.node import LATCHED
from push_core.waiting import wait_until

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs a full ROS 2")

DEADLINE_S = 300
PARAMETERS = """
/**/sim_bridge: {ros__parameters: {frame_rate_hz: 10}}
/**/push_server:
  ros__parameters: {camera_timeout_s: 20, unseen_timeout_s: 20, arm_timeout_s: 20, lease_s: 20}
"""
GOAL = "{target: {pose: {position: {x: 0.08, y: 0.02}}}, position_tolerance: 3e-3}"


@pytest.fixture
def launch(namespace, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    (tmp_path / "parameters.yaml").write_text(PARAMETERS)
    common = [f"namespace:={namespace}", "launch_rviz:=false", f"params_file:={tmp_path}/parameters.yaml"]

    def launch(*arguments):
        command = ["ros2", "launch", "push_bringup", "sim.launch.py", *common, *arguments]
        process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield launch


def test_a_launched_graph_reaches_a_goal_shows_it_and_fails_when_a_node_dies(
    launch, start, namespace, check_displays, capfd
):
    process, client = launch(), start(only=[])
    fixed, moving = client.listen(TFMessage, "tf_static", LATCHED), client.listen(TFMessage, "tf")
    client.until(lambda: fixed and moving and client.sees("dynamics_server") and client.sees("push_server"))
    edges = {(t.header.frame_id, t.child_frame_id) for each in fixed + moving for t in each.transforms}
    assert edges == {("kinect_depth", "table"), ("table", "object")}, "the optical frame is nobody's child"

    command = [
        "ros2",
        "action",
        "send_goal",
        f"/{namespace}/push_to_pose",
        "push_msgs/action/PushToPose",
        GOAL,
    ]
    assert "SUCCEEDED" in subprocess.check_output(command, text=True, timeout=DEADLINE_S)
    assert client.true_errors(0.08, 0.02, 0.0)[0] <= 0.003

    check_displays(client, unless={"RobotModel"})
    assert client.node.count_subscribers("depth/image_raw") == 1, "an overlay that nobody views is idle"
    images = client.listen(Image, "overlay/image")

    def is_outlined(image):
        blue, _, red = np.frombuffer(image.data, np.uint8).reshape(-1, 3).T.astype(int)
        return image.encoding == "bgr8" and np.count_nonzero((red > 200) & (blue < 90)) > 300

    client.until(lambda: images and is_outlined(images[-1]))

    nodes = psutil.Process(process.pid).children()
    client.send(client.goal(-0.2, 0.0, 0.0))
    client.until_the_tip_moves()
    next(node for node in nodes if node.name() == "push_server").kill()
    assert process.wait(DEADLINE_S) == 1
    assert not any(node.is_running() for node in nodes)
    said = "".join(capfd.readouterr())
    assert "push_server was killed by signal 9" in said
    assert "Traceback" not in said


def test_a_bad_argument_starts_nothing(launch, capfd):
    assert launch("preset:=fast").wait(DEADLINE_S) == 1
    said = "".join(capfd.readouterr())
    assert "paper-basic" in said
    assert "process started" not in said


LAB = """
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import PushRosNamespace, SetParameter, SetRemap
from launch_ros.substitutions import FindPackageShare


def generate_launch_description():
    ours = PathJoinSubstitution([FindPackageShare("push_bringup"), "launch", "sim.launch.py"])
    settings = [
        PushRosNamespace("{namespace}"),
        SetParameter("mass_kg", 0.3),
        SetParameter("only_the_labs_nodes_have_this", 1),
        SetRemap("object_pose", "box_pose"),
    ]
    given = dict(namespace="left", launch_rviz="false", model="limit-surface", params_file="{parameters}")
    included = IncludeLaunchDescription(ours, launch_arguments=given.items())
    return LaunchDescription([GroupAction([*settings, included])])
"""


def test_a_labs_launch_file_can_include_namespace_set_and_remap_ours(launch, start, namespace, tmp_path):
    parameters, log = tmp_path / "shared.yaml", tmp_path / "screen"
    parameters.write_text("/**: {ros__parameters: {seed: 7}}" + PARAMETERS)
    (lab := tmp_path / "lab.launch.py").write_text(LAB.format(namespace=namespace, parameters=parameters))
    client = start(only=[])
    poses = client.listen(PoseWithCovarianceStamped, "left/box_pose")
    with log.open("w") as output, Child(["ros2", "launch", str(lab)], signal.SIGINT, output) as process:
        try:
            wait_until(lambda: "The cell is ready" in log.read_text() or process.has_exited(), DEADLINE_S)
            lines = log.read_text().splitlines()
            assert "The cell is ready" in lines[-1], lines
            assert len(lines) < 10
            client.until(lambda: poses)
            assert client.node.count_subscribers(f"/{namespace}/left/box_pose") == 3
            values = client.call(GetParameters, "left/sim_bridge/get_parameters", names=["mass_kg", "seed"])
            assert (values.values[0].double_value, values.values[1].integer_value) == (0.3, 7)

            assert launch(f"namespace:={namespace}/left").wait(DEADLINE_S) == 1, "a second graph is refused"
            nodes = psutil.Process(process.pid).children()
            assert len(nodes) == 6
        finally:
            process.kill()
    assert wait_until(lambda: all(map(has_ended, nodes)), DEADLINE_S), "no node outlives a killed launch"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_every_missing_argument_is_named_at_once():
    command = ["ros2", "launch", "push_bringup", "real.launch.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.returncode == 1
    assert "scene:=" in done.stdout
    assert "robot_ip:=" in done.stdout


def test_the_camera_leaves_the_table_when_a_lab_places_it_on_the_robot(start, namespace):
    client = start(only=[])
    fixed = client.listen(TFMessage, "tf_static", LATCHED)
    infos = client.node.create_publisher(CameraInfo, "depth/camera_info", LATCHED)
    infos.publish(CameraInfo(header=Header(frame_id="optical")))  # Once, and before the node starts.

    def publish(parent, child):
        edge = TransformStamped(header=Header(frame_id=parent), child_frame_id=child)
        client.node.create_publisher(TFMessage, "tf_static", LATCHED).publish(TFMessage(transforms=[edge]))

    def edges():
        return [(each.header.frame_id, each.child_frame_id) for one in fixed for each in one.transforms]

    publish("base", "table")
    publish("camera_link", "optical")
    with Supervisor([NodeSpec("push_bringup", "frames", {"has_robot": True})], namespace) as client.graph:
        client.until(lambda: ("table", "camera_link") in edges())
        publish("base", "camera_link")
        client.until(lambda: not fixed[-1].transforms)
