"""`push check`: each failure is provoked, on real topics unless it is the machine's or the scene's."""

import array
import json
import math
import os
import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from typer.testing import CliRunner

from push_arm.topics import EXTERNAL_FORCE
from push_bringup.graphs.nodes import SCENES
from push_core import ErrorCode, Pose2D, PushError, Scene
from push_core.waiting import wait_until
from push_sim.kinect.camera import Kinect
from push_tools import ros_setup
from push_tools.check import realtime
from push_tools.check.findings import MIN_RATE_HZ, Status, judge
from push_tools.check.snapshot import ARM_PARTS, Arrival, CellSnapshot, DepthImage, Diagnostic
from push_tools.commands.app import app

DEADLINE_S = 120
UNCALIBRATED = Scene.load(SCENES / "fr3.yaml")
MIDDLE = Pose2D(0.0, 0.0, 0.2)
LENS = Kinect(UNCALIBRATED).intrinsics.strided(2)
NAMES = ["scene", "real-time kernel", *ARM_PARTS, "resting force"]
NAMES += ["camera rate", "table height", "calibration", "object seen", "working region"]


def with_camera(scene, **keys):
    return scene.replace(camera={**dict(scene.camera), **keys})


SCENE = with_camera(UNCALIBRATED, error=0.0005).replace(
    robot={**dict(UNCALIBRATED.robot), "calibrated": True}
)


@cache
def depth_mm(pose=MIDDLE, scene=SCENE):
    return Kinect(scene).render(pose, None)[::2, ::2]


def tilted(degrees):
    angle_rad = 2 * math.atan2(0.276, 0.961) + math.radians(degrees)
    return with_camera(SCENE, orientation=(-math.cos(angle_rad / 2), 0, 0, math.sin(angle_rad / 2)))


def failures(snapshot, given=None, tolerance_m=0.003):
    findings = judge(snapshot, given, tolerance_m)
    assert list(findings) == NAMES
    return {name: each.message for name, each in findings.items() if each.status is Status.FAILED}


def matches(found, expected):
    return found.keys() == expected.keys() and all(words in found[name] for name, words in expected.items())


@pytest.fixture(autouse=True)
def kernel_flag(monkeypatch, tmp_path):
    """A real-time machine."""
    flag = tmp_path / "realtime"
    flag.write_text("1\n")
    monkeypatch.setattr(realtime, "KERNEL_FLAG", flag)
    monkeypatch.setattr(os, "sched_setscheduler", lambda *_: None)
    return flag


@pytest.fixture
def healthy():
    stream = [Arrival(100 + frame / 30, 100.04 + frame / 30) for frame in range(15)]
    return CellSnapshot(
        namespace="/",
        ended_s=stream[-1].heard_s,
        nodes=frozenset({"moveit_arm", "tracker", "push_server"}),
        live_scene=SCENE,
        arm=dict.fromkeys(ARM_PARTS, Diagnostic(True, "fine")),
        forces_n=[(1.5, -1.0, 2.0)] * 14 + [(0.0, 30.0, 30.0)],
        has_camera=True,
        images=stream,
        frame=DepthImage(depth_mm() / np.float32(1000), LENS),
        poses=stream,
        sightings={"": MIDDLE},
    )


def test_a_healthy_cell_passes_every_line(healthy):
    assert {each.status for each in judge(healthy, SCENE, 0.003).values()} == {Status.OK}


def test_each_of_several_objects_must_be_seen_and_in_the_working_region(healthy):
    scene = SCENE.replace(objects={"box": dict(SCENE.object), "lid": {"disc": 0.04, "height": 0.02}})

    def with_lid(sighting):
        return replace(healthy, live_scene=scene, sightings={"box": MIDDLE, "lid": sighting})

    findings = judge(with_lid(Pose2D(0.15, 0.0, 0.0)), scene, 0.003)
    assert {each.status for each in findings.values()} == {Status.OK}
    assert "lid at (0.150, 0.000)" in findings["object seen"].message
    assert matches(failures(with_lid(Pose2D(0.6, 0.0, 0.0))), {"working region": "lid is "})
    lost = PushError(ErrorCode.OBJECT_LOST, "lid: the object is not in view")
    assert matches(failures(with_lid(lost)), {"object seen": "lid: the object is not in view"})


