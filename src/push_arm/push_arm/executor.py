"""One push as a motion: lift, transit, descend, push, retreat."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from push_arm.arm import CONTACT_SPEED_M_S, Arm, Segment
from push_arm.checks import check_clear, check_push
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError, Scene

_TRANSIT_CLEARANCE_M = 0.02
_RETREAT_M = 0.01
_MAX_TIP_ERROR_M = 0.004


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
        segments = self._segments(push, obstacles)
        check_clear(visited[0], segments, obstacles, scene.pusher.radius)
        pushed = Obstacle.of(scene.object.footprint, scene.object.height, pose=object_pose)
        for segment, plan in zip(segments, arm.plan(segments, [pushed, *obstacles]), strict=True):
            arm.execute(plan)
            visited.append(arm.tip())
            if not (error_m := math.dist(visited[-1], segment.end)) <= _MAX_TIP_ERROR_M:
                raise PushError(
                    ErrorCode.ARM_FAULT, f"the tip stopped {error_m * 1000:.1f} mm from its target"
                )
        start, end = visited[-3:-1]
        return Execution(Push(start[:2], end[:2]), self._clock(), sum(map(math.dist, visited, visited[1:])))

    def _segments(self, push: Push, obstacles: Sequence[Obstacle]) -> list[Segment]:
        x, y, z = self._arm.tip()
        high, low = max(transit_height_m(self._scene, obstacles), z), self._scene.tip_height_m
        share = _RETREAT_M / max(push.length_m, _RETREAT_M)
        back_x, back_y = (np.array(push.end) + share * np.subtract(push.start, push.end)).tolist()
        return [
            Segment((x, y, high)),
            Segment((*push.start, high)),
            Segment((*push.start, low)),
            Segment((*push.end, low), CONTACT_SPEED_M_S, contact=True),
            Segment((back_x, back_y, low), CONTACT_SPEED_M_S, contact=True),
        ]
