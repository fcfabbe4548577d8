"""Asking the arm's node to park or to clear a fault, and allowing its next push."""

from collections.abc import Callable

from push_msgs.action import Home
from rclpy.node import Node
from std_srvs.srv import Trigger

from push_core import ErrorCode, InputError, PushError
from push_core.ros.actions import defer
from push_core.ros.services import ask
from push_core.waiting import remedy_for_silence, wait_until
from push_tools.ros.action_link import ActionLink

_ANSWER_S = 20.0
_RECOVERY_S = 180.0  # The driver may have to start again.


def go_home(node: Node) -> None:
    """Return once the arm is parked, or raise. Ctrl-C stops the arm."""
    call = ActionLink(node, Home, "home", _remedy("moveit_arm")).run(Home.Goal(), _ANSWER_S)
    if call.result and call.result.error_code:
        raise PushError(ErrorCode(call.result.error_code), call.result.error_msg)
    if not call.succeeded:
        raise PushError(ErrorCode.CANCELED, "the arm has not gone home")


def clear_fault(node: Node) -> str:
    """What the arm's node says of the fault that it has cleared."""
    response = _trigger(node, "recover", "moveit_arm", _RECOVERY_S)
    if not response.success:
        raise PushError(ErrorCode.ARM_FAULT, response.message)
    return response.message


def confirm_push(node: Node) -> str:
    response = _trigger(node, "confirm", "push_server", _ANSWER_S)
    if not response.success:
        raise InputError(f"{response.message}; a confirmation is not kept for a later one")
    return response.message


def confirmer(node: Node) -> Callable[[], None]:
    """Confirms without waiting, from any thread. The goal's own events show what came of it."""
    client = node.create_client(Trigger, "confirm")
    return lambda: defer(node, client.call_async, Trigger.Request())


def _trigger(node: Node, service: str, server: str, timeout_s: float) -> Trigger.Response:
    client = node.create_client(Trigger, service)
    if not wait_until(client.service_is_ready, _ANSWER_S):
        name = node.resolve_service_name(service)
        raise TimeoutError(f"nothing serves {name}; {remedy_for_silence(_remedy(server))}")
    return ask(node, client, Trigger.Request(), timeout_s)


def _remedy(server: str) -> str:
    return f"start {server}, with the same ROS_DOMAIN_ID"
