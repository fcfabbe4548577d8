"""Asking the arm's node to park or to clear a fault, and allowing its next push."""

from collections.abc import Callable

from push_msgs.action import Home
from rclpy.node import Node
from std_srvs.srv import Trigger

from push_core import ErrorCode, InputError, PushError
from push_core.ros.actions import defer
from push_core.ros.heartbeat import Heartbeats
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


def can_go_home(node: Node) -> bool:
    """Whether an arm with joints is known by now. The simulator's free tip has no home."""
    return node.count_publishers(node.resolve_topic_name("home/_action/status")) > 0


def clear_fault(node: Node) -> str:
    """What the arm's node says of the fault that it has cleared."""
    response = _trigger(node, "recover", "moveit_arm", "move_tip", _RECOVERY_S)
    if not response.success:
        raise PushError(ErrorCode.ARM_FAULT, response.message)
    return response.message


def confirm_push(node: Node) -> str:
    response = _trigger(node, "confirm", "push_server", "push_to_pose", _ANSWER_S)
    if not response.success:
        raise InputError(f"{response.message}; a confirmation is not kept for a later one")
    return response.message


def confirmer(node: Node) -> Callable[[], object]:
    """Confirms without waiting, from any thread. The goal's own events show what came of it."""
    client = node.create_client(Trigger, "confirm")
    return lambda: defer(node, client.call_async, Trigger.Request())


def _trigger(node: Node, service: str, server: str, action: str, timeout_s: float) -> Trigger.Response:
    """Ask once, since asking again could allow the next push or clear a new fault.

    DDS drops a reply to a client that the server has not yet discovered. The server discovers readers in
    the order of their making, so the request waits for a heartbeat of its `action`, whose reader is younger.
    """
    client, heartbeats = node.create_client(Trigger, service), Heartbeats(node, action)
    if not wait_until(lambda: client.service_is_ready() and heartbeats.live_servers() > 0, _ANSWER_S):
        name = node.resolve_service_name(service)
        raise TimeoutError(f"nothing serves {name}; {remedy_for_silence(_remedy(server))}")
    return ask(node, client, Trigger.Request(), timeout_s)


def _remedy(server: str) -> str:
    return f"start {server}, with the same ROS_DOMAIN_ID"
