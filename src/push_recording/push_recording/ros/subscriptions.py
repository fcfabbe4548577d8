"""Feeding a bag from a running graph."""

import importlib
import time
from collections.abc import Collection, Iterator
from importlib.util import find_spec
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription

from push_core.ros.node import now_s, offered_qos
from push_recording.bags.gaps import GapDetector
from push_recording.bags.messages import (
    EVENTS,
    FRAMES,
    GAPS,
    LATCHED,
    TOPICS,
    TRANSFORMS,
    build,
    decode,
    encode,
    type_of,
)
from push_recording.bags.writer import BagWriter

_DISCOVERY_S = 0.2
_BATCH_S = 0.05
_QUEUE, _FRAME_QUEUE = 1000, 30


def message_class(msgtype: str) -> Any:
    package, _, name = msgtype.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def qos_of(name: str) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if name in LATCHED else DurabilityPolicy.VOLATILE
    depth = _FRAME_QUEUE if name == FRAMES else _QUEUE
    return QoSProfile(depth=depth, durability=durability)


class _Polled(CallbackGroup):
    """Keeps subscriptions out of the executor, whose every wake costs more than many messages do."""

    def can_execute(self, entity: Any) -> bool:
        return False


class Subscriptions:
    """Subscribes to each of `TOPICS` and `more` once it has a publisher, with that one's quality of service.

    Messages are collected from the middleware's queues in batches. `gaps` describes what was missed,
    which the bag is told too.
    """

    def __init__(self, node: Node, bag: BagWriter, more: Collection[str] = ()) -> None:
        self.gaps: list[str] = []
        self._node = node
        self._bag = bag
        self._group = _Polled()
        self._subscriptions: dict[str, Subscription] = {}
        # The wheels of ROS have no tf2_msgs.
        self._awaited = {name for name, kind in TOPICS.items() if find_spec(kind.split("/")[0])} - {GAPS}
        self._awaited |= set(more)
        self._subscribe(EVENTS, qos_of(EVENTS))
        self._collected_s = now_s(node)
        decode(TOPICS[EVENTS], b"")  # The first is so slow that it could count as a gap.
        self._detector = GapDetector(self._note_gap)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(_DISCOVERY_S, self._discover, clock=steady)
        node.create_timer(_BATCH_S, self._collect, clock=steady)

    def write(self, name: str, data: bytes) -> None:
        self._bag.write(name, now_s(self._node), data)

    def hears_events(self) -> bool:
        return bool(self._subscriptions[EVENTS].get_publisher_count())

    def _note_gap(self, description: str) -> None:
        self.gaps.append(description)
        self._node.get_logger().error(f"the recording has a gap: {description}")
        self._store(GAPS, now_s(self._node), encode(build(TOPICS[GAPS], data=description)))

    def _store(self, name: str, time_s: float, data: bytes) -> None:
        try:
            self._bag.write(name, time_s, data)
        except OSError as error:  # The node must live to cancel or report.
            self._node.get_logger().error(str(error), throttle_duration_sec=60)

    def _collect(self) -> None:
        self._detector.note_running()
        batch = [each for name in self._subscriptions for each in self._take(name)]
        before_s, self._collected_s, wall_ns = self._collected_s, now_s(self._node), time.time_ns()
        for received_ns, name, data in sorted(batch, key=lambda each: each[0]):
            age_s = min((wall_ns - received_ns) * 1e-9, self._collected_s - before_s)  # Clocks may be set.
            self._store(name, self._collected_s - max(age_s, 0.0), data)
            self._detector.note_running()

    def _take(self, name: str) -> Iterator[tuple[int, str, bytes]]:
        """The queued messages of a topic, each with the wall clock's nanoseconds at its arrival."""
        subscription = self._subscriptions[name]
        while taken := subscription.handle.take_message(subscription.msg_type, True):
            data, info = taken
            if not data:  # It would come again and again; see push_core.ros.images.
                self._node.destroy_subscription(subscription)
                self._subscribe(name, subscription.qos_profile)
                return
            if name == EVENTS:
                self._detector.note_event(info["publication_sequence_number"])
            yield info["received_timestamp"], name, data

    def _discover(self) -> None:
        for name in sorted(self._awaited):
            if qos := offered_qos(self._node, _graph_name(name), qos_of(name).depth):
                self._subscribe(name, qos)
                self._detector.note_running()

    def _subscribe(self, name: str, qos: QoSProfile) -> None:
        self._awaited.discard(name)
        self._subscriptions[name] = self._node.create_subscription(
            message_class(type_of(name)),
            _graph_name(name),
            lambda data: None,
            qos,
            callback_group=self._group,
            raw=True,
        )


def _graph_name(name: str) -> str:
    """TF's topics are absolute, unless the launch remaps them."""
    return f"/{name}" if name in TRANSFORMS else name
