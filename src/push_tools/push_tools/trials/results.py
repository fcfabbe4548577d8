"""A series as the paper's Table 4 and Fig. 15."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from push_core import ErrorCode
from push_recording.analysis import plots
from push_recording.analysis.statistics import THRESHOLDS, Rate, mean, pushes_until
from push_recording.analysis.tables import Row, rate_of
from push_recording.analysis.wording import number
from push_tools.output import print_table
from push_tools.trials.series import Series, TrialResult

_STOP = THRESHOLDS["1 cm"]
_ANGLES_DEG = (5, 10)
_PAPER = {"short": "0.86, 0.97", "long": "0.875, 0.98", "random": "0.9, 0.95"}
_STEPS = ("5 cm", "2 cm", "1 cm", "goal")
_BAR = 12
_MAX_PANELS = 24


def _by_category(series: Series) -> dict[str, list[TrialResult]]:
    outcomes = defaultdict(list)
    for trial in series.trials:
        if trial.outcome:
            outcomes[trial.category].append(trial.outcome)
    return outcomes


def _yaw_at_stop_rad(outcome: TrialResult) -> float:
    """The paper stopped once the object was within 1 cm, and only then looked at its yaw."""
    pushes = pushes_until(outcome.errors, _STOP)
    return math.inf if pushes is None else outcome.errors[pushes][1]


def table_4(series: Series) -> list[Row]:
    rows = []
    for category, outcomes in _by_category(series).items():
        yaws_deg = [math.degrees(_yaw_at_stop_rad(outcome)) for outcome in outcomes]
        rates = {f"within_{limit}_deg": Rate.of(yaw <= limit for yaw in yaws_deg) for limit in _ANGLES_DEG}
        rates["reached"] = Rate.of(outcome.error_code is ErrorCode.NONE for outcome in outcomes)
        rows.append({"category": category} | {name: rate._asdict() for name, rate in rates.items()})
    return rows


def figure_15(series: Series) -> list[Row]:
    """The mean pushes until each threshold, over the trials that came within it."""
    rows = []
    for category, outcomes in _by_category(series).items():
        row: Row = {"category": category}
        for name in _STEPS[:-1]:
            row[name] = mean(pushes_until(outcome.errors, THRESHOLDS[name]) for outcome in outcomes)
        rows.append(row | {"goal": mean(o.pushes for o in outcomes if o.error_code is ErrorCode.NONE)})
    return rows


def trial_rows(series: Series) -> list[Row]:
    """The trials that have an outcome."""
    return [
        {
            "trial": index,
            "category": trial.category,
            **{f"start_{axis}": value for axis, value in trial.start._asdict().items()},
            "target": trial.target._asdict(),
            **trial.outcome.model_dump(exclude={"errors"}),
            "interruptions": "; ".join(trial.interruptions),
        }
        for index, trial in enumerate(series.trials, 1)
        if trial.outcome
    ]


def print_results(table: Sequence[Row], steps: Sequence[Row]) -> None:
    print_table(
        "Table 4: yaw when first within 1 cm, with 95% intervals",
        ["Trials", *(f"Under {limit}°" for limit in _ANGLES_DEG), "The paper's", "Goal reached"],
        map(_table_line, table),
    )
    most = max((row[name] for row in steps for name in _STEPS if row[name] > 0), default=1.0)

    def bar(pushes: float) -> str:
        return f"{number(pushes)} " + "█" * (round(_BAR * pushes / most) if pushes > 0 else 0)

    print_table(
        "Fig. 15: mean pushes",
        ["Trials", *(f"To {name}" for name in _STEPS)],
        ([row["category"], *(bar(row[name]) for name in _STEPS)] for row in steps),
    )


def draw_figure_15(steps: Sequence[Row]) -> Figure:
    """A panel for each of the first categories."""
    steps = steps[:_MAX_PANELS]
    figure, panels = plots.panels(len(steps), 3.6 * len(steps))
    for index, (axes, row) in enumerate(zip(panels, steps, strict=True)):
        axes.sharey(panels[0])
        axes.bar(_STEPS, [row[name] for name in _STEPS], color=plots.colour(index))
        axes.set_title(row["category"], parse_math=False)
        axes.set(xlabel="distance from the target", ylabel="mean pushes")
    return figure


def _table_line(row: dict[str, Any]) -> list[str]:
    category, *rates, reached = row.values()
    return [
        category,
        *(str(rate_of(rate)) for rate in rates),
        _PAPER.get(category, ""),
        str(rate_of(reached)),
    ]
