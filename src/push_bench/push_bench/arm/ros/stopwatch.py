"""Timing the stops of a Franka in a running graph."""

from collections.abc import Callable

from action_msgs.msg import GoalStatus, GoalStatusArray
from push_msgs.action import PushToPose
from push_msgs.msg import ArmStatus
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from sensor_msgs.msg import JointState

from push_arm.jointed.ros.parameters import RobotParameters
from push_core import Estimate, Pose2D
from push_core.ros.actions import Call
from push_core.ros.conversions import stamped_message, time_from
from push_core.ros.node import LATCHED, now_s
from push_core.waiting import Interrupt, wait_until

_TARGET = Pose2D(0.2, 0.0, 1.0)
_DEADLINE_S = 120.0
_UNDER_WAY_S = 0.05
_RESTED_S = 0.3
_STOPPING = (GoalStatus.STATUS_CANCELING, GoalStatus.STATUS_CANCELED)


class Stopwatch:
    def __init__(self, node: Node, interrupt: Interrupt) -> None:
        robot = RobotParameters.model_validate({})
        self._node = node
        self._interrupt = interrupt
        self._client = ActionClient(node, PushToPose, "push_to_pose")
        self._angles: list[float] = []
        self._measured_s = self._moved_s = 0.0
        self._fresh_arms = self._known_arms = 0
        self._running: tuple[bytes, float] | None = None
        self._cancelled_s: dict[bytes, float] = {}
        node.create_subscription(JointState, robot.joint_states, self._hear_joints, 100)
        node.create_subscription(ArmStatus, "arm_status", self._hear_arm, LATCHED)
        goals = f"{robot.controller}/_action/status"
        node.create_subscription(GoalStatusArray, goals, self._hear_goals, qos_profile_action_status_default)

    def await_new_arm(self) -> None:
        """Wait until an arm's node has started, and the graph has forgotten any that was killed."""
        self._until("the arm's node has started", lambda: self._fresh_arms > self._known_arms)
        self._until("the last one is forgotten", lambda: self._node.count_publishers("arm_status") == 1)

    def time_stop(self, cause: Callable[[], None] | None) -> tuple[float, float]:
        """Seconds from a cause, by default a cancel, to the controller's report and to the last movement.

        The cause comes early in a trajectory. One that still ends by itself has no report, and times out.
        """
        goal = PushToPose.Goal(target=stamped_message(Estimate(_TARGET)))
        self._until("push_server has started", self._client.server_is_ready)
        call = Call(self._node, self._client, goal)
        self._until("the arm moves", lambda: call.ended.is_set() or self._is_under_way())
        if call.ended.is_set() or not (running := self._running):
            raise ChildProcessError(f"the arm did not get under way: {call.result}")
        caused_s = now_s(self._node)
        (cause or call.cancel)()
        self._until("the controller reports a cancel", lambda: running[0] in self._cancelled_s)
        self._until("the arm rests", lambda: self._measured_s > self._moved_s + _RESTED_S)
        self._until("the goal ends", call.ended.is_set)
        self._known_arms = self._fresh_arms
        return self._cancelled_s[running[0]] - caused_s, self._moved_s - caused_s

    def _is_under_way(self) -> bool:
        running = self._running
        return running is not None and self._moved_s > running[1] + _UNDER_WAY_S

    def _until(self, what: str, condition: Callable[[], bool]) -> None:
        if not wait_until(condition, _DEADLINE_S, self._interrupt):
            raise TimeoutError(f"waited in vain for {_DEADLINE_S:g} s until {what}")

    def _hear_arm(self, status: ArmStatus) -> None:
        self._fresh_arms += not status.planning_time

    def _hear_joints(self, state: JointState) -> None:
        self._measured_s = time_from(state.header.stamp)
        if list(state.position) != self._angles:
            self._angles, self._moved_s = list(state.position), self._measured_s

    def _hear_goals(self, goals: GoalStatusArray) -> None:
        running = None
        for goal in goals.status_list:
            key = bytes(goal.goal_info.goal_id.uuid)
            if goal.status in _STOPPING:
                self._cancelled_s.setdefault(key, now_s(self._node))
            elif goal.status == GoalStatus.STATUS_EXECUTING:
                running = key, time_from(goal.goal_info.stamp)
        self._running = running
