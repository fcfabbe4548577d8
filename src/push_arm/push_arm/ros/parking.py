"""Asking the arm's node to take the arm out of the camera's view."""

from typing import Any

from push_msgs.action import Home
from rclpy.action import ActionClient

from push_core import ErrorCode, PushError
from push_core.ros.actions import Call
from push_core.ros.node import PushNode
from push_core.waiting import Interrupt, wait_until


class RemoteParking:
    """Another thread must spin the node. `answer_s` bounds a stop, and `motion_s` the whole way."""

    def __init__(self, node: PushNode[Any], answer_s: float, motion_s: float) -> None:
        self._node, self._answer_s, self._motion_s = node, answer_s, motion_s
        self._action = ActionClient(node, Home, "home")

    def park(self, interrupt: Interrupt) -> bool:
        """False if no arm serves `home`, or it has no way there. It is stopped before any error."""
        if not self._action.server_is_ready():
            return False
        interrupt()
        call = Call(self._node, self._action, Home.Goal())
        try:
            if not wait_until(call.ended.is_set, self._motion_s, interrupt):
                raise PushError(ErrorCode.ARM_FAULT, f"the arm has not parked within {self._motion_s:g} s")
        finally:
            call.cancel()
            if not wait_until(call.ended.is_set, self._answer_s) or (call.accepted and call.result is None):
                raise PushError(
                    ErrorCode.ARM_FAULT, "the arm has not confirmed a stop on its way home; check it"
                )
        if call.result and call.result.error_code == ErrorCode.ARM_FAULT:
            raise PushError(ErrorCode.ARM_FAULT, call.result.error_msg)
        return bool(call.result and call.result.error_code != ErrorCode.UNREACHABLE)
