"""A joint trajectory controller, its joint states and the watchdog, as one `Controller`."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty
from trajectory_msgs.msg import JointTrajectory

from push_arm.jointed.ros.conversions import angles_from, trajectory_message
from push_arm.jointed.ros.watchdog import ARM_HEARTBEAT, NEWEST, SHORTEST_PERIOD_S, WATCHDOG_HEARTBEAT
from push_arm.jointed.stalls import OwnStalls
from push_arm.jointed.trajectory import Trajectory
from push_arm.topics import COMMANDED_TRAJECTORY, TARE_FORCE
from push_core.pose import Array
from push_core.ros.actions import Call
from push_core.waiting import Silence, remedy_for_silence


class RemoteMotion:
    """`send` sends the goal, given what is to hear its feedback."""

    def __init__(self, send: Callable[[Callable[[Any], None]], Call], names: Sequence[str]) -> None:
        self._names = names
        self._cancelled = False
        self._feedback: Any = None
        self._sent_s = time.monotonic()
        self._call = send(self._keep_feedback)

    def wait(self, timeout_s: float) -> bool:
        return self._call.ended.wait(timeout_s)

    def elapsed_s(self) -> float:
        return time.monotonic() - self._sent_s

    def tracking(self) -> Array | None:
        if (feedback := self._feedback) is None:
            return None
        order = [feedback.joint_names.index(name) for name in self._names]
        return np.array([feedback.desired.positions, feedback.actual.positions])[:, order]

    def cancel(self) -> None:
        self._cancelled = True
        self._call.cancel()

    def failure(self) -> str | None:
        """The code alone does not tell, since a cancelled goal has the same as one that succeeded."""
        result = self._call.result
        if result and result.error_code:
            return f"the controller aborted with code {result.error_code}: {result.error_string}"
        if self._call.succeeded or self._cancelled:
            return None
        if result is None:
            return "the controller rejected the trajectory; is it active?"
        return "the watchdog or another client stopped the controller"

    def _keep_feedback(self, feedback: Any) -> None:
        self._feedback = feedback


class RemoteController:
    """`client` is of `FollowJointTrajectory`, and `goal` its `Goal`. `stalls` limits each silence.

    `objection` gives the robot's own reason not to move, if it has one.
    """

    def __init__(
        self,
        node: Node,
        client: ActionClient,
        goal: Any,
        names: Sequence[str],
        topic: str,
        stalls: OwnStalls,
        objection: Callable[[], str] = str,
    ) -> None:
        self._objection = objection
        self._node = node
        self._client = client
        self._goal = goal
        self._names = names
        self._stalls = stalls
        self._angles = np.full(len(names), math.nan)
        self._stamp = None
        self._measured = threading.Condition()
        self._joint_silence, self._watchdog_silence = Silence(), Silence()
        self._beats = node.create_publisher(Empty, ARM_HEARTBEAT, NEWEST)
        self._tares = node.create_publisher(Empty, TARE_FORCE, 1)
        self._commands = node.create_publisher(JointTrajectory, COMMANDED_TRAJECTORY, 10)
        self._states = node.create_subscription(JointState, topic, self._keep_joints, NEWEST)
        node.create_subscription(Empty, WATCHDOG_HEARTBEAT, self._watchdog_silence.hear, NEWEST)

    def problem(self) -> str | None:
        if objection := self._objection():
            return objection
        if self._joint_silence.age_s > self._stalls.limit_s:
            complaint = f"no angles of {self._names[0]} and the rest come on {self._states.topic_name}"
            return self._stalls.blame(self._joint_silence, complaint)
        if not self._client.server_is_ready():
            return "nothing serves the action that the parameter `controller` names"
        if self._watchdog_silence.age_s > self._stalls.limit_s:
            remedy = remedy_for_silence("see that it runs and finds the controller")
            return self._stalls.blame(self._watchdog_silence, f"the watchdog is silent; {remedy}")
        return None

    def joints(self) -> Array:
        return self._angles

    def await_joints(self) -> bool:
        with self._measured:
            return self._measured.wait(self._stalls.limit_s)

    def send(self, trajectory: Trajectory) -> RemoteMotion:
        message = trajectory_message(self._names, trajectory)
        record = JointTrajectory(joint_names=message.joint_names, points=message.points)
        record.header.stamp = self._node.get_clock().now().to_msg()
        send = partial(Call, self._node, self._client, self._goal(trajectory=message))
        motion = RemoteMotion(send, self._names)
        self._commands.publish(record)
        return motion

    def tare(self) -> None:
        self._tares.publish(Empty())

    def keep_alive(self) -> None:
        self._beats.publish(Empty())

    def _keep_joints(self, message: JointState) -> None:
        """An old state that is sent again says nothing new of the arm."""
        if self._joint_silence.age_s < SHORTEST_PERIOD_S:
            return
        if message.header.stamp != self._stamp and (angles := angles_from(message, self._names)) is not None:
            with self._measured:
                self._angles, self._stamp = angles, message.header.stamp
                self._joint_silence.hear()
                self._measured.notify_all()
