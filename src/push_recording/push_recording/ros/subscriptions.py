"""Feeding a bag from a running graph."""

import importlib
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from push_core.ros.node import now_s, offered_reliability
from push_recording.bags.messages import EVENTS, FRAMES, LATCHED, TOPICS
from push_recording.bags.writer import BagWriter

_DISCOVERY_S = 0.2
_QUEUE, _FRAME_QUEUE = 1000, 30


def message_class(msgtype: str) -> Any:
    package, _, name = msgtype.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def qos_of(name: str, reliability: ReliabilityPolicy = ReliabilityPolicy.RELIABLE) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if name in LATCHED else DurabilityPolicy.VOLATILE
    depth = _FRAME_QUEUE if name == FRAMES else _QUEUE
    return QoSProfile(depth=depth, reliability=reliability, durability=durability)


class Subscriptions:
    """Subscribes to each of `TOPICS` once it has a publisher, as reliably as that publisher allows."""

    def __init__(self, node: Node, bag: BagWriter) -> None:
        self._node = node
        self._bag = bag
        self._awaited = set(TOPICS)
        self._events = self._subscribe(EVENTS, ReliabilityPolicy.RELIABLE)
        node.create_timer(_DISCOVERY_S, self._discover)

    def write(self, name: str, data: bytes) -> None:
        self._bag.write(name, now_s(self._node), data)

    def _hear(self, name: str, data: bytes) -> None:
        try:
            self.write(name, data)
        except OSError as error:  # The node must live to cancel or report.
            self._node.get_logger().error(str(error), throttle_duration_sec=60)

    def hears_events(self) -> bool:
        return bool(self._events.get_publisher_count())

    def _discover(self) -> None:
        for name in sorted(self._awaited):
            if reliability := offered_reliability(self._node, name):
                self._subscribe(name, reliability)

    def _subscribe(self, name: str, reliability: ReliabilityPolicy) -> Any:
        self._awaited.remove(name)
        return self._node.create_subscription(
            message_class(TOPICS[name]), name, partial(self._hear, name), qos_of(name, reliability), raw=True
        )
