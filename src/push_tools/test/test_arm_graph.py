"""`moveit_arm`, `watchdog` and the Franka of `sim_bridge` as processes: on stand-ins, and on real MoveIt."""

import runpy
import signal
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

from push_arm.models import model_named
from push_bringup.graphs.nodes import SCENES, NodeSpec
from push_bringup.supervisor import Supervisor
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError, Scene
from push_core.waiting import wait_until

STAND_INS = runpy.run_path(str(Path(__file__).parents[2] / "push_arm/test/stand_ins.py"))
HOME = model_named("panda").home
DEADLINE_S = 180
PUSH = Push((-0.085, 0.0), (-0.04, 0.0))
needs_moveit = pytest.mark.skipif(not find_spec("moveit"), reason="needs a full ROS 2 with moveit_py")
on_both = pytest.mark.parametrize(
    "real", [False, pytest.param(True, marks=needs_moveit)], ids=["stand-in", "moveit"]
)


class StandIn(NodeSpec):
    def command(self, namespace):
        script = str(Path(__file__).with_name("stand_in_nodes.py"))
        return [sys.executable, script, self.name, *self.ros_arguments(namespace)]


class Graph:
    def __init__(self, node, processes):
        from action_msgs.msg import GoalStatusArray
        from push_msgs.action import ExecutePush
        from rclpy.action import ActionClient
        from rclpy.qos import qos_profile_action_status_default
        from sensor_msgs.msg import JointState
        from std_srvs.srv import Trigger

        self.node, self.arm = node, processes["moveit_arm"]
        self.joints, self.goals = [], []
        node.create_subscription(
            JointState, "joint_states", lambda m: self.joints.append(list(m.position)), 10
        )
        node.create_subscription(
            GoalStatusArray,
            "panda_arm_controller/follow_joint_trajectory/_action/status",
            lambda m: setattr(self, "goals", [goal.status for goal in m.status_list]),
            qos_profile_action_status_default,
        )
        self._elapse = node.create_client(Trigger, "fake/elapse")
        self._client = ActionClient(node, ExecutePush, "execute_push")
        self.until(lambda: self._client.server_is_ready() and self.joints)

    def until(self, condition):
        assert wait_until(condition, DEADLINE_S)

    def send(self, push=PUSH, obstacles=()):
        from push_msgs.action import ExecutePush

        from push_core.ros import conversions
        from push_core.ros.actions import Call

        goal = ExecutePush.Goal(
            push=conversions.push_message(push),
            object_pose=conversions.planar_message(Pose2D(0, 0, 0)),
            obstacles=[conversions.obstacle_message(obstacle) for obstacle in obstacles],
        )
        return Call(self.node, self._client, goal)

    def result(self, call):
        self.until(call.ended.is_set)
        return call.result

    def moving(self, push=PUSH):
        """Send a push, and return once the arm is under way."""
        return self._under_way(self.joints[-1], self.send(push))

    def homing(self):
        from push_msgs.action import Home
        from rclpy.action import ActionClient

        from push_core.ros.actions import Call

        client = ActionClient(self.node, Home, "home")
        self.until(client.server_is_ready)
        return self._under_way(self.joints[-1], Call(self.node, client, Home.Goal()))

    def scene_publisher(self):
        from std_msgs.msg import String

        from push_core.ros.node import LATCHED

        publisher = self.node.create_publisher(String, "scene", LATCHED)
        self.until(publisher.get_subscription_count)
        return lambda scene: publisher.publish(String(data=scene.to_yaml()))

    def _under_way(self, before, call):
        self.until(lambda: self.joints[-1] != pytest.approx(before, abs=0.002) or call.ended.is_set())
        assert not call.ended.is_set(), call.result
        return call

    def let_a_second_pass(self):
        """By the watchdog's clock."""
        from push_core.ros.services import ask

        ask(self.node, self._elapse, self._elapse.srv_type.Request(), DEADLINE_S)

    def assert_cancelled(self, meanwhile=lambda: None):
        from action_msgs.msg import GoalStatus

        self.until(lambda: meanwhile() or GoalStatus.STATUS_CANCELED in self.goals[-1:])
        count = len(self.joints)
        self.until(lambda: len(self.joints) > count + 15)
        assert self.joints[-1] == self.joints[-5]


@pytest.fixture
def start(namespace, tmp_path):
    from push_core.ros.spinning import spinning_node

    (urdf := tmp_path / "panda.urdf").write_text(STAND_INS["panda_urdf"]())
    with ExitStack() as stack:

        def start(real, speed, driver=False, **arm):
            spec, robot = (NodeSpec, {}) if real else (StandIn, {"urdf": str(urdf)})
            robot["scene"] = str(SCENES / "franka.yaml")
            patient = {"silence_timeout_s": 60, "controller_timeout_s": 120, "lag_s2": 0.0}
            nodes = [
                spec(
                    "push_sim", "sim_bridge", {**robot, "franka": True, "use_camera": False, "speed": speed}
                ),
                StandIn("push_arm", "watchdog", {}),
                spec("push_arm", "moveit_arm", {**robot, **patient, "use_driver": driver, **arm}),
                *([StandIn("push_arm", "franka", {"scene": robot["scene"]})] if driver else []),
            ]
            processes = stack.enter_context(Supervisor(nodes, namespace)).processes
            return Graph(stack.enter_context(spinning_node(namespace)), processes)

        yield start


