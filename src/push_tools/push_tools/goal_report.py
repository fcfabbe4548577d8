"""A goal's progress and result, as commands show them."""

import math
from typing import Any

import typer

from push_controller.loop import Event, Phase
from push_tools.output import notes, print_json, results


def errors_text(distance_m: float, angle_rad: float) -> str:
    return f"{distance_m * 1000:.1f} mm and {math.degrees(angle_rad):.1f}°"


def show_progress(event: Event) -> None:
    """One line for each push."""
    if event.phase is Phase.PUSHING:
        notes.print(f"Push {event.pushes + 1}: {errors_text(event.position_error, event.yaw_error)} to go")


def result_fields(done: Event) -> dict[str, Any]:
    """The keys of the action's result."""
    return {
        "error_code": done.error_code,
        "error_msg": done.error_msg,
        "final_pose": done.pose._asdict() if done.pose else None,
        "position_error": done.position_error,
        "yaw_error": done.yaw_error,
        "pushes": done.pushes,
    }


def report_result(done: Event, as_json: bool, **more: Any) -> None:
    """Print the result, with the action's keys and `more` in JSON, and exit unless the goal was reached."""
    if as_json:
        print_json(result_fields(done) | more)
    elif done.reached:
        errors = errors_text(done.position_error, done.yaw_error)
        results.print(f"Reached in {done.pushes} push{'' if done.pushes == 1 else 'es'}, {errors} off")
    if not done.reached:
        notes.print(f"push: {done.error_code.name}: {done.error_msg}", style="red")
        raise typer.Exit(1)
