"""Noticing that a recording has missed messages."""

import time
from collections.abc import Callable

MAX_STALL_S = 2.0
"""A recorder that stands still for longer has missed depth frames and poses, and may have missed goals."""


class GapDetector:
    """Calls `on_gap` with a description of each gap."""

    def __init__(self, on_gap: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._on_gap = on_gap
        self._clock = clock
        self._running_s = clock()
        self._event_number: int | None = None

    def note_running(self) -> None:
        """Note that the recorder is not frozen. Call this several times a second."""
        before_s, self._running_s = self._running_s, self._clock()
        if (stall_s := self._running_s - before_s) > MAX_STALL_S:
            self._on_gap(f"the recorder stood still for {stall_s:.1f} s")

    def note_event(self, number: int | None) -> None:
        """`number` counts a publisher's events from 1. It is None if the middleware does not count them."""
        last, self._event_number = self._event_number, number
        if number is None or last is None:
            return
        is_restarted = number <= last
        if lost := number - 1 - (0 if is_restarted else last):
            self._on_gap(f"{lost} of the events never reached the recorder")
