"""The paper's simulated experiments: Tables 2 and 3, and Figs. 6 to 10."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from push_bench.cases import FAR_M, NEAR_M, paper_cases
from push_bench.episodes import Outcome, run_cases
from push_bench.planning.models import one_step_errors_table
from push_bench.report import Options, Report, Section

_THRESHOLDS = {
    "5 cm": (0.05, math.inf),
    "2 cm": (0.02, math.inf),
    "1 cm": (0.01, math.inf),
    "3 mm + 2°": (0.003, math.radians(2)),
}
_TABLE_3 = {"3 mm, 2°": (0.003, math.radians(2), 0.303), "7.5 mm, 5°": (0.0075, math.radians(5), 0.886)}
_DISTANCES = {"short": NEAR_M, "long": FAR_M}
_EXPERIMENTS = (
    ("paper-basic", "short", "under 20 to 1 cm"),
    ("paper-improved", "short", "about half of basic"),
    ("paper-improved-narrow", "short", "about half of basic"),
    ("paper-improved", "long", ""),
    ("paper-improved-narrow", "long", ""),
)
_OBJECTIVES = {"Eq. 6": ("", "crimson"), "Eq. 7": ("-eq7", "grey")}
_CATEGORIES = "123456"

Experiment = dict[str, list[Outcome]]


def reproduce(options: Options) -> Report:
    """The paper gives Figs. 6 to 10 only as plots, so what its text says of them stands beside ours."""
    results: dict[tuple[str, str], Experiment] = {}
    rows = []
    for preset, distances, claim in _EXPERIMENTS:
        cases, experiment = paper_cases(options.seed, options.count, _DISTANCES[distances]), {}
        for objective, (suffix, _) in _OBJECTIVES.items():
            name = preset + suffix
            experiment[objective] = outcomes = run_cases(cases, name, options, preset=name)
            rows.append(
                {"preset": preset, "objective": objective, "goals": distances, "reached": _share(outcomes)}
                | {name: _mean_pushes(outcomes, threshold) for name, threshold in _THRESHOLDS.items()}
                | {"travel (m)": _mean_travel(outcomes), "paper": claim}
            )
        results[preset, distances] = experiment

    table_3 = [
        {"threshold": name}
        | {
            preset: _share(results[preset, "short"]["Eq. 6"], (distance_m, angle_rad))
            for preset in ("paper-basic", "paper-improved")
        }
        | {"paper's method": 1.0, "paper's model-free baseline": model_free}
        for name, (distance_m, angle_rad, model_free) in _TABLE_3.items()
    ]
    basic = {("paper-basic", "short"): results.pop(("paper-basic", "short"))}
    short, long = ({key: each for key, each in results.items() if key[1] == name} for name in _DISTANCES)
    few = Options(options.seed, options.count and math.ceil(options.count / 10))
    return Report(
        [
            one_step_errors_table(few, even_friction=True),
            Section("Table 3: share of episodes that reach a threshold", table_3),
            Section("Figs. 6-10: mean pushes to each threshold, and the tip's travel", rows),
        ],
        {
            "fig6": _pushes_figure("Fig. 6: the basic controller", basic),
            "fig7": _travel_figure("Fig. 7: travel, basic controller", basic),
            "fig8": _pushes_figure("Fig. 8: short goals", short),
            "fig9": _pushes_figure("Fig. 9: long goals", long),
            "fig10": _travel_figure("Fig. 10: travel, improved controller", results),
        },
    )


def _share(outcomes: Sequence[Outcome], threshold: tuple[float, float] | None = None) -> float:
    return float(
        np.mean([t.pushes_to(*threshold) is not None if threshold else t.succeeded for t in outcomes])
    )


def _mean_pushes(outcomes: Sequence[Outcome], threshold: tuple[float, float]) -> float:
    """An episode that never came that close counts with all of its pushes."""
    return float(
        np.mean([t.pushes if (needed := t.pushes_to(*threshold)) is None else needed for t in outcomes])
    )


def _mean_travel(outcomes: Sequence[Outcome]) -> float:
    return float(np.mean([outcome.travel_m for outcome in outcomes]))


def _bars(
    axes: Axes, experiment: Experiment, measure: Callable[[Sequence[Outcome]], float], title: str
) -> None:
    for shift, (objective, (_, colour)) in zip((-0.2, 0.2), _OBJECTIVES.items(), strict=True):
        groups = {
            int(name): [t for t in experiment[objective] if t.case.label == name] for name in _CATEGORIES
        }
        heights = {place + shift: measure(outcomes) for place, outcomes in groups.items() if outcomes}
        axes.bar(list(heights), list(heights.values()), 0.4, color=colour, label=objective, zorder=2)
    axes.set(title=title, xlabel="category", xticks=range(1, 7))
    axes.grid(axis="y", alpha=0.3)


def _pushes_figure(title: str, results: dict[tuple[str, str], Experiment]) -> Figure:
    figure = Figure((12, 0.6 + 2.8 * len(results)), layout="constrained")
    grid = figure.subplots(len(results), len(_THRESHOLDS), sharey=True, squeeze=False)
    for row, ((preset, _), experiment) in zip(grid, results.items(), strict=True):
        for axes, (name, threshold) in zip(row, _THRESHOLDS.items(), strict=True):
            _bars(axes, experiment, partial(_mean_pushes, threshold=threshold), f"to {name}")
        row[0].set_ylabel(f"pushes, {preset}")
    grid[0, 0].legend()
    figure.suptitle(title)
    return figure


def _travel_figure(title: str, results: dict[tuple[str, str], Experiment]) -> Figure:
    figure = Figure((1.5 + 3.4 * len(results), 3.6), layout="constrained")
    (row,) = figure.subplots(1, len(results), sharey=True, squeeze=False)
    for axes, ((preset, distances), experiment) in zip(row, results.items(), strict=True):
        _bars(axes, experiment, _mean_travel, f"{preset}, {distances} goals")
    row[0].set_ylabel("tip's travel (m)")
    row[0].legend()
    figure.suptitle(title)
    return figure
