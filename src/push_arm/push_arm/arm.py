"""The seam between a push and whatever carries the tip."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from push_core import Obstacle

Plan = TypeVar("Plan")
Position = tuple[float, float, float]

CONTACT_SPEED_M_S = 0.08
TRANSIT_SPEED_M_S = 0.25
CONTACT_ACCELERATION_M_S2 = 0.25
"""Gentle enough that the object stops with the tip instead of sliding on."""
TRANSIT_ACCELERATION_M_S2 = 1.0
MAX_TIP_ERROR_M = 0.004


@dataclass(frozen=True)
class Segment:
    """A straight move of the tip's centre, from rest to rest. `contact` lets it touch the object."""

    end: Position
    speed_m_s: float = TRANSIT_SPEED_M_S
    contact: bool = False

    @property
    def acceleration_m_s2(self) -> float:
        return CONTACT_ACCELERATION_M_S2 if self.contact else TRANSIT_ACCELERATION_M_S2


class Unplannable(Exception):
    """The arm cannot make this motion, and has not moved. Another push may do."""


class Arm(Protocol[Plan]):
    def plan(self, segments: Sequence[Segment], obstacles: Sequence[Obstacle]) -> Sequence[Plan]:
        """One plan for each segment, from where the tip is now, or `Unplannable`. Planning never moves.

        The first obstacle is the object, which only segments with `contact` may touch. Planning is also
        what lets a stopped arm move again.
        """

    def execute(self, plan: Plan) -> None:
        """Make one planned move, or raise `PushError`: `CANCELED` after `stop`, else `ARM_FAULT`."""

    def stop(self) -> None:
        """From any thread: halt, and execute nothing that was planned before."""

    def tip(self) -> Position:
        """Where the tip's centre is measured to be."""
