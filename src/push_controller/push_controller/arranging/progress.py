"""What is asked of an arrangement, and what its events tell."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from push_controller.goals.pose_goal import PoseGoal
from push_core import Pose2D, Scene


class Arrangement(NamedTuple):
    """`Arranger`'s two arguments of these names, as a file or a message gives them."""

    goals: Mapping[str, PoseGoal]
    interchangeable: Sequence[Collection[str]] = ()


@dataclass(frozen=True)
class ObjectState:
    """One object as it was last seen. `target` is None for one that may end anywhere."""

    name: str
    pose: Pose2D | None
    target: Pose2D | None
    position_error: float
    yaw_error: float
    pushes: int
    placed: bool


@dataclass(frozen=True)
class MoveGoal:
    """One move as a goal of its own. Its scene has the other objects as obstacles."""

    goal: PoseGoal
    scene: Scene
    id: UUID
