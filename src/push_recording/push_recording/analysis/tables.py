"""A study as rows in SI units, for CSV and JSON. NaN is a number that is not known."""

import csv
import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from push_controller import Event, Phase
from push_controller.execution.results import result_fields
from push_core import Pose2D, Push
from push_core.data.episodes import COLUMNS
from push_recording.analysis.arm_faults import fault_cells
from push_recording.analysis.statistics import THRESHOLDS, Rate, is_within, mean, pushes_until
from push_recording.analysis.study import UNKNOWN, StudiedGoal, Study
from push_recording.analysis.what_if import Alternative

Row = dict[str, Any]

PHASES = {"looking_s": Phase.OBSERVING, "planning_s": Phase.PLANNING, "pushing_s": Phase.PUSHING}
PUSH_TABLE_COLUMNS = ("episode", *COLUMNS)
_PUSH_COLUMNS = ("start_x", "start_y", "end_x", "end_y")
_FORMULA_STARTS = ("=", "+", "-", "@")


def goal_row(case: StudiedGoal) -> Row:
    """A goal's row, which begins with the action's result. Without a result, `error_code` is None."""
    goal = case.goal
    if goal.result:
        result = result_fields(goal.result)
    else:
        unfinished = Event(Phase.DONE, goal.pushes, error_msg="the recording ends before this goal does")
        result = result_fields(unfinished) | {"error_code": None}
    return {
        "bag": case.bag,
        "goal": case.number,
        "outcome": case.outcome,
        **result,
        "target": goal.target._asdict(),
        "position_tolerance": goal.tolerances[0],
        "yaw_tolerance": goal.tolerances[1],
        "waypoints": len(goal.waypoints),
        "true_position_error": case.true_errors[0],
        "true_yaw_error": case.true_errors[1],
        "travel": sum(step.travel_m for step in goal.steps.values()),
        **{name: goal.seconds_in[phase] for name, phase in PHASES.items()},
        "position_noise": goal.noise[0],
        "yaw_noise": goal.noise[1],
        "started": datetime.fromtimestamp(goal.started_s, UTC).isoformat(timespec="seconds"),
        "label": goal.label,
        "namespace": goal.namespace,
        "preset": goal.preset,
        "seed": goal.seed,
        "model": goal.model,
        "model_identity": goal.model_identity,
        "goal_id": goal.id,
        **fault_cells(case.arm_trace),
    }


def push_rows(case: StudiedGoal) -> Iterator[Row]:
    """A row for each push, which begins with the columns of a push table.

    A steered stroke has a row for each stretch. All but its last hold nothing more than their number.
    """
    for number, step in sorted(case.goal.steps.items()):
        *earlier, last = (
            {
                "episode": case.goal.id,
                **_pose_cells("", before),
                **_push_cells("", push),
                **_pose_cells("next_", after),
                "bag": case.bag,
                "goal": case.number,
                "push": number,
                "object": step.moving,
            }
            for before, push, after in step.pieces
        )
        row = last | {
            **_push_cells("planned_", step.planned),
            **_pose_cells("predicted_", step.predicted),
            **_error_cells("prediction_", case.miss(step, step.predicted)),
            **_error_cells("", case.left.get(number, UNKNOWN)),
            "travel": step.travel_m,
            "planning_s": step.planning_s,
        }
        if case.alternatives:
            other: Alternative = case.alternatives[number]
            row |= {
                **_pose_cells("what_if_predicted_", other.predicted),
                **_error_cells("what_if_", case.miss(step, other.predicted)),
                **_push_cells("what_if_", other.chosen),
                "what_if_remark": other.remark,
            }
        yield from (dict.fromkeys(row) | each for each in earlier)
        yield row


