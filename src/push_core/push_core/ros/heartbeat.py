"""Telling an action's live servers from frozen and killed ones, which discovery goes on listing."""

import time
import uuid
from collections.abc import Callable, Iterable

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String
from unique_identifier_msgs.msg import UUID

from push_core.waiting import Silence

_PERIOD_S = 0.25
_ALIVE_S = 1.0


def publish_heartbeat(node: Node, action: str, goals: Callable[[], Iterable[bytes]]) -> None:
    """For as long as the node spins, publish an id of this server and then those of its goals, in hex."""
    publisher = node.create_publisher(String, f"{action}/heartbeat", qos_profile_sensor_data)
    server = uuid.uuid4().bytes

    def beat() -> None:
        publisher.publish(String(data=" ".join(each.hex() for each in (server, *goals()))))

    node.create_timer(_PERIOD_S, beat)


class Heartbeats:
    """What a client hears of an action's servers. One that publishes no heartbeat is taken to be alive."""

    def __init__(self, node: Node, action: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._node = node
        self._clock = clock
        self._action = node.resolve_topic_name(action)
        self._beating, self._newcomer = 0, Silence(clock)
        self._beats: dict[str, tuple[Silence, str]] = {}
        node.create_subscription(String, f"{action}/heartbeat", self._hear, qos_profile_sensor_data)

    def live_servers(self) -> int:
        """A second server counts as alive from when it appears until its first beat is overdue."""
        beating = self._count("heartbeat")
        if beating > max(self._beating, 1):
            self._newcomer.hear()
        self._beating = beating
        alive = beating if self._newcomer.age_s < _ALIVE_S else min(len(self._recent()), beating)
        return max(self._count("_action/status") - beating, 0) + alive

    def is_served(self, goal_id: UUID) -> bool:
        """Whether a live server is at work on this goal. One that was restarted knows nothing of it."""
        goal = bytes(goal_id.uuid).hex()
        return not self._count("heartbeat") or any(goal in goals for _, goals in self._recent().values())

    def _count(self, topic: str) -> int:
        return self._node.count_publishers(f"{self._action}/{topic}")

    def _recent(self) -> dict[str, tuple[Silence, str]]:
        return {server: beat for server, beat in self._beats.items() if beat[0].age_s < _ALIVE_S}

    def _hear(self, beat: String) -> None:
        server, _, goals = beat.data.partition(" ")
        silence = Silence(self._clock)
        silence.hear()
        self._beats = self._recent() | {server: (silence, goals)}
