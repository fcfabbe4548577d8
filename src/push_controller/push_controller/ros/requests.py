"""What clients ask of `push_server`: goals of its actions, and other obstacles."""

import math
from typing import Any, TypeAlias

import numpy as np
from geometry_msgs.msg import Pose, PoseStamped
from push_msgs.action import Arrange, FollowPath, PushToPose
from push_msgs.msg import ObjectGoal, ObstacleArray
from pydantic import ValidationError

from push_controller.arranging.layout import naming
from push_controller.arranging.progress import Arrangement
from push_controller.goals.goal import invalid_goal
from push_controller.goals.path_goal import MAX_WAYPOINTS, PathGoal
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD, PoseGoal
from push_controller.planning.planner import MAX_PUSHES
from push_core import ErrorCode, Obstacle, Pose2D, PushError
from push_core.ros import conversions
from push_core.scene.things import MAX_OBJECTS, MAX_OBSTACLES

Request: TypeAlias = PushToPose.Goal | FollowPath.Goal | Arrange.Goal


def goal_from(request: Request) -> PoseGoal | PathGoal | Arrangement:
    """The goal of a request in the table frame, or `PushError`. A tolerance of zero leaves the default."""
    return _arrangement(request) if isinstance(request, Arrange.Goal) else _goal_of_one(request)


def _arrangement(request: Arrange.Goal) -> Arrangement:
    goals, groups = dict[str, Any](), dict[str, list[str]]()
    for each in request.goals[: MAX_OBJECTS + 1]:
        if each.name in goals:
            raise invalid_goal(f"{each.name[:40]!r} has two goals")
        with naming(each.name[:40]):
            goals[each.name] = _goal_of_one(each)
        groups.setdefault(each.group, []).append(each.name)
    return Arrangement(goals, [names for group, names in groups.items() if group])


def _goal_of_one(request: PushToPose.Goal | FollowPath.Goal | ObjectGoal) -> PoseGoal | PathGoal:
    try:
        if isinstance(request, FollowPath.Goal):
            return PathGoal(_waypoints(request), *_tolerances(request))
        target = conversions.flat_pose_from(request.target.pose)
    except ValueError as error:
        part = "path" if isinstance(request, FollowPath.Goal) else "target"
        raise PushError(ErrorCode.INVALID_GOAL, f"{part}: {error}") from None
    return PoseGoal(target, *_tolerances(request), request.ignore_yaw, request.any_symmetric_yaw)


def goal_fields(request: Request) -> dict[str, Any]:
    """The part of a `PushEvent` that records the goal, be it good or bad."""
    if isinstance(request, Arrange.Goal):  # The events of its moves have their own goals.
        return {
            "target": conversions.planar_message([math.nan] * 3),
            "max_pushes": request.max_pushes or MAX_PUSHES,
        }
    fields: dict[str, Any] = dict(
        zip(("position_tolerance", "yaw_tolerance"), _tolerances(request), strict=True)
    )
    if isinstance(request, FollowPath.Goal):
        poses = [conversions.pose_from(each.pose) for each in request.path.poses[:MAX_WAYPOINTS]]
        return fields | {
            "target": conversions.planar_message(poses[-1] if poses else [math.nan] * 3),
            "waypoints": conversions.floats_message(poses),
            "max_pushes": request.max_pushes,
            "ignore_yaw": not is_oriented(request),
        }
    return fields | {
        "target": conversions.planar_message(conversions.pose_from(request.target.pose)),
        "max_pushes": request.max_pushes or MAX_PUSHES,
        "ignore_yaw": request.ignore_yaw,
        "any_symmetric_yaw": request.any_symmetric_yaw,
    }


def obstacles_from(message: ObstacleArray) -> tuple[Obstacle, ...]:
    """Raises `ValueError` unless a scene could hold every one of them."""
    conversions.check_frame(message.header)
    if len(message.obstacles) > MAX_OBSTACLES:
        raise ValueError(f"{len(message.obstacles)} obstacles is over the limit of {MAX_OBSTACLES}")
    obstacles = []
    for index, obstacle in enumerate(message.obstacles):
        try:
            obstacles.append(conversions.obstacle_from(obstacle))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, (f"obstacles[{index}]", *problem["loc"][:1])))
            raise ValueError(f"{where}: {problem['msg'].removeprefix('Value error, ')}") from None
        except ValueError as error:
            raise ValueError(f"obstacles[{index}]: {error}") from None
    return tuple(obstacles)


def _tolerances(request: Request) -> tuple[float, float]:
    return request.position_tolerance or POSITION_TOLERANCE_M, request.yaw_tolerance or YAW_TOLERANCE_RAD


def is_oriented(request: FollowPath.Goal) -> bool:
    if request.orientations != request.ORIENTATIONS_IF_GIVEN:
        return request.orientations == request.ORIENTATIONS_FOLLOWED
    turns = (each.pose.orientation for each in request.path.poses)
    return any(q.x or q.y or q.z or q.w not in (0.0, 1.0) for q in turns)


def _waypoints(request: FollowPath.Goal) -> np.ndarray:
    if request.orientations > request.ORIENTATIONS_IGNORED:
        raise ValueError(f"orientations is {request.orientations}; use one of the ORIENTATIONS constants")
    if not request.path.poses:
        raise ValueError("it holds no poses")
    oriented = is_oriented(request)

    def checked(index: int, stamped: PoseStamped) -> Pose2D:
        pose = stamped.pose if oriented else Pose(position=stamped.pose.position)
        try:
            return conversions.flat_pose_from(pose)
        except ValueError as error:
            raise ValueError(f"poses[{index}]: {error}") from None

    poses = np.array([checked(index, stamped) for index, stamped in enumerate(request.path.poses)])
    return poses if oriented else poses[:, :2]
