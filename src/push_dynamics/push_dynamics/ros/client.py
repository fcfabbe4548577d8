"""The services of `dynamics_server` as a `Dynamics`."""

import threading
from typing import Any

from push_msgs.srv import DescribeModel, Rollout
from pydantic import ValidationError
from rclpy.client import Client
from rclpy.node import Node

from push_core import ErrorCode, PushError
from push_core.waiting import POLL_S, Deadline, Interrupt, remedy_for_silence, wait_until
from push_dynamics.interface import ModelInfo, Prediction, Query
from push_dynamics.ros.conversions import prediction_from, query_message

_ASK_AGAIN_S = 5.0
_MATCHING_S = 0.5  # A server that has just appeared may not yet hear this client.


class DynamicsClients:
    """A node's connection to the services. Another thread must spin the node."""

    def __init__(self, node: Node, timeout_s: float) -> None:
        self.node = node
        self.describe = node.create_client(DescribeModel, "describe_model")
        self.rollout = node.create_client(Rollout, "rollout")
        self.timeout_s = timeout_s


class RemoteDynamics:
    """One served model. `info` is what it last said of itself."""

    def __init__(self, clients: DynamicsClients, model: str, interrupt: Interrupt = lambda: None) -> None:
        self.info: ModelInfo | None = None
        self._clients = clients
        self._model = model
        self._interrupt = interrupt

    def describe(self) -> ModelInfo:
        response = self._call(self._clients.describe, DescribeModel.Request(model=self._model))
        try:
            self.info = ModelInfo.model_validate_json(response.info)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, ("info", *problem["loc"])))
            raise _unavailable(f"describe_model gave a malformed reply: {where}: {problem['msg']}") from None
        return self.info

    def rollout(self, query: Query) -> Prediction:
        response = self._call(self._clients.rollout, query_message(self._model, query))
        try:
            return prediction_from(response, query)
        except ValueError as error:
            raise _unavailable(f"rollout gave a malformed reply: {error}") from None

    def _call(self, client: Client, request: Any) -> Any:
        timeout_s = self._clients.timeout_s
        if not wait_until(client.service_is_ready, timeout_s, self._interrupt):
            raise _unavailable(
                f"nothing serves {client.srv_name}; {remedy_for_silence('start dynamics_server')}"
            )
        response = self._answer(client, request)
        if response.error_msg:
            raise _unavailable(response.error_msg)
        return response

    def _answer(self, client: Client, request: Any) -> Any:
        """Asks again when another server appears, or after a while: a new one may drop its first reply."""
        node, timeout_s = self._clients.node, self._clients.timeout_s
        name, answered, futures = node.resolve_service_name(client.srv_name), threading.Event(), list[Any]()

        def ask() -> None:
            futures.append(client.call_async(request))
            futures[-1].add_done_callback(lambda _: answered.set())

        deadline, servers = Deadline(timeout_s), node.count_services(name)
        again: Deadline | None = Deadline(min(timeout_s / 2, _ASK_AGAIN_S))
        try:
            ask()
            while not answered.wait(POLL_S):
                self._interrupt()
                if deadline.has_passed():
                    raise _unavailable(f"{client.srv_name} has not answered within {timeout_s:g} s")
                before, servers = servers, node.count_services(name)
                if servers > before:
                    again = Deadline(_MATCHING_S)
                elif again and again.has_passed():
                    again = None
                    ask()
        finally:
            for future in futures:
                client.remove_pending_request(future)
        return next(future.result() for future in futures if future.done())


def _unavailable(message: str) -> PushError:
    return PushError(ErrorCode.DYNAMICS_UNAVAILABLE, message)
