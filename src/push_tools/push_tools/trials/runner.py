"""Working through the trials that have no outcome yet."""

from collections.abc import Callable
from pathlib import Path

from push_controller import Event, Phase, PoseGoal
from push_controller.execution.results import errors_text, result_fields
from push_core import ErrorCode, PushError
from push_tools.output import notes
from push_tools.trials.series import RETURN_LABEL, Series, Trial, TrialResult

Send = Callable[[PoseGoal, int | None, str, Callable[[Event], None]], Event]
"""Pushes to a goal in at most so many pushes, under a label, reporting its progress. Gives the result."""

_COUNTED_CODES = (ErrorCode.NONE, ErrorCode.UNREACHABLE, ErrorCode.NO_PROGRESS, ErrorCode.PUSH_LIMIT)


def run_series(series: Series, folder: Path, send: Send) -> None:
    """Raises `PushError` at the first fault, cancel or failed return: after those, a person must look.

    A trial that ends in any other way has its outcome saved before anything else moves.
    """
    for number, trial in enumerate(series.trials, 1):
        if trial.outcome:
            continue
        back = send(series.goal_at(trial.start), None, RETURN_LABEL, lambda event: None)
        if not back.reached:
            raise PushError(back.error_code, f"on the way to the start of trial {number}: {back.error_msg}")

        trial.interruptions.append("no result came")  # It stays only if none does.
        series.save(folder)
        done = _attempt(series, trial, send)
        trial.interruptions[-1:] = [] if trial.outcome else [f"{done.error_code.name}: {done.error_msg}"]
        series.save(folder)
        if not trial.outcome:
            raise PushError(done.error_code, f"in trial {number}: {done.error_msg}")
        how = errors_text(done.position_error, done.yaw_error) if done.reached else done.error_code.name
        notes.print(f"Trial {number} of {len(series.trials)}, {trial.category}: {done.pushes} pushes, {how}")


def _attempt(series: Series, trial: Trial, send: Send) -> Event:
    errors = {}

    def note(event: Event) -> None:
        if event.phase is not Phase.OBSERVING and event.estimate:
            errors[event.pushes] = (event.position_error, event.yaw_error)

    done = send(series.goal_at(trial.target), series.max_pushes, trial.category, note)
    if done.error_code in _COUNTED_CODES:
        note(done)
        trial.outcome = TrialResult(**result_fields(done), errors=errors)
    return done