def test_a_cell_with_a_marker_is_asked_for_no_camera(healthy):
    scene = SCENE.replace(camera=None, marker={"frame": "tag"})
    tagged = replace(healthy, live_scene=scene, has_camera=False, images=(), frame=None)
    assert all(each.passed for each in judge(tagged, None, 0.003).values())
    assert matches(failures(tagged, tolerance_m=0.001), {"calibration": "marker.error is 0.5 mm"})
    assert matches(failures(replace(tagged, sightings={})), {"object seen": "pose_relay was not heard"})
    late = [Arrival(each.stamp_s - 5, each.heard_s) for each in healthy.poses]
    assert matches(failures(replace(tagged, poses=late)), {"object seen": "s in the past"})
    unmeasured = replace(tagged, live_scene=scene.replace(robot=UNCALIBRATED.robot))
    assert matches(failures(unmeasured), {"calibration": "no robot.calibrated"})


def test_the_kernel_and_the_priority_are_tried_as_libfranka_does(healthy, kernel_flag, monkeypatch):
    kernel_flag.write_text("0\n")
    assert matches(failures(healthy), {"real-time kernel": "boot a PREEMPT_RT kernel"})
    kernel_flag.unlink()
    assert matches(failures(healthy), {"real-time kernel": "boot a PREEMPT_RT kernel"})
    kernel_flag.write_text("1\n")
    asked = []

    def refuse(pid, policy, parameters):
        asked.append((pid, policy, parameters.sched_priority, threading.current_thread().name))
        raise PermissionError

    monkeypatch.setattr(os, "sched_setscheduler", refuse)
    assert matches(failures(healthy), {"real-time kernel": "rtprio 99"})
    assert asked[0][:3] == (0, os.SCHED_FIFO, 99)
    assert asked[0][3] != threading.current_thread().name


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (UNCALIBRATED, {"calibration": "no camera.error; launch with calibrate:=true"}),
        (SCENE.replace(robot=None), {"calibration": "no robot.calibrated; launch with calibrate:=true"}),
        (SCENE.replace(camera=None), {"calibration": "no camera.error", "table height": "no camera section"}),
        (with_camera(SCENE, error=0.002), {"calibration": "the finest is 7.2 mm"}),
        (tilted(0.4), {"calibration": "finer than the sensor can confirm"}),
        (
            SCENE.replace(
                robot={"calibrated": True, "base": {"position": (0, 1.5, 0), "orientation": (0, 0, 0, 1)}}
            ),
            {"working region": "no place on the table"},
        ),
    ],
)
def test_a_scene_that_is_not_fit_for_goals_fails(healthy, scene, expected):
    found = failures(replace(healthy, live_scene=scene))
    assert matches(found, expected), found


def test_a_coarse_calibration_serves_a_coarse_tolerance(healthy):
    assert not failures(replace(healthy, live_scene=with_camera(SCENE, error=0.002)), tolerance_m=0.01)


def test_a_file_that_changed_after_the_launch_fails_but_live_obstacles_do_not(healthy):
    assert matches(failures(healthy, with_camera(SCENE, error=0.0004)), {"scene": "in camera; restart"})
    obstacle = {"disc": 0.02, "height": 0.05, "pose": (0.3, 0.2, 0)}
    assert not failures(replace(healthy, live_scene=SCENE.replace(obstacles=[obstacle])), SCENE)


@pytest.mark.parametrize(
    ("force_n", "words"),
    [
        ((0.5, 0.0, 0.3 * 9.81), "weighed 0.35 kg and not 0.05 kg; weigh it"),
        ((0.0, 0.0, -0.73 * 9.81), "Desk's end effector is the one that is mounted"),
        ((6.0, -8.0, 3.0), "10.0 N sideways"),
        ((0.0, 0.0, math.nan), "run `push home`"),
    ],
)
def test_a_force_at_rest_names_its_likely_cause(healthy, force_n, words):
    found = failures(replace(healthy, forces_n=[force_n] * 15))
    assert matches(found, {"resting force": words}), found


def test_of_the_users_own_driver_only_the_arm_and_the_size_of_its_force_are_judged(healthy):
    scene = SCENE.replace(robot={**dict(SCENE.robot), "model": "ur5e"})
    cell = replace(healthy, live_scene=scene, arm={"arm": healthy.arm["arm"]}, forces_n=[(0, 0, 4.0)])
    assert failures(cell) == {}
    assert matches(failures(replace(cell, forces_n=[(0, 0, 6.0)])), {"resting force": "zero its sensor"})


def test_a_cell_whose_force_is_not_heard_is_not_ready(healthy):
    assert not judge(replace(healthy, forces_n=()), None, 0.003)["resting force"].passed


