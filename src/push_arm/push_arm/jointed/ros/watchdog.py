"""`watchdog`: cancels any goal of the controller that the arm's node is not watching.

A controller's goal outlives its client. Every action cancels and reports its goals in the same way, so this
process needs neither MoveIt nor control_msgs.
"""

import time
from collections.abc import Callable
from functools import partial

from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from pydantic import Field
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_action_status_default
from rclpy.task import Future
from std_msgs.msg import Empty

from push_arm.jointed.ros.parameters import ControllerParameters
from push_core.ros.node import PushNode, run_node
from push_core.waiting import Silence

ARM_HEARTBEAT = "arm_heartbeat"
WATCHDOG_HEARTBEAT = "watchdog_heartbeat"
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
SHORTEST_PERIOD_S = 0.005
"""A robot may report at 500 Hz or more. What comes sooner than this after the last message is skipped."""
_CHECK_S = 0.02
_BEAT_S = 0.1
_RUNNING = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING)


class WatchdogParameters(ControllerParameters):
    timeout_s: float = Field(0.2, ge=0.05, description="How long a goal may run with the arm's node silent.")


class Watchdog(PushNode[WatchdogParameters]):
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__("watchdog", WatchdogParameters)
        action = f"{self.settings.controller}/_action"
        self._running: set[bytes] = set()
        self._overdue = False
        self._silence = Silence(clock)
        self._cancel = self.create_client(CancelGoal, f"{action}/cancel_goal")
        self._beats = self.create_publisher(Empty, WATCHDOG_HEARTBEAT, NEWEST)
        self._checks = self.create_timer(_CHECK_S, self._check, autostart=False)
        self._goals = self.create_subscription(
            GoalStatusArray, f"{action}/status", self._hear_goals, qos_profile_action_status_default
        )
        self.create_subscription(Empty, ARM_HEARTBEAT, self._allow_more_time, NEWEST)
        self._beating = self.create_timer(_BEAT_S, self._beat)

    def wind_down(self) -> bool:
        """Nothing may go on moving unwatched."""
        self._beating.cancel()
        if self._running:
            self._cancel.call_async(CancelGoal.Request())
        return not (self._running and self._cancel.service_is_ready())

    def _beat(self) -> None:
        if self._cancel.service_is_ready() and self.count_publishers(self._goals.topic_name):
            self._beats.publish(Empty())

    def _hear_goals(self, goals: GoalStatusArray) -> None:
        was_running = self._running
        self._running = {
            bytes(each.goal_info.goal_id.uuid) for each in goals.status_list if each.status in _RUNNING
        }
        if not self._running:
            self._checks.cancel()
        elif not was_running:
            self._allow_more_time()
            self._checks.reset()

    def _allow_more_time(self, _: Empty | None = None) -> None:
        self._silence.hear()
        self._overdue = False

    def _check(self) -> None:
        """It takes two checks in a row: after a stall of this process, a heartbeat may wait unread."""
        if self._overdue and self._cancel.service_is_ready():
            # With no id and no stamp, it cancels every goal.
            self._cancel.call_async(CancelGoal.Request()).add_done_callback(
                partial(self._forget, self._running)
            )
            self.get_logger().error(f"no {ARM_HEARTBEAT} for {self.settings.timeout_s:g} s; stopping the arm")
            self._allow_more_time()
        self._overdue = self._silence.age_s > self.settings.timeout_s

    def _forget(self, goals: set[bytes], answer: Future) -> None:
        """A controller that has been started again knows nothing of the goal that it had before."""
        if (response := answer.result()) and not response.goals_canceling and goals == self._running:
            self._hear_goals(GoalStatusArray())


def main() -> None:
    run_node(Watchdog)
