"""Asking the arm's node to park, and to clear a fault."""

from collections.abc import Callable
from contextlib import suppress

from push_msgs.action import Home
from rclpy.action import ActionClient
from rclpy.node import Node
from std_srvs.srv import Trigger

from push_core import ErrorCode, PushError
from push_core.ros.actions import Call
from push_core.waiting import wait_until

_ANSWER_S = 20.0
_PARKING_S = 120.0


def go_home(node: Node) -> None:
    """Return once the arm is parked, or raise. Ctrl-C stops the arm."""
    client = ActionClient(node, Home, "home")
    name = _await_server(node, "home", client.server_is_ready)
    call = Call(node, client, Home.Goal())
    with suppress(KeyboardInterrupt):
        wait_until(lambda: call.ended.is_set() or not client.server_is_ready(), _PARKING_S)
    call.cancel()
    if not call.ended.wait(_ANSWER_S):
        raise TimeoutError(f"{name} has given no result; check that the arm has stopped")
    if call.result and call.result.error_code:
        raise PushError(ErrorCode(call.result.error_code), call.result.error_msg)
    if not call.succeeded:
        raise PushError(ErrorCode.CANCELED, "the arm has not gone home")


def clear_fault(node: Node) -> str:
    """What the arm's node says of the fault that it has cleared."""
    client = node.create_client(Trigger, "recover")
    name = _await_server(node, "recover", client.service_is_ready)
    answer = client.call_async(Trigger.Request())
    if not wait_until(answer.done, _ANSWER_S) or (response := answer.result()) is None:
        raise TimeoutError(f"{name} has not answered within {_ANSWER_S:g} s")
    if not response.success:
        raise PushError(ErrorCode.ARM_FAULT, response.message)
    return response.message


def _await_server(node: Node, name: str, is_ready: Callable[[], bool]) -> str:
    name = node.resolve_topic_name(name)
    if not wait_until(is_ready, _ANSWER_S):
        raise TimeoutError(f"nothing serves {name}; it needs moveit_arm, with the same ROS_DOMAIN_ID")
    return name
