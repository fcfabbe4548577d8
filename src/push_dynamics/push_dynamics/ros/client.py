"""The services of `dynamics_server` as a `Dynamics`."""

import threading
import time
from typing import Any

from push_msgs.srv import DescribeModel, Rollout
from rclpy.client import Client
from rclpy.node import Node

from push_core import ErrorCode, PushError
from push_core.waiting import POLL_S, Interrupt, wait_until
from push_dynamics.interface import ModelInfo, Prediction, Query
from push_dynamics.ros.conversions import prediction_from, query_message


class DynamicsClients:
    """A node's connection to the services. Another thread must spin the node."""

    def __init__(self, node: Node, timeout_s: float) -> None:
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
        self.info = ModelInfo.model_validate_json(response.info)
        return self.info

    def rollout(self, query: Query) -> Prediction:
        return prediction_from(self._call(self._clients.rollout, query_message(self._model, query)), query)

    def _call(self, client: Client, request: Any) -> Any:
        timeout_s = self._clients.timeout_s
        if not wait_until(client.service_is_ready, timeout_s, self._interrupt):
            raise _unavailable(f"nothing serves {client.srv_name}; start dynamics_server")
        deadline_s, answered = time.monotonic() + timeout_s, threading.Event()
        future = client.call_async(request)
        future.add_done_callback(lambda _: answered.set())
        try:
            while not answered.wait(POLL_S):
                self._interrupt()
                if time.monotonic() > deadline_s:
                    raise _unavailable(f"{client.srv_name} has not answered within {timeout_s:g} s")
        finally:
            client.remove_pending_request(future)
        response: Any = future.result()
        if response.error_msg:
            raise _unavailable(response.error_msg)
        return response


def _unavailable(message: str) -> PushError:
    return PushError(ErrorCode.DYNAMICS_UNAVAILABLE, message)