@on_both
def test_the_watchdog_stops_a_frozen_node_and_only_the_user_restarts_it(start, real):
    from push_tools.ros.arm import clear_fault, go_home

    graph = start(real, speed=0.1)
    call = graph.moving()
    graph.arm.send_signal(signal.SIGSTOP)
    try:
        graph.assert_cancelled(meanwhile=graph.let_a_second_pass)
    finally:
        graph.arm.send_signal(signal.SIGCONT)
    assert graph.result(call).error_code == ErrorCode.ARM_FAULT
    assert "watchdog" in call.result.error_msg

    stopped = graph.joints[-1]
    assert "push recover" in graph.result(graph.send()).error_msg
    with pytest.raises(PushError, match="push recover"):
        go_home(graph.node)
    assert "watchdog" in clear_fault(graph.node)
    assert graph.joints[-1] == stopped

    call = graph.moving()
    call.cancel()
    assert graph.result(call).error_code == ErrorCode.CANCELED
    graph.assert_cancelled()

    scene, latch = Scene.load(SCENES / "franka.yaml"), graph.scene_publisher()
    call = graph.homing()
    latch(scene.replace(obstacles=[Obstacle(disc=0.01, height=0.05, pose=(0.3, -0.2, 0))]))
    assert graph.result(call).error_code == ErrorCode.CANCELED
    assert "the obstacles changed" in call.result.error_msg
    graph.assert_cancelled()

    call = graph.moving()
    graph.arm.send_signal(signal.SIGINT)
    assert graph.result(call).error_code == ErrorCode.CANCELED
    graph.assert_cancelled()
    assert graph.arm.wait(DEADLINE_S) == 0


@on_both
def test_push_park_and_leave(start, real):
    from push_tools.ros.arm import go_home

    graph = start(real, speed=0)
    pole = Obstacle(disc=0.01, height=0.3, pose=(-0.125, 0, 0))
    refused = graph.result(graph.send(obstacles=[pole]))
    assert refused.unplannable
    assert graph.joints[-1] == pytest.approx(HOME)

    result = graph.result(graph.send())
    assert (result.error_code, result.error_msg) == (ErrorCode.NONE, "")
    assert (result.measured.start_x, result.measured.end_x) == pytest.approx((-0.085, -0.04), abs=2e-4)
    go_home(graph.node)
    graph.until(lambda: graph.joints[-1] == pytest.approx(HOME, abs=1e-3))
    graph.arm.send_signal(signal.SIGINT)
    assert graph.arm.wait(DEADLINE_S) == 0


def test_the_view_is_cleared_on_a_lease_and_a_stop_on_the_way_is_confirmed(start):
    from push_arm.ros.client import RemoteExecutor
    from push_core.ros.node import now_s

    graph = start(real=False, speed=0.3)
    graph.node.now_s = lambda: now_s(graph.node)
    executor = RemoteExecutor(graph.node, DEADLINE_S, float(DEADLINE_S), DEADLINE_S, lambda: True)
    graph.until(executor._home.server_is_ready)
    graph.result(graph.send())
    low = graph.joints[-1]

    def cancel_once_it_moves():
        if graph.joints[-1] != pytest.approx(low, abs=0.01):
            raise PushError(ErrorCode.CANCELED, "enough")

    with pytest.raises(PushError, match="enough"):
        executor.clear_view(cancel_once_it_moves)
    graph.assert_cancelled()

    executor._lease_s = 1e-6  # It runs out between any two renewals.
    with pytest.raises(PushError, match="fell silent") as stop:
        executor.clear_view(lambda: None)
    assert stop.value.code is ErrorCode.ARM_FAULT
    assert graph.joints[-1] != pytest.approx(HOME, abs=0.01)

    executor._lease_s = float(DEADLINE_S)
    scene, latch, stood = Scene.load(SCENES / "franka.yaml"), graph.scene_publisher(), graph.joints[-1]

    def add_an_obstacle_once_it_moves():
        if graph.joints[-1] != pytest.approx(stood, abs=0.01):
            latch(scene.replace(obstacles=[Obstacle(disc=0.01, height=0.05, pose=(0.3, -0.2, 0))]))

    assert executor.clear_view(add_an_obstacle_once_it_moves), "the camera may look again"

    unaware = RemoteExecutor(graph.node, 0.3, float(DEADLINE_S), DEADLINE_S, lambda: False)
    graph.until(lambda: unaware._home.server_is_ready() and unaware._action.server_is_ready())
    graph.until(lambda: unaware._heartbeats.live_servers() == 1)
    with pytest.raises(PushError, match="which obstacles it keeps"):
        unaware.clear_view(lambda: None)

    assert executor.clear_view(lambda: None)
    graph.until(lambda: graph.joints[-1] == pytest.approx(HOME, abs=1e-3))


