"""Waits that have a deadline and can be interrupted."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

Interrupt = Callable[[], None]
"""Raises `PushError` if there is a reason to stop waiting."""

POLL_S = 0.01
STALL_S = 1.0
"""A longer gap between two polls is this process's own stall, for which nobody else is to blame."""


@dataclass(frozen=True)
class Clock:
    """The time for waits, and how to let some of it pass. A simulation or a test passes in its own."""

    now_s: Callable[[], float]
    pause: Callable[[], None]


STEADY = Clock(time.monotonic, lambda: time.sleep(POLL_S))


class Silence:
    """The age of the last heartbeat, or of any message that should keep coming. Any thread may call."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._heard_s = -math.inf

    def hear(self, _message: object = None) -> None:
        self._heard_s = self._clock()

    @property
    def age_s(self) -> float:
        """The seconds since `hear` was last called, and infinity before that."""
        return self._clock() - self._heard_s


class Deadline:
    """A time-out for a loop that polls. It leaves out the time for which this process was frozen."""

    def __init__(self, timeout_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._timeout_s = timeout_s
        self._clock = clock
        self.restart()

    def restart(self) -> None:
        """Begin the time-out afresh. Any thread may call."""
        self._polled_s = self._clock()
        self._due_s = self._polled_s + self._timeout_s

    def has_passed(self) -> bool:
        before_s, self._polled_s = self._polled_s, self._clock()
        if (stall_s := self._polled_s - before_s - STALL_S) > 0:
            self._due_s += stall_s
        return self._polled_s > self._due_s


def wait_until(
    condition: Callable[[], bool],
    timeout_s: float,
    interrupt: Interrupt = lambda: None,
    clock: Clock = STEADY,
) -> bool:
    """Whether `condition` came true in time. Its own time counts, but a stall between two polls does not."""
    due_s = clock.now_s() + timeout_s
    while True:
        interrupt()
        if condition():
            return True
        if (polled_s := clock.now_s()) > due_s:
            return False
        clock.pause()
        due_s += max(clock.now_s() - polled_s - STALL_S, 0.0)


def remedy_for_silence(remedy: str) -> str:
    """What to advise when a node is not heard: `remedy`, unless the computer may be too busy to run it."""
    load, cores = os.getloadavg()[0], os.cpu_count() or 1
    if load <= cores:
        return remedy
    return (
        f"this computer is overloaded (load {load:.1f} on {cores} cores), which can silence a running node; "
        f"close other programs and try again, or else {remedy}"
    )
