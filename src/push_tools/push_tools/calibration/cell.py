"""The seams between the calibration and the person, the arm and the camera."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from push_arm.arm import Position
from push_core import Scene
from push_core.pose import Array
from push_perception import Intrinsics


@dataclass(frozen=True)
class Sample:
    """(N, H, W) depth in metres, 0 where unknown, and the (M, J) joint angles of the same time."""

    frames_m: Array
    lens: Intrinsics
    angles_rad: Array


class Mover(Protocol):
    def __call__(self, target: Position, via_home: bool) -> None:
        """Take the tip to a point, or raise `Unplannable` if there is no safe way, or `PushError`."""


class Cell(Protocol):
    def sample(self, frames: int) -> Sample:
        """What is measured from now on, or `PushError` if joints or frames do not come."""

    def joint_angles(self) -> Array:
        """The (M, J) angles of a moment from now on, for which no camera is needed."""

    def arm(self, scene: Scene) -> AbstractContextManager[Mover]:
        """Take charge of the arm as it stands in this scene. Nothing of ours can move it outside this."""


class Person(Protocol):
    def guide(self, instruction: str, place: Position) -> None:
        """Return once the ball has been put there by hand."""

    def permit(self, instruction: str) -> None:
        """Return only if the arm may move."""
