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
        """Any thread may call this. The first reason stands."""

    def check(self) -> None:
        """Raise the reason to stop, if there is one."""


class Succession:
    """The newest valid goal preempts all older ones, and gets the arm once they have let go of it."""

    def __init__(self, handover_s: float) -> None:
        self._handover_s = handover_s
        self._claimants: set[Claimant] = set()
        self._unvalidated: set[Claimant] = set()
        self._cutoff = (0, ErrorCode.NONE, "")  # The goals before this order are stopped, for this reason.
        self._deciding = threading.RLock()
        self._validating = threading.Lock()
        self._arm = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return self._arm.locked()

    def note_cancel(self, goal: Claimant) -> None:
        """Whoever cancels a goal wants the tip to stop, also while an older goal still has the arm."""
        self._stop_before(goal.order, ErrorCode.CANCELED, "a newer goal was cancelled")

    @contextmanager
    def in_charge(self, goal: Claimant, validate: Callable[[], None]) -> Iterator[None]:
        """The sole use of the arm. A goal for which `validate` raises leaves the running one alone."""
        self._claimants.add(goal)
        try:
            self._stop_before(*self._cutoff)
            self._validate_in_turn(goal, validate)
            self._wait(goal, lambda: self._arm.acquire(blocking=False))
            try:
                yield
            finally:
                self._arm.release()
        finally:
            self._claimants.remove(goal)
            if self._cutoff[0] >= goal.order:  # The older goals are stopping, and this one's end says so.
                wait_until(
                    lambda: all(each.order > goal.order for each in self._claimants.copy()), self._handover_s
                )

    def _validate_in_turn(self, goal: Claimant, validate: Callable[[], None]) -> None:
        """The newest goes first, since it preempts the others, and a burst of goals is then planned once."""

        def take_turn() -> bool:
            is_newest = all(each.order <= goal.order for each in self._unvalidated.copy())
            return is_newest and self._validating.acquire(blocking=False)

        self._unvalidated.add(goal)
        try:
            self._wait(goal, take_turn)
            try:
                validate()
                with self._deciding:
                    goal.check()
                    self._stop_before(goal.order, ErrorCode.PREEMPTED, "a newer goal took over")
            finally:
                self._validating.release()
        finally:
            self._unvalidated.remove(goal)

    def _stop_before(self, order: int, code: ErrorCode, message: str) -> None:
        with self._deciding:
            self._cutoff = max(self._cutoff, (order, code, message))
            for each in self._claimants.copy():
                if each.order < order:
                    each.stop(code, message)

    def _wait(self, goal: Claimant, condition: Callable[[], bool]) -> None:
        if not wait_until(condition, self._handover_s, goal.check):
            raise PushError(
                ErrorCode.ARM_FAULT, f"another goal has held this one up for {self._handover_s:g} s"
            )