def test_what_stays_silent_or_slow_fails(healthy):
    def only(expected, **changes):
        return matches(failures(replace(healthy, **changes)), expected)

    assert only(dict.fromkeys(ARM_PARTS, "reports nothing"), arm={})
    assert only(dict.fromkeys(ARM_PARTS[:3], "real.launch.py"), arm={"arm": Diagnostic(True, "ready")})
    assert only({"camera rate": "power and cable"}, images=(), frame=None, poses=(), sightings={})
    assert only({"object seen": "gets no images"}, poses=(), sightings={})
    assert only({"object seen": "2.1 poses a second"}, poses=healthy.poses[::14])
    assert only({"camera rate": "0.0 new images"}, images=[healthy.images[0]] * 15)
    stopped = {"camera rate": "new images a second", "object seen": "poses a second"}
    assert only(stopped, ended_s=healthy.ended_s + 5)


@pytest.mark.parametrize(("load", "is_blamed"), [(0.5, False), (9.0, True)])
def test_a_busy_computer_is_named_before_nodes_that_are_not_heard(monkeypatch, load, is_blamed):
    monkeypatch.setattr(os, "getloadavg", lambda: (load, 0.0, 0.0))
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    found = failures(CellSnapshot("/", 100.0))
    assert {"scene", "arm", "camera rate", "object seen"} <= found.keys()
    for message in found.values():
        assert ("overloaded (load 9.0 on 2 cores)" in message) == is_blamed
        assert "start the graph" in message


@pytest.mark.parametrize("has_camera", [True, False])
def test_a_simulation_needs_no_kernel_driver_or_calibration(healthy, kernel_flag, has_camera):
    kernel_flag.unlink()
    simulation = replace(healthy, nodes=frozenset({"sim_bridge"}), arm={}, has_camera=has_camera)
    findings = judge(replace(simulation, live_scene=Scene.example()), None, 0.003)
    assert all(each.passed for each in findings.values())
    spared = [name for name, each in findings.items() if each.status is Status.NOT_APPLICABLE]
    assert spared == NAMES[1 : 7 if has_camera else 10]


class Cell:
    """The real tracker, beside a camera, an arm's diagnostics and a scene that the test controls."""

    def __init__(self, namespace, node, executor):
        from diagnostic_msgs.msg import DiagnosticStatus
        from geometry_msgs.msg import WrenchStamped
        from rclpy.qos import qos_profile_sensor_data
        from sensor_msgs.msg import CameraInfo, Image
        from std_msgs.msg import String

        from push_core.ros import diagnostics
        from push_core.ros.node import LATCHED

        self.depth_mm, self.encoding, self.lag_s, self.period_s = depth_mm(), "16UC1", 0.0, 0.0
        self.has_info, self.troubles = True, {}
        self._namespace, self._node, self._executor, self._sent_s = namespace, node, executor, 0.0
        self._images = node.create_publisher(Image, "depth/image_raw", 2)
        self._infos = node.create_publisher(CameraInfo, "depth/camera_info", qos_profile_sensor_data)
        node.create_publisher(String, "scene", LATCHED).publish(String(data=SCENE.to_yaml()))
        node.create_timer(0.02, self._shoot)
        self.force, forces = WrenchStamped(), node.create_publisher(WrenchStamped, EXTERNAL_FORCE, 10)
        node.create_timer(0.02, lambda: forces.publish(self.force))

        def assess():
            well = diagnostics.Health(DiagnosticStatus.OK, "fine", {})
            return {part: self.troubles.get(part, well) for part in ARM_PARTS}

        diagnostics.publish_diagnostics(node, assess)

    def _shoot(self):
        from push_core.ros.conversions import header_message

        if (now_s := self._node.now_s()) < self._sent_s + self.period_s:
            return
        self._sent_s, (height, width) = now_s, self.depth_mm.shape
        shared = {"header": header_message(now_s - self.lag_s), "height": height, "width": width}
        if self.has_info:
            self._infos.publish(self._infos.msg_type(k=LENS.matrix.ravel(), **shared))
        data = array.array("B", self.depth_mm.astype("<u2").tobytes())
        self._images.publish(
            self._images.msg_type(encoding=self.encoding, step=2 * width, data=data, **shared)
        )

    def shows(self, expected, wait_s=0.5):
        """Checks again, and for longer, on a machine so slow that not all is heard."""
        from rclpy.node import Node

        from push_tools.check.ros.listener import gather

        tries = []

        def check():
            node = Node("check", namespace=self._namespace, start_parameter_services=False)
            self._executor.add_node(node)
            snapshot = gather(node, wait_s * (1 + len(tries)))
            self._executor.remove_node(node)
            self._executor.create_task(node.destroy_node)
            tries.append(failures(snapshot))
            return matches(tries[-1], expected)

        assert wait_until(check, DEADLINE_S), tries[-1]


