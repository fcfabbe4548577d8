"""How a command follows a goal of any action to its end."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node

from push_core.ros.actions import Call
from push_core.ros.heartbeat import Heartbeats
from push_core.waiting import Deadline, Interrupt, remedy_for_silence, wait_until

_SILENCE_S = 10.0
_POLL_S = 0.1
_CANCEL_FLUSH_S = 0.3  # For a server that is frozen to find the cancel when it wakes.


class ActionLink:
    """A client of one action. `remedy` says how to start its server, and `interrupt` can end any wait."""

    def __init__(
        self, node: Node, action: Any, name: str, remedy: str, interrupt: Interrupt = lambda: None
    ) -> None:
        self.client = ActionClient(node, action, name)
        self.was_interrupted = False
        self._node = node
        self._name = node.resolve_topic_name(name)
        self._remedy = remedy
        self._interrupt = interrupt
        self._heartbeats = Heartbeats(node, name)

    def run(self, goal: Any, wait_s: float, on_feedback: Callable[[Any], None] = lambda _: None) -> Call:
        """The call, once it has ended. Ctrl-C cancels the goal, and the result still comes.

        `wait_s` is for the server to appear. The goal has no time limit, as the server bounds each step.
        """
        self._await_one_server(wait_s)
        call = Call(self._node, self.client, goal, on_feedback)
        try:
            self._follow(call)
        except KeyboardInterrupt:
            self.was_interrupted = True
            call.cancel()
            if not call.ended.wait(_SILENCE_S):
                raise TimeoutError(
                    f"{self._name} has not confirmed the cancel; the arm may be moving"
                ) from None
        finally:
            call.cancel()
            call.ended.wait(_CANCEL_FLUSH_S)
        if call.result is None and call.accepted:
            raise ConnectionError(f"the server of {self._name} has lost the goal; was it restarted?")
        return call

    def _await_one_server(self, wait_s: float) -> None:
        is_listed, servers = self.client.server_is_ready, self._heartbeats.live_servers
        if wait_until(lambda: is_listed() and servers() == 1, wait_s, self._interrupt):
            return
        if servers() > 1:
            raise ConnectionError(f"several nodes serve {self._name}; give each graph a namespace")
        if is_listed():
            remedy = remedy_for_silence("see whether it is frozen or was killed")
            raise TimeoutError(f"the server of {self._name} is listed, but silent; {remedy}")
        raise TimeoutError(f"nothing serves {self._name}; {remedy_for_silence(self._remedy)}")

    def _follow(self, call: Call) -> None:
        silence = Deadline(_SILENCE_S)
        while not call.ended.wait(_POLL_S):
            self._interrupt()
            if self.client.server_is_ready() and self._heartbeats.is_served(call.goal_id):
                silence.restart()
            elif silence.has_passed():
                raise TimeoutError(
                    f"{self._name} has been silent for {_SILENCE_S:g} s, and the goal has no result. Check "
                    f"that the arm has stopped; {remedy_for_silence('start the server again')}"
                )
