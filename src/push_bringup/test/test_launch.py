"""`sim.launch.py` under upstream's own `ros2` command."""

import shutil
import subprocess
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

pytest.importorskip("push_msgs.action")
pytest.importorskip("launch_ros", reason="needs a full ROS 2")

from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from push_core.ros.node import LATCHED

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs a full ROS 2")

DEADLINE_S = 300
PARAMETERS = """
/**/sim_bridge: {ros__parameters: {frame_rate_hz: 10}}
/**/push_server: {ros__parameters: {camera_timeout_s: 20, unseen_timeout_s: 20, arm_timeout_s: 20}}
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
