"""What a task asks of the planner."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from push_controller.planning.rollout import Cost
from push_core import ErrorCode, Estimate, Footprint, Pose2D, PushError, Scene
from push_core.pose import Array, pose_errors

CONFIDENCE_SIGMAS = 3.0


def invalid_goal(reason: str) -> PushError:
    return PushError(ErrorCode.INVALID_GOAL, reason)


def sensing_margins(covariance: Array) -> tuple[float, float]:
    """How far the true position and yaw may lie from an estimate with this covariance."""
    (xx, xy), (_, yy) = covariance[:2, :2].tolist()
    position_variance = (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy)
    return CONFIDENCE_SIGMAS * math.sqrt(position_variance), CONFIDENCE_SIGMAS * math.sqrt(covariance[2, 2])


def outline_margin_m(footprint: Footprint, estimate: Estimate) -> float:
    """How far any point of the true outline may lie from where the estimate puts it."""
    return CONFIDENCE_SIGMAS * footprint.shift_std_m(estimate.pose, estimate.covariance)


@dataclass(frozen=True)
class Aim:
    """The pose to head for next, with the costs that apply on the way, and the stop test.

    An infinite yaw tolerance ignores yaw. `beyond_m` is how far the task goes on after `target`; only an
    aim with none left can end the goal. `waypoint` is set while the way itself is prescribed: no route is
    planned then, and the paper's presets head for it, as in their Eq. 8. `check_rest` stands in for
    `Goal.check` once a part of the task lies behind.
    """

    target: Pose2D
    position_tolerance_m: float
    yaw_tolerance_rad: float
    costs: tuple[Cost, ...] = ()
    beyond_m: float = 0.0
    waypoint: Pose2D | None = None
    check_rest: Callable[[Scene], None] | None = field(default=None, compare=False)

    @property
    def has_yaw(self) -> bool:
        return math.isfinite(self.yaw_tolerance_rad)

    def errors(self, pose: Pose2D) -> tuple[float, float]:
        """The distance still to go, and the angle if it counts."""
        distance_m, angle_rad = pose_errors(pose, self.target)
        return float(distance_m) + self.beyond_m, float(angle_rad) if self.has_yaw else 0.0

    def is_within_tolerance(self, pose: Pose2D) -> bool:
        """Whether the task is done at a pose that is known exactly, such as a simulator's."""
        return self.reached(Estimate(pose))

    def is_sharp(self, covariance: Array) -> bool:
        """Whether a pose with this covariance leaves at least half of the tolerances to aim at."""
        margin_m, margin_rad = sensing_margins(covariance)
        return 2 * margin_m <= self.position_tolerance_m and 2 * margin_rad <= self.yaw_tolerance_rad

    def reached(self, estimate: Estimate) -> bool:
        """Whether the task is done, wherever within its uncertainty the object truly is."""
        distance_m, angle_rad = np.add(self.errors(estimate.pose), sensing_margins(estimate.covariance))
        return bool(
            self.beyond_m == 0
            and distance_m <= self.position_tolerance_m
            and angle_rad <= self.yaw_tolerance_rad
        )

    def missed(self, estimate: Estimate) -> bool:
        """Whether the task is not done, wherever within its uncertainty the object truly is."""
        distance_m, angle_rad = np.subtract(self.errors(estimate.pose), sensing_margins(estimate.covariance))
        return bool(distance_m > self.position_tolerance_m or angle_rad > self.yaw_tolerance_rad)


class Goal(Protocol):
    """A task. It keeps no state, so one goal can serve any number of planners."""

    def check(self, scene: Scene) -> None:
        """Raise `PushError` if the task makes no sense in this scene."""

    def aim(self, scene: Scene, pose: Pose2D, previous: Aim | None) -> Aim:
        """Where to head from `pose`, given the aim of the push before."""
