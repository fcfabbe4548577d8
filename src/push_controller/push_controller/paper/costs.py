"""The paper's objectives (section 3.3), in square metres."""

import math
from dataclasses import dataclass

import numpy as np

from push_controller.goals.goal import Aim
from push_controller.planning.limits import OBSTACLE, Limits
from push_controller.planning.problem import Problem
from push_controller.planning.rollout import Cost, Rollout
from push_core import Pose2D
from push_core.pose import Array, pose_errors

_POSING_YAW_M2 = 0.025
_FOLLOWING_YAW_M2 = 0.01
_AVOIDING_YAW_M2 = 0.3
_AVOIDING_YAW_WITHIN_M = 0.05
_TRAVEL_FREE_WITHIN_M = 0.02
_PROXIMITY_WEIGHT = 10.0
_PROXIMITY_PER_M = 100 * math.log(10)
_PROXIMITY_WITHIN_M = 0.01


@dataclass(frozen=True)
class PoseDifference:
    """Eq. 5 at the end of the rollout. Towards a goal it is Eq. 6; over one push to a waypoint, Eq. 8."""

    target: Pose2D
    yaw_weight_m2: float

    def __call__(self, rollout: Rollout) -> Array:
        distance_m, angle_rad = pose_errors(rollout.poses[:, -1], self.target)
        return distance_m**2 + self.yaw_weight_m2 * angle_rad**2


@dataclass(frozen=True)
class RobotTravel:
    """The term that Eq. 7 adds: the squared way from the tip to the sampled start."""

    aim: Aim

    def __call__(self, rollout: Rollout) -> Array:
        distance_m, _ = self.aim.errors(rollout.start.pose)
        if rollout.tip is None or distance_m < _TRAVEL_FREE_WITHIN_M:
            return np.zeros(len(rollout.poses))
        return distance_m / 4 * ((rollout.pushes[:, 0, :2] - rollout.tip) ** 2).sum(axis=1)


@dataclass(frozen=True)
class Proximity:
    """Eq. 9, from the least gaps of the object and of the tip to any obstacle."""

    limits: Limits

    def __call__(self, rollout: Rollout) -> Array:
        object_room_m = self.limits.room(rollout.sweep)[OBSTACLE].min(axis=2)
        rooms_m = object_room_m, self.limits.tip_room(rollout.pushes)
        gaps_m = np.maximum(np.min(rooms_m, axis=2) + rollout.scene.clearance, 0.0)
        penalty = _PROXIMITY_WEIGHT * np.exp(-_PROXIMITY_PER_M * gaps_m).sum(axis=0)
        return penalty * (gaps_m.min(axis=0) < _PROXIMITY_WITHIN_M)


def objective(problem: Problem, robot_travel: bool) -> list[Cost]:
    """The paper's terms for the task at hand, with the weights of its section 4.1."""
    aim, avoiding = problem.aim, problem.limits.has_obstacles
    if aim.waypoint is not None:
        yaw_weight_m2 = _FOLLOWING_YAW_M2
    elif avoiding:
        yaw_weight_m2 = _AVOIDING_YAW_M2 * (aim.errors(problem.start.pose)[0] < _AVOIDING_YAW_WITHIN_M)
    else:
        yaw_weight_m2 = _POSING_YAW_M2
    costs: list[Cost] = [PoseDifference(aim.waypoint or aim.target, yaw_weight_m2 * aim.has_yaw)]
    if avoiding:
        costs.append(Proximity(problem.limits))
    elif robot_travel and aim.waypoint is None:
        costs.append(RobotTravel(aim))
    return costs