@needs_moveit
def test_moveit_keeps_the_links_clear_and_a_killed_node_moves_no_more(start):
    graph = start(real=True, speed=0.1)
    shape = [(0, 0), (0.06, 0), (0.06, 0.02), (0.02, 0.02), (0.02, 0.06), (0, 0.06)]
    beside_the_wrist = Obstacle(polygon=shape, height=0.45, pose=(-0.12, 0.2, 0))
    refused = graph.result(graph.send(obstacles=[beside_the_wrist]))
    assert refused.unplannable
    assert "MoveIt" in refused.error_msg
    graph.moving()
    graph.arm.kill()
    graph.assert_cancelled(meanwhile=graph.let_a_second_pass)


def test_each_fault_of_the_robot_ends_the_push_with_its_cause_until_the_user_recovers(start):
    from geometry_msgs.msg import WrenchStamped
    from push_msgs.msg import ArmStatus
    from std_msgs.msg import String
    from std_srvs.srv import SetBool, Trigger
    from trajectory_msgs.msg import JointTrajectory

    from push_core.ros.node import LATCHED
    from push_core.ros.services import ask
    from push_tools.ros.arm import clear_fault

    graph = start(real=False, speed=0, driver=True)
    node = graph.node
    here, there = Push((-0.15, 0.0), (-0.14, 0.0)), Push((-0.15, 0.1), (-0.14, 0.1))

    def happen(event, kind=Trigger, **fields):
        ask(node, node.create_client(kind, f"fake/{event}"), kind.Request(**fields), DEADLINE_S)

    modes, forces, commands = [], [], []
    node.create_subscription(String, "robot_mode", lambda message: modes.append(message.data), LATCHED)
    node.create_subscription(WrenchStamped, "contact_force", forces.append, 100)
    node.create_subscription(JointTrajectory, "commanded_trajectory", commands.append, 100)
    assert clear_fault(node) == "There was no fault"
    causes = {"reflex": "cartesian_reflex", "jam": "26 N", "unplug": "connection to the robot is lost"}
    for fault, cause in causes.items():
        happen("stall", SetBool, data=True)
        call = graph.moving(here)
        happen(fault)
        for result in (graph.result(call), graph.result(graph.send(there))):
            assert (result.error_code, cause in result.error_msg) == (ErrorCode.ARM_FAULT, True), result
        if fault == "unplug":
            with pytest.raises(PushError, match="has not reached the robot"):
                clear_fault(node)
            happen("plug_in")
        assert cause in clear_fault(node)
        happen("stall", SetBool, data=False)
        assert graph.result(graph.send(there)).error_msg == ""

    statuses = []
    node.create_subscription(ArmStatus, "arm_status", statuses.append, LATCHED)
    happen("reflex")
    graph.until(lambda: statuses and "cartesian_reflex" in statuses[-1].fault)  # At rest it is a fault too.
    graph.until(lambda: modes[-1:] == ["reflex: cartesian_reflex"])
    assert max(each.wrench.force.x for each in forces) == 26
    assert commands[-1].joint_names[0] == "panda_joint1"
    assert commands[-1].header.stamp.sec


def test_a_wrench_topic_limits_the_force_of_an_arm_with_no_driver_of_ours(start):
    from geometry_msgs.msg import WrenchStamped

    from push_tools.ros.arm import clear_fault

    graph, felt = start(real=False, speed=0.1, wrench="wrist"), WrenchStamped()
    wrenches = graph.node.create_publisher(WrenchStamped, "wrist", 1)
    graph.node.create_timer(0.02, lambda: wrenches.publish(felt))
    call = graph.moving()
    felt.wrench.force.y = -23.0
    assert (graph.result(call).error_code, "23 N" in call.result.error_msg) == (ErrorCode.ARM_FAULT, True)
    graph.assert_cancelled()
    felt.wrench.force.y = 0.0
    assert "23 N" in clear_fault(graph.node)


def test_a_refused_load_ends_the_start_with_the_robots_reason(namespace):
    node = StandIn("push_arm", "franka", {"scene": str(SCENES / "fr3.yaml"), "command": "invalid argument"})
    ended = subprocess.run(node.command(namespace), capture_output=True, text=True, timeout=DEADLINE_S)
    assert ended.returncode == 1
    assert ended.stderr.endswith("could not be set up: the robot refused set_load: invalid argument\n")
