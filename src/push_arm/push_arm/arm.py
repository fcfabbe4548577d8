"""The seam between a push and whatever carries the tip."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, TypeVar

from push_core import TableState

Planned = TypeVar("Planned")
Position = tuple[float, float, float]

CONTACT_SPEED_M_S = 0.08
TRANSIT_SPEED_M_S = 0.25
CONTACT_ACCELERATION_M_S2 = 0.25
"""This is gentle enough that the object stops with the tip instead of sliding on."""
TRANSIT_ACCELERATION_M_S2 = 1.0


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


class Stage(StrEnum):
    """The parts of one push, in their order. `RELEASE` lets go of the object after a push was cut short."""

    PLAN = "plan"
    RELEASE = "release"
    LIFT = "lift"
    TRANSIT = "transit"
    DESCEND = "descend"
    PUSH = "push"
    RETREAT = "retreat"
    STEP_ASIDE = "step_aside"


@dataclass(frozen=True)
class Segment:
    """A straight move of the tip's centre, from rest to rest. `contact` lets it touch the object."""

    end: Position
    speed_m_s: float = TRANSIT_SPEED_M_S
    contact: bool = False
    stage: Stage = Stage.TRANSIT

    @property
    def acceleration_m_s2(self) -> float:
        return CONTACT_ACCELERATION_M_S2 if self.contact else TRANSIT_ACCELERATION_M_S2


class Unplannable(Exception):
    """The arm cannot make this motion, and has not moved. Another push may do."""


class Arm(Protocol[Planned]):
    def plan(self, segments: Sequence[Segment], table: TableState) -> Sequence[Planned]:
        """One plan for each segment, from where the arm is now, or `Unplannable`. Planning never moves.

        Only segments with `contact` may touch the object. Planning also lets a stopped arm move again.
        """

    def execute(self, plan: Planned) -> None:
        """Make one planned move, or raise `PushError`: `CANCELED` after `stop`, else `ARM_FAULT`."""

    def stop(self) -> None:
        """Halt, and execute nothing that was planned before. Any thread may call this."""

    def tip(self) -> Position:
        """Where the tip's centre is measured to be."""
