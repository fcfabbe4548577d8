"""Goals on the command line: reading one, and showing its progress and result."""

from pathlib import Path
from typing import Any

import typer

from push_controller import Event, PathGoal, Phase, PoseGoal
from push_controller.arranging.progress import Arrangement
from push_controller.execution.results import errors_text, result_fields
from push_controller.goals.path_goal import MAX_WAYPOINTS
from push_core import InputError, Pose2D
from push_core.data.tables import read_path
from push_tools.goals_file import read_goals
from push_tools.output import notes, print_json, results


def goal_of(
    target: tuple[float | None, float | None, float | None],
    path: Path | None,
    position_tolerance_m: float,
    yaw_tolerance_rad: float,
    ignore_yaw: bool,
    any_symmetric_yaw: bool,
    goals: Path | None = None,
) -> PoseGoal | PathGoal | Arrangement:
    given = [value for value in target if value is not None]
    if goals and not (given or path):
        return read_goals(goals, position_tolerance_m, yaw_tolerance_rad, ignore_yaw, any_symmetric_yaw)
    if ignore_yaw and len(given) == 2:
        given.append(0.0)
    if goals or len(given) != (0 if path else 3):
        raise InputError("give either X Y YAW, X Y with --ignore-yaw, --path FILE, or --goals FILE")
    if path is None:
        return PoseGoal(
            Pose2D.of(given), position_tolerance_m, yaw_tolerance_rad, ignore_yaw, any_symmetric_yaw
        )
    if any_symmetric_yaw:
        raise InputError("--any-symmetric-yaw applies to a pose, not to a path")
    waypoints = read_path(path, MAX_WAYPOINTS)
    return PathGoal(waypoints[:, : 2 if ignore_yaw else 3], position_tolerance_m, yaw_tolerance_rad)


def show_progress(event: Event) -> None:
    """One line for each push, however often it is steered."""
    is_steered = event.plan and event.plan.pose[:2] != (event.pose or ())[:2]
    if event.phase is Phase.PUSHING and not is_steered:
        of = f" of {event.moving}" if event.moving else ""
        notes.print(
            f"Push {event.pushes + 1}{of}: {errors_text(event.position_error, event.yaw_error)} to go"
        )


def report_result(done: Event, as_json: bool, **more: Any) -> None:
    """Print the result, with the action's keys and `more` in JSON, and exit unless the goal was reached."""
    pushes = f"{done.pushes} push{'' if done.pushes == 1 else 'es'}"
    if as_json:
        print_json(result_fields(done) | more)
    elif done.reached and done.objects:
        for each in done.objects:
            where = (
                f"{errors_text(each.position_error, each.yaw_error)} off" if each.target else "out of the way"
            )
            results.print(f"{each.name} is {where}")
        results.print(f"Arranged in {pushes}, in {done.seconds:.1f} s")
    elif done.reached:
        errors = errors_text(done.position_error, done.yaw_error)
        results.print(f"Reached in {pushes}, {errors} off, in {done.seconds:.1f} s")
    if not done.reached:
        notes.print(f"push: {done.error_code.name}: {done.error_msg}", style="red")
        raise typer.Exit(1)
