"""`push up`, `push send` and `push demo`, as a user runs them."""

import json
import math
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from PIL import Image

from push_bringup.graphs.simulated import PATIENT_SERVER
from push_core import ErrorCode
from push_core.waiting import wait_until

PUSH = [sys.executable, "-c", "from push_tools.cli import main; main()"]
DEADLINE_S = 180


@contextmanager
def push(*arguments, until):
    """A running command that has printed `until`."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*PUSH, *arguments], **pipes) as process:
        try:
            said = []
            while until not in "".join(said[-1:]):
                said.append(process.stderr.readline())
                assert said[-1], "".join(said)
            yield process
        finally:
            process.kill()


@contextmanager
def graph(namespace, *arguments):
    """A running `push up`, whose nodes must all be gone after the block."""
    settings = ["--namespace", namespace, "--no-camera", "--model", "limit-surface", *arguments]
    settings += [f"--param=push_server.{name}={value}" for name, value in PATIENT_SERVER.items()]
    with push("up", *settings, until="Ready") as up:
        nodes = psutil.Process(up.pid).children()
        assert len(nodes) == 3
        yield up, nodes
        assert wait_until(lambda: all(map(has_ended, nodes)), DEADLINE_S)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_ctrl_c_cancels_a_goal_and_then_stops_the_graph(namespace, tmp_path):
    with graph(namespace, "--speed", "0.05", "--param", "sim_bridge.start_x=-1e-1") as (up, _):
        send = ["send", "--namespace", namespace, "--json"]
        there = subprocess.run([*PUSH, *send, "-0.1", "0", "0"], capture_output=True, timeout=DEADLINE_S)
        result = json.loads(there.stdout)
        assert (there.returncode, result["error_code"], result["pushes"]) == (0, 0, 0)
        assert {"error_msg", "final_pose", "position_error", "yaw_error"} <= result.keys()

        path = tmp_path / "path.csv"
        path.write_text("x,y\n-0.1,0\n0.15,0.05\n")
        with push(*send, "--path", str(path), until=" mm") as sending:
            sending.send_signal(signal.SIGINT)
            assert json.loads(sending.communicate(timeout=DEADLINE_S)[0])["error_code"] == ErrorCode.CANCELED
            assert sending.returncode == 1
        up.send_signal(signal.SIGINT)
        assert "Traceback" not in up.communicate(timeout=DEADLINE_S)[1]
        assert up.returncode == 0


def test_a_second_graph_is_refused_and_no_node_outlives_a_killed_supervisor(namespace):
    with graph(namespace) as (up, nodes):
        command = [*PUSH, "up", "--namespace", f"/{namespace}/"]
        second = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)
        assert second.returncode == 1
        assert "already running" in second.stderr
        assert not any(map(has_ended, nodes))
        up.kill()
        assert up.wait(DEADLINE_S) == -signal.SIGKILL


@pytest.mark.usefixtures("namespace")
def test_the_demo_reaches_its_goal_by_the_truth_and_draws_it(tmp_path):
    command = [*PUSH, "demo", "--speed", "0", "--out", str(tmp_path), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["true_position_error"] <= 0.003
    assert result["true_yaw_error"] <= math.radians(2)
    with Image.open(tmp_path / "demo.gif") as animation:
        assert animation.n_frames > 1  # Flat out, the count depends on the speed of the machine.
    assert result["pushes"] > 0


def test_without_ros_the_remedy_is_one_line():
    script = "import sys; sys.modules['rclpy'] = None; " + PUSH[-1]
    done = subprocess.run([*PUSH[:-1], script, "up"], capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "source setup.bash" in done.stderr
