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

    def park(self, interrupt: Interrupt) -> None:
        """Does nothing where no arm serves `home`. Whatever is raised, the arm has been stopped first."""
        if not self._action.server_is_ready():
            return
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
        if call.result and call.result.error_code in (ErrorCode.ARM_FAULT, ErrorCode.UNREACHABLE):
            raise PushError(ErrorCode(call.result.error_code), call.result.error_msg)
