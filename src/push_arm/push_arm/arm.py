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
"""Gentle enough that the object stops with the tip instead of sliding on."""
TRANSIT_ACCELERATION_M_S2 = 1.0
MAX_TIP_ERROR_M = 0.004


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
        """One plan for each segment, from where the tip is now, or `Unplannable`. Planning never moves.

        Only segments with `contact` may touch the object. Planning also lets a stopped arm move again.
        """

    def execute(self, plan: Planned) -> None:
        """Make one planned move, or raise `PushError`: `CANCELED` after `stop`, else `ARM_FAULT`."""

    def stop(self) -> None:
        """From any thread: halt, and execute nothing that was planned before."""

    def tip(self) -> Position:
        """Where the tip's centre is measured to be."""
