"""One push as a motion: lift, transit, descend, push, retreat."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from push_arm.arm import CONTACT_SPEED_M_S, Arm, Position, Segment, Stage, TipLimits, Unplannable
from push_arm.motion.checks import check_arrival, check_clear, check_push, check_yield, push_direction
from push_arm.motion.standoff import is_behind_object, release, sidestep
from push_core import ErrorCode, Obstacle, Push, PushError, Scene, TableState
from push_core.pose import Point

_TRANSIT_CLEARANCE_M = 0.02
_RETREAT_M = 0.01
_ARRIVED_M = 0.0005
_LEAST_STEP_M = 0.0015
"""A heavy object does not move until the lag has built up, which smaller steps would take too long to do."""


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
    """Makes pushes with an `Arm`, checking the plan beforehand and the tip after every segment.

    An arm that yields stops short of the stroke's end. It is then sent further by what is missing, until
    the measured tip is there, and retreats from where that is.
    """

    def __init__(
        self, scene: Scene, arm: Arm[Any], clock: Callable[[], float], limits: TipLimits | None = None
    ) -> None:
        self._scene = scene
        self._arm = arm
        self._clock = clock
        self._limits = limits or TipLimits()

    def execute(self, push: Push, table: TableState, monitor: Monitor = unmonitored) -> Execution:
        scene, arm = self._scene.model_copy(update={"object": table.object}), self._arm
        monitor(Stage.PLAN, self._clock())
        check_push(scene, push, table.pose)
        visited = [arm.tip()]

        def plan(segments: list[Segment]) -> list[tuple[Segment, Any]]:
            check_clear(visited[-1], segments, table.obstacles, scene.pusher.radius)
            return list(zip(segments, arm.plan(segments, table), strict=True))

        def move(segment: Segment, planned: Any) -> None:
            monitor(segment.stage, self._clock())
            arm.execute(planned)
            visited.append(arm.tip())
            if segment.stage is Stage.PUSH:
                check_yield(visited[-1], segment.end, push, table, self._limits)
            else:
                check_arrival(visited[-1], segment.end, self._limits)

        approach = _approach(scene, table, push, visited[0])
        stroke = _gently(Stage.PUSH, push.end, scene.tip_height_m)
        moves = plan([*approach, stroke, *_retreat(scene, table, push, push.end)])
        for each in moves[: len(approach) + 1]:
            move(*each)
        start, retreat = visited[-2], moves[len(approach) + 1 :]
        if math.dist(visited[-1], stroke.end) > _ARRIVED_M:
            with suppress(Unplannable):  # The push then ends short, and is reported as it was made.
                while further := _further(stroke, push, visited[-1]):
                    move(*plan([stroke := further])[0])
            try:
                retreat = plan(_retreat(scene, table, push, visited[-1][:2]))
            except Unplannable as reason:
                raise PushError(ErrorCode.ARM_FAULT, f"the tip cannot retreat: {reason}") from None
        made = Push(start[:2], visited[-1][:2])
        for each in retreat:
            move(*each)
        return Execution(made, self._clock(), sum(map(math.dist, visited, visited[1:])))


def _further(stroke: Segment, push: Push, tip: Position) -> Segment | None:
    """The stroke, lengthened by what the tip still lacks of the push's end; None once it is there.

    The tip advances by no more than the command does, so it passes the end by at most `_LEAST_STEP_M`.
    """
    direction = push_direction(push)
    if (short_m := np.subtract(push.end, tip[:2]) @ direction[:2]) <= _ARRIVED_M:
        return None
    x, y, z = (stroke.end + max(short_m, _LEAST_STEP_M) * direction).tolist()
    return replace(stroke, end=(x, y, z))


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


def _retreat(scene: Scene, table: TableState, push: Push, end: Point) -> list[Segment]:
    """Back from `end`. An arm that would hide the object from the camera also rises, and steps aside.

    A ball that would rest behind the object rises too, since the camera is checked against it.
    """
    high, low = transit_height_m(scene, table.obstacles), scene.tip_height_m
    x, y = (end - min(_RETREAT_M, push.length_m) * push_direction(push)[:2]).tolist()
    segments = [_gently(Stage.RETREAT, (x, y), low)]
    if aside := sidestep(scene, push, table.pose, (x, y, low), high):
        segments += [_gently(Stage.RETREAT, (x, y), high), Segment((*aside, high), stage=Stage.STEP_ASIDE)]
    elif is_behind_object(scene, push):
        segments.append(_gently(Stage.RETREAT, (x, y), high))
    return segments


def _gently(stage: Stage, place: Point, z_m: float) -> Segment:
    return Segment((*place, z_m), CONTACT_SPEED_M_S, contact=True, stage=stage)
