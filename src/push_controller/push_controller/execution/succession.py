"""Which of several goals may use the arm."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from push_core import ErrorCode, PushError
from push_core.waiting import wait_until


class Claimant(Protocol):
    """A goal that is served on a thread of its own. `order` counts the goals as they arrive."""

    order: int

    def stop(self, code: ErrorCode, message: str) -> None:
        """From any thread. The first reason stands."""

    def check(self) -> None:
        """Raise the reason to stop, if there is one."""


class Succession:
    """The newest valid goal preempts all older ones, and gets the arm once they have let go of it."""

    def __init__(self, handover_s: float) -> None:
        self._handover_s = handover_s
        self._claimants: set[Claimant] = set()
        self._newest_valid = -1
        self._deciding = threading.Lock()
        self._arm = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return self._arm.locked()

    def stop_all(self, code: ErrorCode, message: str) -> None:
        for each in self._claimants.copy():
            each.stop(code, message)

    @contextmanager
    def in_charge(self, goal: Claimant, validate: Callable[[], None]) -> Iterator[None]:
        """The sole use of the arm. A goal for which `validate` raises leaves the running one alone."""
        self._claimants.add(goal)
        try:
            validate()
            self._preempt(goal)
            if not wait_until(lambda: self._arm.acquire(blocking=False), self._handover_s, goal.check):
                raise PushError(ErrorCode.ARM_FAULT, "the goal before this one has not let go of the arm")
            try:
                yield
            finally:
                self._arm.release()
        finally:
            self._claimants.remove(goal)

    def _preempt(self, goal: Claimant) -> None:
        with self._deciding:
            goal.check()
            self._newest_valid = max(self._newest_valid, goal.order)
            for each in self._claimants.copy():
                if each.order < self._newest_valid:
                    each.stop(ErrorCode.PREEMPTED, "a newer goal took over")
