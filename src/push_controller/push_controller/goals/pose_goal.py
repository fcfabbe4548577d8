"""The task of reaching one pose."""

import math
from dataclasses import dataclass

import numpy as np

from push_controller.goals.goal import Aim, invalid_goal
from push_controller.planning.limits import check_destinations
from push_core import Pose2D, Scene
from push_core.pose import Array, wrap

POSITION_TOLERANCE_M = 0.003
YAW_TOLERANCE_RAD = math.radians(2)
_MAX_YAW_RAD = 4 * math.pi


def check_pose_values(poses: Array) -> None:
    """Refuse (N, 2) or (N, 3) poses that are not finite, or that look like degrees."""
    if not np.isfinite(poses).all():
        raise invalid_goal("the goal holds a number that is not finite")
    if (largest := np.abs(poses[:, 2:]).max(initial=0.0)) > _MAX_YAW_RAD:
        raise invalid_goal(f"the goal has a yaw of {largest:g}; use radians, not degrees")


def check_tolerances(position_m: float, yaw_rad: float) -> None:
    if not 0 < position_m <= 0.5:
        raise invalid_goal(f"the position tolerance is {position_m:g}; give 0 to 0.5, in metres")
    if not (0 < yaw_rad < 1 or abs(yaw_rad - math.pi) < 0.01):  # Pi accepts any yaw.
        raise invalid_goal(
            f"the yaw tolerance is {yaw_rad:g}; give radians, not degrees, above 0 and under 1 (2° is 0.035),"
            " or ignore the yaw"
        )


@dataclass(frozen=True)
class PoseGoal:
    """Bring the object's frame to `target`. With `any_symmetric_yaw`, a pose that looks the same will do."""

    target: Pose2D
    position_tolerance_m: float = POSITION_TOLERANCE_M
    yaw_tolerance_rad: float = YAW_TOLERANCE_RAD
    ignore_yaw: bool = False
    any_symmetric_yaw: bool = False

    def __post_init__(self) -> None:
        if np.shape(self.target) != (3,):
            raise invalid_goal(f"the target should be x, y and yaw, not {self.target}")
        object.__setattr__(self, "target", Pose2D.of(self.target))
        check_pose_values(np.array([self.target]))
        check_tolerances(self.position_tolerance_m, self.yaw_tolerance_rad)

    def check(self, scene: Scene) -> None:
        check_destinations(scene, np.array([self.target]), any_yaw=self.ignore_yaw)

    def aim(self, scene: Scene, pose: Pose2D, previous: Aim | None) -> Aim:
        footprint, target = scene.object.footprint, self.target
        if self.ignore_yaw or footprint.is_disc:
            return Aim(target, self.position_tolerance_m, math.inf)
        if self.any_symmetric_yaw:
            twins = footprint.twins(target)
            target = Pose2D.of(twins[np.abs(wrap(twins[:, 2] - pose.yaw)).argmin()])
        return Aim(target, self.position_tolerance_m, self.yaw_tolerance_rad)
