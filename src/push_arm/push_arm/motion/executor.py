"""One push as a motion: lift, transit, descend, push, retreat."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from push_arm.arm import CONTACT_SPEED_M_S, Arm, Position, Segment, Stage
from push_arm.motion.checks import check_arrival, check_clear, check_push
from push_arm.motion.standoff import release, sidestep
from push_core import Obstacle, Push, Scene, TableState
from push_core.pose import Point

_TRANSIT_CLEARANCE_M = 0.02
_RETREAT_M = 0.01


@dataclass(frozen=True)
class Execution:
    """What the tip did: the measured push, when it came to rest, and its whole travel, lifts included."""

    push: Push
    ended_s: float
    travel_m: float = 0.0


Monitor = Callable[[Stage, float], None]
"""Is told a push's stage, and a time at which the arm was in it. Whatever it raises stops the push."""


class Withdrawn(Exception):
    """The table is no longer as the push was planned for, so another must be planned from a new look."""

    def __init__(self, change: str, remedy: str = "") -> None:
        super().__init__(change)
        self.remedy = remedy


def unmonitored(stage: Stage, stamp_s: float) -> None:
    """The `Monitor` that lets every push run."""


class Executor(Protocol):
    def execute(self, push: Push, table: TableState, monitor: Monitor = unmonitored) -> Execution:
        """Make one push. Raises `Unplannable` before any motion, or another error once the tip is at rest."""


def transit_height_m(scene: Scene, obstacles: Sequence[Obstacle]) -> float:
    """The height at which the tip's centre passes over everything on the table."""
    return (
        max(prism.height for prism in (scene.object, *obstacles)) + scene.pusher.radius + _TRANSIT_CLEARANCE_M
    )


class ArmExecutor:
    """Makes pushes with an `Arm`, checking the plan beforehand and the tip after every segment."""

    def __init__(self, scene: Scene, arm: Arm[Any], clock: Callable[[], float]) -> None:
        self._scene = scene
        self._arm = arm
        self._clock = clock

    def execute(self, push: Push, table: TableState, monitor: Monitor = unmonitored) -> Execution:
        scene, arm = self._scene.model_copy(update={"object": table.object}), self._arm
        monitor(Stage.PLAN, self._clock())
        check_push(scene, push, table.pose)
        visited = [arm.tip()]
        approach = _approach(scene, table, push, visited[0])
        segments = approach + _push_and_retreat(scene, table, push)
        check_clear(visited[0], segments, table.obstacles, scene.pusher.radius)
        for segment, plan in zip(segments, arm.plan(segments, table), strict=True):
            monitor(segment.stage, self._clock())
            arm.execute(plan)
            visited.append(arm.tip())
            check_arrival(visited[-1], segment.end)
        start, end = visited[len(approach) : len(approach) + 2]
        return Execution(Push(start[:2], end[:2]), self._clock(), sum(map(math.dist, visited, visited[1:])))


def _approach(scene: Scene, table: TableState, push: Push, tip: Position) -> list[Segment]:
    """Lift, transit and descend. A tip that still rests against the object lets go of it first."""
    high, low = max(transit_height_m(scene, table.obstacles), tip[2]), scene.tip_height_m
    clear = release(scene, tip, table.placed_object, table.obstacles)
    return [
        *([_gently(Stage.RELEASE, clear, tip[2])] if clear else []),
        Segment((*(clear or tip[:2]), high), stage=Stage.LIFT),
        Segment((*push.start, high), stage=Stage.TRANSIT),
        Segment((*push.start, low), stage=Stage.DESCEND),
    ]


def _push_and_retreat(scene: Scene, table: TableState, push: Push) -> list[Segment]:
    """An arm that would hide the object from the camera retreats upwards too, and steps aside."""
    high, low = transit_height_m(scene, table.obstacles), scene.tip_height_m
    share = _RETREAT_M / max(push.length_m, _RETREAT_M)
    x, y = (np.array(push.end) + share * np.subtract(push.start, push.end)).tolist()
    segments = [_gently(Stage.PUSH, push.end, low), _gently(Stage.RETREAT, (x, y), low)]
    if aside := sidestep(scene, push, table.pose, (x, y, low), high):
        segments += [_gently(Stage.RETREAT, (x, y), high), Segment((*aside, high), stage=Stage.STEP_ASIDE)]
    return segments


def _gently(stage: Stage, place: Point, z_m: float) -> Segment:
    return Segment((*place, z_m), CONTACT_SPEED_M_S, contact=True, stage=stage)
