"""A series' link to a running graph: its scene, its goals and its recording."""

import signal
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from rclpy.node import Node

from push_controller import Event, PoseGoal
from push_core import Scene
from push_core.waiting import wait_until
from push_recording.bags.messages import LABELS, TOPICS, build, encode
from push_recording.bags.writer import BagWriter
from push_recording.ros.subscriptions import Subscriptions
from push_tools.ros.client import GoalClient

_LAST_EVENT_S = 5.0


class GraphLink(ExitStack):
    """While it is open, Ctrl-C cancels the running goal, and no goal is sent after it.

    `KeyboardInterrupt` is raised only inside a wait, so it never parts a result from its saving.
    """

    def __init__(self, node: Node, wait_s: float) -> None:
        super().__init__()
        self._node = node
        self._wait_s = wait_s
        self._signals: list[int] = []
        self._client = GoalClient(node, self._check)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            before = signal.signal(number, lambda number, _: self._signals.append(number))
            self.callback(signal.signal, number, before)

    def scene(self) -> Scene:
        return self._client.scene(self._wait_s)

    def record(self, folder: Path) -> None:
        """Begin the next bag in this folder. Goals can be sent once this has been called."""
        number = len(list(folder.glob("session-*"))) + 1
        while (folder / f"session-{number}").exists():
            number += 1
        self._bag = self.enter_context(BagWriter(folder / f"session-{number}", self._node.get_namespace()))
        self._subscriptions = Subscriptions(self._node, self._bag)
        if not wait_until(self._subscriptions.hears_events, self._wait_s, self._check):
            raise TimeoutError("push_events has no publisher, so nothing would be recorded")

    def send(
        self, goal: PoseGoal, max_pushes: int | None, label: str, on_event: Callable[[Event], None]
    ) -> Event:
        self._check()
        results = self._bag.results
        self._subscriptions.write(LABELS, encode(build(TOPICS[LABELS], data=label)))
        done = self._client.send(goal, max_pushes, on_event, self._wait_s)
        wait_until(lambda: self._bag.results > results, _LAST_EVENT_S)
        return done

    def _check(self) -> None:
        if self._signals:
            raise KeyboardInterrupt
