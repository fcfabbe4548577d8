"""Telling another node's silence from this one's own freeze, after which the other's messages wait unread."""

import math
import time
from collections.abc import Callable

from push_core.waiting import Silence, remedy_for_silence


class OwnStalls:
    """`limit_s` is how long any other node may be silent."""

    def __init__(self, limit_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.limit_s = limit_s
        self._clock = clock
        self._running_s = math.inf
        self._last = 0.0, -math.inf  # The latest stall's length and end.

    def note_running(self) -> None:
        """The thread that hears the other nodes calls this several times in each `limit_s`."""
        now_s = self._clock()
        if (stall_s := now_s - self._running_s) > self.limit_s / 2:
            self._last = stall_s, now_s
        self._running_s = now_s

    def blame(self, silence: Silence, complaint: str) -> str:
        """The complaint about a silence, unless that would be within the limit but for a stall."""
        now_s, age_s, running_s = self._clock(), silence.age_s, self._running_s
        last_s, ended_s = self._last
        stall_s = max(now_s - running_s, last_s * (now_s - ended_s < age_s))
        if stall_s > self.limit_s / 2 and age_s - stall_s <= self.limit_s:
            remedy = remedy_for_silence("find what froze it")
            return f"moveit_arm itself stood still for {stall_s:.1f} s; {remedy}"
        return complaint
