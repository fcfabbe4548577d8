"""A study's summary as text, for the terminal and the page."""

import math
from collections.abc import Sequence

from push_recording.analysis.tables import Row, rate_of

_OF_ONE = {  # One goal has no rates, and its figures are no means.
    **dict.fromkeys(
        ["Reached (95% interval)", "Goals with no result", "False successes, by the simulator"], ""
    ),
    "Pushes a goal": "Pushes",
    "Tip's travel a goal, with lifts": "Tip's travel, with lifts",
    "Time a goal": "Time, with planning",
}
_MISSING = "\N{EN DASH}"


def number(value: float, digits: int = 1, unit: str = "") -> str:
    return f"{value:.{digits}f}{unit}" if math.isfinite(value) else _MISSING


def offset(distance_m: float, angle_rad: float) -> str:
    parts = [number(distance_m * 1000, 2, " mm"), number(math.degrees(angle_rad), 2, "°")]
    return ", ".join(part for part in parts if part != _MISSING) or _MISSING


def summary_lines(summary: Sequence[Row], is_one_goal: bool = False) -> list[list[str]]:
    """A line for each measure that is known of some group: its name, and then a cell for each group."""
    columns = [_measures(row) for row in summary]
    lines = [[name, *(column[name] for column in columns)] for name in columns[0]]
    if is_one_goal:
        lines = [
            [_OF_ONE.get(name, name), cell.removesuffix(".0")]
            for name, cell in lines
            if _OF_ONE.get(name, name)
        ]
    return [line for line in lines if set(line[1:]) != {_MISSING}]


def _measures(row: Row) -> dict[str, str]:
    def pair(kind: str) -> str:
        return offset(row[f"{kind}position_error"], row[f"{kind}yaw_error"])

    return {
        "Reached (95% interval)": str(rate_of(row)),
        "Goals with no result": str(row["without_result"] or _MISSING),
        "False successes, by the simulator": number(row["false_successes"], 0),
        "Final error when reached": pair(""),
        "Pushes a goal": number(row["pushes"]),
        "Tip's travel a goal, with lifts": number(row["travel"], 2, " m"),
        "Time a goal": number(row["looking_s"] + row["planning_s"] + row["pushing_s"], 1, " s"),
        "One-step prediction error": pair("prediction_"),
        "The same, what if": pair("what_if_"),
        "Tracking noise": offset(row["position_noise"], row["yaw_noise"]),
    }
