"""The seam between a push and whatever carries the tip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar, runtime_checkable

from push_arm.motion.track import Position, Track
from push_core import TableState

Planned = TypeVar("Planned")

Watch = Callable[[float], None]
"""Is told how many seconds of a track have passed, never too few. Whatever it raises stops the arm."""


@dataclass(frozen=True)
class TipLimits:
    """How far the measured tip may be from where it was sent, before that is a fault.

    An arm under effort control is a spring, so while it pushes its tip trails the command by up to
    `max_lag_m`, and is deflected across the stroke by up to `max_deflection_m`. Any other move may stray
    `max_stray_m` from its path, and end `max_tip_error_m` from its target.
    """

    max_tip_error_m: float = 0.004
    max_stray_m: float = 0.008
    max_lag_m: float = 0.025
    max_deflection_m: float = 0.015


class Unplannable(Exception):
    """The arm cannot make this motion, and has not moved. Another push may do."""


class Arm(Protocol[Planned]):
    def plan(self, tracks: Sequence[Track], table: TableState) -> Sequence[Planned]:
        """One plan for each track, the first of which starts at the tip; or `Unplannable`. Nothing moves.

        Only `CONTACT_STAGES` may touch the object. Planning also lets a stopped arm move again.
        """

    def execute(self, plan: Planned, watch: Watch) -> None:
        """Follow one track, calling `watch` before it and about every 20 ms. It may be followed more slowly.

        Raises `PushError`: `CANCELED` after `stop`, else `ARM_FAULT`.
        """

    def stop(self) -> None:
        """Halt, and execute nothing that was planned before. Any thread may call this."""

    def tip(self) -> Position:
        """Where the tip's centre is measured to be."""


@runtime_checkable
class Steerable(Protocol):
    """An `Arm` that can change its track while it moves. It calls `watch` every `watch_s`."""

    watch_s: float

    def follow(self, track: Track) -> None:
        """Called from `watch`: go on along this track, which is the running one up to that moment."""
