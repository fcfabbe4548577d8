"""`execute_push` as an `Executor`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from push_msgs.action import ExecutePush
from rclpy.action import ActionClient

from push_arm import Execution, Unplannable
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError
from push_core.ros import conversions
from push_core.ros.actions import Call
from push_core.ros.node import PushNode
from push_core.waiting import POLL_S, Interrupt, wait_until

ACTION = "execute_push"


def _fault(message: str) -> PushError:
    return PushError(ErrorCode.ARM_FAULT, message)


@dataclass(frozen=True)
class RemoteExecutor:
    """Whatever `interrupt` raises during a push is raised again once the arm has confirmed its stop.

    `answer_s` bounds each silence of the arm's node, and `push_s` the whole push.
    """

    node: PushNode[Any]
    client: ActionClient
    interrupt: Interrupt
    answer_s: float
    push_s: float

    def execute(self, push: Push, object_pose: Pose2D, obstacles: Sequence[Obstacle]) -> Execution:
        self._await_one_server()
        goal = ExecutePush.Goal(
            push=conversions.push_message(push),
            object_pose=conversions.planar_message(object_pose),
            obstacles=[conversions.obstacle_message(obstacle) for obstacle in obstacles],
            start_by=conversions.time_message(self.node.now_s() + self.answer_s),
        )
        call = Call(self.node, self.client, goal)
        try:
            self._follow(call)
        except Exception as error:
            call.cancel()
            if not call.ended.wait(self.answer_s):
                reason = error.message if isinstance(error, PushError) else repr(error)
                raise _fault(f"{reason}, and the arm has not confirmed a stop; check it") from None
            if call.result and call.result.error_code == ErrorCode.ARM_FAULT:
                raise _fault(call.result.error_msg) from None
            raise
        return self._outcome(call)

    def _await_one_server(self) -> None:
        name = self.node.resolve_topic_name(ACTION)
        if not wait_until(self.client.server_is_ready, self.answer_s, self.interrupt):
            raise _fault(f"nothing serves {name}; start sim_bridge or the arm's node")
        if self.node.count_publishers(f"{name}/_action/status") > 1:
            raise _fault(f"several nodes serve {name}, and all would move; give each graph a namespace")

    def _follow(self, call: Call) -> None:
        deadline_s = time.monotonic() + self.push_s
        while not call.ended.wait(POLL_S):
            self.interrupt()
            if call.silence_s > self.answer_s:
                raise _fault(f"the arm's node has been silent for {self.answer_s:g} s")
            if time.monotonic() > deadline_s:
                raise _fault(f"the push has not ended within {self.push_s:g} s")

    @staticmethod
    def _outcome(call: Call) -> Execution:
        result = call.result
        if result is None:
            raise _fault("the arm's node rejected the push")
        if result.unplannable:
            raise Unplannable(result.error_msg)
        if not call.succeeded or result.error_code != ErrorCode.NONE:
            raise _fault(result.error_msg or "the arm's node gave up the push without a reason")
        return Execution(
            conversions.push_from(result.measured), conversions.time_from(result.ended), result.travel
        )
