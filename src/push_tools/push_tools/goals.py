"""The goal that a command line describes."""

from pathlib import Path

from push_controller import PathGoal, PoseGoal
from push_controller.goals.path_goal import MAX_WAYPOINTS
from push_core import InputError, Pose2D
from push_core.data.tables import read_path


def goal_of(
    target: tuple[float | None, float | None, float | None],
    path: Path | None,
    position_tolerance_m: float,
    yaw_tolerance_rad: float,
    ignore_yaw: bool,
    any_symmetric_yaw: bool,
) -> PoseGoal | PathGoal:
    given = [value for value in target if value is not None]
    if len(given) != (0 if path else 3):
        raise InputError("give either X Y YAW or --path FILE")
    if path is None:
        return PoseGoal(
            Pose2D.of(given), position_tolerance_m, yaw_tolerance_rad, ignore_yaw, any_symmetric_yaw
        )
    if any_symmetric_yaw:
        raise InputError("--any-symmetric-yaw applies to a pose, not to a path")
    waypoints = read_path(path, MAX_WAYPOINTS)
    return PathGoal(waypoints[:, : 2 if ignore_yaw else 3], position_tolerance_m, yaw_tolerance_rad)
