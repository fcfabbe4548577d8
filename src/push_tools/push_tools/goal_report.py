"""A goal's progress and result, as commands show them."""

from typing import Any

import typer

from push_controller.execution.loop import Event, Phase
from push_controller.execution.results import errors_text, result_fields
from push_tools.output import notes, print_json, results


def show_progress(event: Event) -> None:
    """One line for each push."""
    if event.phase is Phase.PUSHING:
        notes.print(f"Push {event.pushes + 1}: {errors_text(event.position_error, event.yaw_error)} to go")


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
