"""The client of the controller, against a server that misbehaves. Any action will do for that."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from push_arm.jointed.stalls import OwnStalls
from push_arm.jointed.trajectory import Trajectory
from push_core.waiting import wait_until

DEADLINE_S = 60
STILL = Trajectory(np.array([0.0, 1.0]), np.zeros((2, 1)))


@pytest.fixture
def link(namespace):
    """`controller` talks to a server whose goals run until cancelled. Its `judge` decides on each goal."""
    import rclpy
    from push_msgs.action import Home
    from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
    from rclpy.callback_groups import ReentrantCallbackGroup
    from rclpy.executors import MultiThreadedExecutor, SingleThreadedExecutor
    from sensor_msgs.msg import JointState

    from push_arm.jointed.ros.controller import RemoteController

    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    ours, theirs = (
        rclpy.create_node(name, namespace=namespace, context=context) for name in ("arm", "robot")
    )
    link = SimpleNamespace(judge=lambda: True, cancelled=threading.Event(), running=threading.Event())

    def execute(handle):
        link.running.set()
        wait_until(lambda: handle.is_cancel_requested, DEADLINE_S)
        link.cancelled.set()
        handle.canceled()
        return Home.Result()

    def state(stamp, **angles):
        message = JointState(name=list(angles), position=list(angles.values()))
        message.header.stamp.nanosec = stamp
        states.publish(message)

    ActionServer(
        theirs,
        Home,
        "follow",
        execute,
        goal_callback=lambda _: GoalResponse.ACCEPT if link.judge() else GoalResponse.REJECT,
        cancel_callback=lambda _: CancelResponse.ACCEPT,
        callback_group=ReentrantCallbackGroup(),
    )
    states, client = theirs.create_publisher(JointState, "joints", 10), ActionClient(ours, Home, "follow")
    link.state = state
    link.controller = RemoteController(
        ours, client, lambda trajectory: Home.Goal(), ["a"], "joints", OwnStalls(DEADLINE_S)
    )
    closing, threads = threading.Event(), []

    def spin(executor, node):
        executor.add_node(node)
        while not closing.is_set():
            executor.spin_once(0.05)
        executor.shutdown()

    for pair in [
        (SingleThreadedExecutor(context=context), ours),
        (MultiThreadedExecutor(2, context=context), theirs),
    ]:
        threads.append(threading.Thread(target=spin, args=pair))
        threads[-1].start()
    assert wait_until(
        lambda: client.server_is_ready() and ours.executor and states.get_subscription_count(), DEADLINE_S
    )
    yield link
    closing.set()
    for thread in threads:
        thread.join()
    context.shutdown()


def test_a_cancel_before_the_goal_is_accepted_still_reaches_the_controller(link):
    asked, decided = threading.Event(), threading.Event()
    link.judge = lambda: asked.set() or decided.wait(DEADLINE_S)
    motion = link.controller.send(STILL)
    assert asked.wait(DEADLINE_S)
    motion.cancel()
    decided.set()
    assert link.cancelled.wait(DEADLINE_S)
    assert motion.wait(DEADLINE_S)
    assert motion.failure() is None


def test_a_rejected_goal_ends_as_a_failure(link):
    link.judge = lambda: False
    motion = link.controller.send(STILL)
    assert motion.wait(DEADLINE_S)
    assert "rejected" in motion.failure()


def test_a_flood_of_joint_states_does_not_hold_up_a_cancel(link):
    motion = link.controller.send(STILL)
    assert link.running.wait(DEADLINE_S)
    for stamp in range(1, 1000 * DEADLINE_S):
        link.state(stamp, a=float(stamp))
        if stamp == 200:
            motion.cancel()
        if motion.wait(0.001):
            break
    assert link.cancelled.is_set()
    assert motion.wait(0)


def test_only_new_angles_of_the_arm_count_and_nothing_moves_without_the_watchdog(link):
    controller = link.controller
    assert "no angles" in controller.problem()
    assert wait_until(lambda: link.state(1, a=0.5) or controller.joints()[0] == 0.5, DEADLINE_S)
    for _ in range(5):
        for stamp, angles in [(1, {"a": 0.7}), (2, {"finger": 0.0}), (3, {"a": np.nan})]:
            link.state(stamp, **angles)
            assert not wait_until(lambda: controller.joints()[0] != 0.5, 0.01)
    assert "watchdog" in controller.problem()


@pytest.mark.parametrize(
    ("code", "failure"), [(-1, "aborted with code -1: reflex"), (0, "the watchdog or another")]
)
def test_a_goal_that_did_not_succeed_is_a_failure_whatever_its_code(namespace, code, failure):
    from push_arm.jointed.ros.controller import RemoteMotion

    call = SimpleNamespace(succeeded=False, result=SimpleNamespace(error_code=code, error_string="reflex"))
    assert failure in RemoteMotion(lambda _: call, []).failure()
