"""Where each object is to end, worked out from the goals."""

import math
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from push_controller.arranging.floor import ASIDE_TOLERANCE_M, Floor, Thing
from push_controller.goals.goal import invalid_goal, sensing_margins
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD, PoseGoal
from push_controller.planning.limits import Limits
from push_core import ErrorCode, Estimate, Footprint, Pose2D, PushError, Scene
from push_core.pose import wrap

_TURNS_RAD = np.radians(sorted(range(-175, 181, 5), key=abs))
_ENOUGH_ROOM_M = 0.02
_PASSES = 3
_SPARE_M = 0.0015  # Between two goals, beyond the clearance, since neither is met exactly.
_FINEST = 0.001, math.radians(0.7)
_ROOM_PER_MARGIN = 1.3
_MARGINS_BETWEEN_LOOKS = 3.0
_MOST_YAW_RAD = 0.99
_SETTING_OFF_M = 0.3  # Any move at all takes as long as pushing this far.


def check_known(scene: Scene, names: Iterable[str]) -> None:
    for name in names:
        if name not in scene.prisms:
            raise invalid_goal(
                f"the scene has no object {str(name)[:40]!r}; it has {', '.join(scene.prisms)}"
            )


def check_names(scene: Scene, goals: Mapping[str, PoseGoal], groups: Iterable[Collection[str]]) -> None:
    """Raise `INVALID_GOAL` unless the goals and the groups of interchangeable objects suit the scene."""
    prisms, grouped = scene.prisms, [name for group in groups for name in group]
    if not goals:
        raise invalid_goal("no object has a goal")
    if any(isinstance(group, str) for group in groups):
        raise invalid_goal("interchangeable should be a list of groups, as in [['left', 'right']]")
    check_known(scene, (*goals, *grouped))
    for name in grouped:
        if grouped.count(name) > 1:
            raise invalid_goal(f"{name} is listed twice as interchangeable; merge its groups")
    for name, goal in goals.items():
        if not isinstance(goal, PoseGoal):
            raise invalid_goal(f"the goal of {name} should be a PoseGoal, not a {type(goal).__name__}")
    for group in groups:
        for one, other in combinations(group, 2):
            if (prisms[one].footprint, prisms[one].height) != (prisms[other].footprint, prisms[other].height):
                raise invalid_goal(f"{one} and {other} differ in shape, so they are not interchangeable")


def assigned(
    scene: Scene,
    goals: Mapping[str, PoseGoal],
    groups: Iterable[Collection[str]],
    poses: Mapping[str, Pose2D],
) -> dict[str, PoseGoal]:
    """The goals by name, with those of each group dealt out so that the least pushing is needed."""

    def effort_m(name: str, goal: PoseGoal) -> float:
        aim = goal.aim(alone := scene.focus(name, {}), poses[name], None)
        distance_m, angle_rad = aim.errors(poses[name])
        is_off = not aim.is_within_tolerance(poses[name])
        return distance_m + alone.object.footprint.lever_m * angle_rad + _SETTING_OFF_M * is_off

    result = dict(goals)
    for names in map(list, groups):
        if shared := [result.pop(name) for name in names if name in result]:
            efforts_m = [[effort_m(name, goal) for goal in shared] for name in names]
            result |= {names[i]: shared[j] for i, j in zip(*linear_sum_assignment(efforts_m), strict=True)}
    return result


def sites_of(floor: Floor, goals: Mapping[str, PoseGoal], poses: Mapping[str, Pose2D]) -> dict[str, Pose2D]:
    """A whole pose for each goal, such that all fit on the table together; or `UNREACHABLE`.

    A free yaw keeps clear of the `poses` of the objects with no goal, if it can.
    """
    scene, sites = floor.scene, {}
    for name, goal in goals.items():
        aim = goal.aim(scene.focus(name, {}), poses[name], None)
        sites[name] = aim.target if aim.has_yaw else aim.target._replace(yaw=poses[name].yaw)
    for name in [name for name, goal in goals.items() if goal.ignore_yaw] * _PASSES:
        turned = np.insert(
            np.tile(sites[name][:2], (len(_TURNS_RAD), 1)), 2, poses[name].yaw + _TURNS_RAD, axis=1
        )
        needed_m, wanted_m = (
            np.min(list(Limits(scene.focus(name, others)).room(turned, depths=True).values()), axis=0)
            for others in (sites, {**poses, **sites})
        )
        scores = 100 * np.minimum(needed_m, 2 * _SPARE_M) + np.minimum(wanted_m, _ENOUGH_ROOM_M)
        x, y, yaw = turned[scores.argmax()].tolist()
        sites[name] = Pose2D(x, y, float(wrap(yaw)))
    for one, other in combinations(map(Thing, sites, sites.values()), 2):
        if (gap_m := floor.gap_m(one, other)) < (least_m := scene.clearance + _SPARE_M):
            how = f"be {gap_m * 1000:.1f} mm apart, and the clearance needs {least_m * 1000:.1f}"
            raise PushError(
                ErrorCode.UNREACHABLE,
                f"at their goals {one.name} and {other.name} would {how if gap_m > 0 else 'overlap'}",
            )
    return sites


def staying(seen: Estimate, asked: Collection[PoseGoal]) -> PoseGoal:
    """The goal of an object that has none: no finer than the others, nor than two looks can be compared."""
    margin_m, margin_rad = np.multiply(_MARGINS_BETWEEN_LOOKS, sensing_margins(seen.covariance)).tolist()
    position_m = max(POSITION_TOLERANCE_M, margin_m, min(each.position_tolerance_m for each in asked))
    yaw_rad = max(YAW_TOLERANCE_RAD, margin_rad, min(each.yaw_tolerance_rad for each in asked))
    home = seen.pose._replace(yaw=float(wrap(seen.pose.yaw)))
    return PoseGoal(home, min(position_m, 0.5), min(yaw_rad, _MOST_YAW_RAD))


def aside(spot: Pose2D, footprint: Footprint, seen: Estimate) -> PoseGoal:
    margin_m, margin_rad = np.multiply(_ROOM_PER_MARGIN, sensing_margins(seen.covariance)).tolist()
    yaw_rad = ASIDE_TOLERANCE_M / max(footprint.lever_m, 2 * ASIDE_TOLERANCE_M) + margin_rad
    return PoseGoal(spot, ASIDE_TOLERANCE_M + margin_m, min(yaw_rad, _MOST_YAW_RAD))


def refined(goal: PoseGoal, site: Pose2D, seen: Estimate) -> PoseGoal:
    """A goal at the very site, and as fine as such a look can confirm with ease."""
    margin_m, margin_rad = np.multiply(_ROOM_PER_MARGIN, sensing_margins(seen.covariance)).tolist()
    position_m, yaw_rad = _FINEST[0] + margin_m, min(_FINEST[1] + margin_rad, _MOST_YAW_RAD)
    return PoseGoal(site, min(goal.position_tolerance_m, position_m), min(goal.yaw_tolerance_rad, yaw_rad))