def object_rows(case: StudiedGoal) -> Iterator[Row]:
    """A row for each object of an arrangement, as it was last seen."""
    for each in case.goal.objects:
        yield {
            "bag": case.bag,
            "goal": case.number,
            "object": each.name,
            "placed": each.placed,
            "pushes": each.pushes,
            **_pose_cells("final_", each.pose),
            **_pose_cells("target_", each.target),
            **_error_cells("", (each.position_error, each.yaw_error)),
            **_error_cells("true_", case.true_errors_by_name.get(each.name, (UNKNOWN, False))[0]),
        }


def summary_row(group: str, cases: Sequence[StudiedGoal]) -> Row:
    """Means for a goal, over the goals that have a result, and for a push, over every push."""
    ended = [goal_row(case) for case in cases if case.goal.result]
    pushes = [row for case in cases for row in push_rows(case) if row["travel"] is not None]
    scored = [case for case in cases if math.isfinite(case.true_errors[0])]
    of_goals = ("pushes", "travel", *PHASES, "position_noise", "yaw_noise")
    of_pushes = [f"{kind}_{part}_error" for kind in ("prediction", "what_if") for part in ("position", "yaw")]
    reached = [row for row in ended if row["outcome"] == "reached"]
    return {
        "group": group,
        "bag": cases[0].bag,
        **Rate.of(case.goal.reached for case in cases if case.goal.result)._asdict(),
        "without_result": len(cases) - len(ended),
        "false_successes": sum(case.is_false_success for case in scored) if scored else math.nan,
        **{name: mean(row[name] for row in reached) for name in ("position_error", "yaw_error")},
        **{name: mean(row[name] for row in ended) for name in of_goals},
        **{name: mean(row.get(name) for row in pushes) for name in of_pushes},
    }


def threshold_rows(group: str, cases: Sequence[StudiedGoal]) -> Iterator[Row]:
    """How many goals ended within each threshold, and after how many pushes those first came within it."""
    ended = [case for case in cases if case.goal.result]
    for name, threshold in THRESHOLDS.items():
        within = [is_within(case.final_errors, threshold) for case in ended]
        needed = (
            pushes_until(case.errors, threshold) for case, hit in zip(ended, within, strict=True) if hit
        )
        yield {"group": group, "threshold": name, **Rate.of(within)._asdict(), "pushes": mean(needed)}


def tables_of(study: Study) -> dict[str, list[Row]]:
    objects = [row for case in study.cases for row in object_rows(case)]
    return {
        "goals": [goal_row(case) for case in study.cases],
        "pushes": [row for case in study.cases for row in push_rows(case)],
        "summary": [summary_row(*group) for group in study.groups.items()],
        "thresholds": [row for group in study.groups.items() for row in threshold_rows(*group)],
        **({"objects": objects} if objects else {}),
    }


def rate_of(row: Row) -> Rate:
    return Rate(*(row[name] for name in Rate._fields))


def write_csv(path: Path, rows: Sequence[Row], leading: Sequence[str] = ()) -> None:
    """The header begins with the `leading` columns, even if there is no row."""
    flat = [dict(_cells(row)) for row in rows]
    header = dict.fromkeys(chain(leading, *flat))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(header))
        writer.writeheader()
        writer.writerows(flat)


def _cells(row: Row) -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if name in ("final_pose", "target"):
            yield from _cells(_pose_cells(f"{name.removesuffix('_pose')}_", value and Pose2D(**value)))
        elif isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
            yield name, f"'{value}"  # A spreadsheet would run it.
        else:
            yield name, "" if isinstance(value, float) and math.isnan(value) else value


def _pose_cells(prefix: str, pose: Pose2D | None) -> Row:
    return {prefix + name: value for name, value in zip(Pose2D._fields, pose or [math.nan] * 3, strict=True)}


def _push_cells(prefix: str, push: Push | None) -> Row:
    values = [*push.start, *push.end] if push else [math.nan] * 4
    return {prefix + name: value for name, value in zip(_PUSH_COLUMNS, values, strict=True)}


def _error_cells(prefix: str, errors: tuple[float, float]) -> Row:
    return {f"{prefix}position_error": errors[0], f"{prefix}yaw_error": errors[1]}
