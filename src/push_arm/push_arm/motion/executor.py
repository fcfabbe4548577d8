"""One push as a motion: lift, transit, descend, push, retreat."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from push_arm.arm import CONTACT_SPEED_M_S, Arm, Position, Segment
from push_arm.motion.checks import check_arrival, check_clear, check_push
from push_arm.motion.standoff import release, sidestep
from push_core import Obstacle, Pose2D, Push, Scene
from push_core.pose import Point

_TRANSIT_CLEARANCE_M = 0.02
_RETREAT_M = 0.01


@dataclass(frozen=True)
class Execution:
    """What the tip did: the measured push, when it came to rest, and its whole travel, lifts included."""

    push: Push
    ended_s: float
    travel_m: float = 0.0


class Executor(Protocol):
    def execute(self, push: Push, object_pose: Pose2D, obstacles: Sequence[Obstacle]) -> Execution:
        """Make one push. Raises `Unplannable` before any motion, or `PushError` once the tip has stopped."""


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

    def execute(self, push: Push, object_pose: Pose2D, obstacles: Sequence[Obstacle]) -> Execution:
        scene, arm = self._scene, self._arm
        check_push(scene, push, object_pose)
        visited = [arm.tip()]
        pushed = Obstacle.of(scene.object.footprint, scene.object.height, pose=object_pose)
        approach = self._approach(visited[0], push, pushed, obstacles)
        segments = approach + self._stroke(push, object_pose, obstacles)
        check_clear(visited[0], segments, obstacles, scene.pusher.radius)
        for segment, plan in zip(segments, arm.plan(segments, [pushed, *obstacles]), strict=True):
            arm.execute(plan)
            visited.append(arm.tip())
            check_arrival(visited[-1], segment.end)
        start, end = visited[len(approach) : len(approach) + 2]
        return Execution(Push(start[:2], end[:2]), self._clock(), sum(map(math.dist, visited, visited[1:])))

    def _approach(
        self, tip: Position, push: Push, pushed: Obstacle, obstacles: Sequence[Obstacle]
    ) -> list[Segment]:
        """Lift, transit and descend, after the retreat that a push which was cut short still owes."""
        high, low = max(transit_height_m(self._scene, obstacles), tip[2]), self._scene.tip_height_m
        clear = release(self._scene, tip, pushed, obstacles)
        return [
            *([_gently(clear, tip[2])] if clear else []),
            Segment((*(clear or tip[:2]), high)),
            Segment((*push.start, high)),
            Segment((*push.start, low)),
        ]

    def _stroke(self, push: Push, object_pose: Pose2D, obstacles: Sequence[Obstacle]) -> list[Segment]:
        """Push and retreat. An arm that would hide the object retreats upwards too, and steps aside."""
        high, low = transit_height_m(self._scene, obstacles), self._scene.tip_height_m
        share = _RETREAT_M / max(push.length_m, _RETREAT_M)
        x, y = (np.array(push.end) + share * np.subtract(push.start, push.end)).tolist()
        segments = [_gently(push.end, low), _gently((x, y), low)]
        if aside := sidestep(self._scene, push, object_pose, (x, y, low), high):
            segments += [_gently((x, y), high), Segment((*aside, high))]
        return segments


def _gently(place: Point, z_m: float) -> Segment:
    return Segment((*place, z_m), CONTACT_SPEED_M_S, contact=True)