@pytest.fixture
def cell(namespace, tmp_path, monkeypatch, request):
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    from push_core.ros.node import Parameters, PushNode
    from push_perception.ros.node import TrackerNode

    monkeypatch.setattr("push_core.ros.diagnostics._PERIOD_S", 0.05)
    monkeypatch.setattr("push_tools.check.ros.listener._ENOUGH_FRAMES", 5)
    monkeypatch.setattr("push_tools.check.findings.MIN_RATE_HZ", 0.01)  # A slow machine is no fault here.
    (path := tmp_path / "scene.yaml").write_text(SCENE.to_yaml())
    rclpy.init(args=["--ros-args", "-r", f"__ns:=/{namespace}", "-p", f"tracker:scene:={path}"])
    executor, closing = SingleThreadedExecutor(), threading.Event()
    nodes = [PushNode("moveit_arm", Parameters), TrackerNode()]
    cell = Cell(namespace, nodes[0], executor)
    cell.has_info = getattr(request, "param", True)  # Before the tracker can hear one.
    for node in nodes:
        executor.add_node(node)

    def spin():
        while not closing.is_set():
            executor.spin_once(0.05)

    (thread := threading.Thread(target=spin, daemon=True)).start()
    yield cell
    closing.set()
    thread.join()
    for node in nodes:
        node.destroy_node()
    rclpy.shutdown()


def test_the_arms_faults_come_with_its_own_remedies(cell):
    from push_core.ros.diagnostics import ERROR, WARN, Health

    cell.shows({})
    for part, level in zip(ARM_PARTS, [ERROR, WARN, ERROR, WARN], strict=True):
        cell.troubles = {part: Health(level, f"mend the {part}", {})}
        cell.shows({part: f"mend the {part}"})
    cell.troubles, cell.force.wrench.force.z = {}, 4.905
    cell.shows({"resting force": "weighed 0.55 kg"})


def test_a_camera_that_is_slow_or_stamps_wrongly_fails(cell, monkeypatch):
    for cell.lag_s, words in [(30.0, "in the past"), (-30.0, "in the future")]:
        cell.shows({"camera rate": words})
    monkeypatch.setattr("push_tools.check.findings.MIN_RATE_HZ", MIN_RATE_HZ)
    cell.lag_s, cell.period_s = 0.0, 0.3
    cell.shows({"camera rate": "new images a second", "object seen": "poses a second"}, wait_s=0.8)


def test_images_that_do_not_show_the_scenes_table_fail(cell):
    def shows(words):
        cell.shows({"table height": words, "calibration": "push calibrate", "object seen": words})

    true_mm = depth_mm()
    disparity = np.where(true_mm > 0, 1090 - 348_000 / np.maximum(true_mm, 1), 2047)
    for cell.depth_mm, words in [
        (depth_mm(scene=with_camera(SCENE, position=(0, -0.5, 0.81))), "mm off"),
        (depth_mm(scene=tilted(1.5)), "tilted by 1.5°"),
        (disparity, "raw disparity"),
        (true_mm * 10, "wrong units"),
        (true_mm * 0, "is the camera covered?"),
    ]:
        shows(words)
    cell.depth_mm, cell.encoding = true_mm, "rgb8"
    shows("use the depth topic")


@pytest.mark.parametrize("cell", [False], indirect=True)
def test_images_without_camera_info_fail(cell):
    cell.shows({"table height": "publish it", "calibration": "table", "object seen": "camera_info"})


def test_an_object_that_is_missing_or_out_of_reach_fails(cell):
    cell.depth_mm = depth_mm(None)
    cell.shows({"object seen": "not in view"})
    cell.depth_mm = depth_mm(Pose2D(0.25, -0.18, 0.0))
    cell.shows({"working region": "over the edge of the arm's reach; move it by hand towards"})


def test_with_nothing_running_every_line_is_reported_and_the_command_fails(namespace, monkeypatch):
    monkeypatch.setattr(ros_setup, "prepare_ros", lambda: None)  # It would take over pytest's signals.
    done = CliRunner().invoke(app, ["check", "--namespace", namespace, "--wait", "1", "--json"])
    report = json.loads(done.stdout)
    assert (done.exit_code, report["ready"]) == (1, False)
    checks = {each["name"]: each for each in report["checks"]}
    assert list(checks) == NAMES
    assert checks.pop("real-time kernel")["status"] == "ok"
    assert all(
        each["status"] in ("failed", "unknown") and "; " in each["message"] for each in checks.values()
    )
    assert f"nothing publishes /{namespace}/depth/image_raw" in checks["camera rate"]["message"]
