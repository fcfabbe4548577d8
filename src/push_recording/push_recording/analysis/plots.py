"""The report's figures. Groups are told apart by colour alone, and the page gives the key."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from push_core.pose import Array, motion_between
from push_recording.analysis.arm_faults import FORCES
from push_recording.analysis.statistics import THRESHOLDS
from push_recording.analysis.study import StudiedGoal, Study
from push_recording.analysis.tables import PHASES, Row
from push_recording.bags.arm_trace import ArmTrace

_COLOURS = ("#2563d9", "#e07b12", "#1b9e6b", "#b0379b", "#7a5c2e", "#0e9bb5", "#c9372c", "#5b6673")
_PHASE_COLOURS = ("#8fb4f5", "#f6b545", "#22303c")
_FAINT, _SOFT, _FAULT_COLOUR = "#dfe4ea", "#77808a", "#c9372c"
_WIDTH_IN, _HEIGHT_IN = 11.0, 3.1
_FAULT_HEIGHT_IN, _AFTER_FAULT_S = 2.4, 0.5
_MAX_CURVES = 60


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def panels(count: int, width_in: float = _WIDTH_IN) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure((width_in, _HEIGHT_IN), layout="constrained")
    (row,) = figure.subplots(1, count, squeeze=False)
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=_FAINT, lw=0.7)
        axes.set_axisbelow(True)
    return figure, row


def success(study: Study, rows: Sequence[Row]) -> Figure:
    figure, (axes,) = panels(1)
    for index, group in enumerate(study.groups):
        rate, low, high = np.array([[r["rate"], r["low"], r["high"]] for r in rows if r["group"] == group]).T
        places = np.arange(len(rate)) + 0.5 * ((index + 0.5) / len(study.groups) - 0.5)
        axes.errorbar(
            places, rate, np.abs([rate - low, high - rate]), fmt="o", color=colour(index), capsize=3
        )
    axes.set_xticks(range(len(THRESHOLDS)), list(THRESHOLDS))
    axes.set(ylim=(-0.04, 1.04), ylabel="goals that ended within")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def effort(study: Study) -> Figure:
    figure, (counts, travels, errors) = panels(3)
    ended = [[case.goal for case in cases if case.goal.result] for cases in study.groups.values()]
    most = max(case.goal.pushes for case in study.cases)
    bins = np.arange(-0.5, most + 1 + most // 25, most // 25 + 1).tolist()
    colours = [colour(index) for index in range(len(ended))]
    counts.hist([[goal.pushes for goal in goals] for goals in ended], bins, color=colours, rwidth=0.85)
    counts.set(xlabel="pushes", ylabel="goals")
    for goals, cases, ink in zip(ended, study.groups.values(), colours, strict=True):
        travels_m = [sum(step.travel_m for step in goal.steps.values()) for goal in goals]
        travels.plot([goal.pushes for goal in goals], travels_m, "o", color=ink, ms=4, alpha=0.6)
        for case in cases[:: len(cases) // _MAX_CURVES + 1]:
            distances_mm = [1000 * distance_m for distance_m, _ in case.errors.values()]
            errors.plot(list(case.errors), distances_mm, color=ink, lw=1, alpha=max(0.3, len(cases) ** -0.5))
    travels.set(xlabel="pushes", ylabel="tip's travel (m)", xlim=(-0.5, most + 0.5), ylim=(0, None))
    errors.set_yscale("symlog", linthresh=1, linscale=0.4)
    errors.set(xlabel="pushes", ylabel="distance to go (mm)", ylim=(0, None))
    errors.yaxis.set_major_formatter("{x:g}")
    for axis in (counts.xaxis, counts.yaxis, travels.xaxis, errors.xaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def time_spent(summary: Sequence[Row]) -> Figure:
    figure, (axes,) = panels(1)
    figure.set_figheight(1.1 + 0.35 * len(summary))
    left_s = np.zeros(len(summary))
    for name, ink in zip(PHASES, _PHASE_COLOURS, strict=True):
        spent_s = np.nan_to_num([row[name] for row in summary])
        axes.barh(range(len(summary)), spent_s, 0.6, left_s, color=ink, label=name.removesuffix("_s"))
        left_s += spent_s
    axes.set_yticks(range(len(summary)), [row["group"] for row in summary], parse_math=False)
    axes.set(xlabel="mean seconds a goal")
    axes.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def predictions(study: Study, what_if: bool = False) -> Figure:
    figure, row = panels(3)
    scales = np.array([1000, 1000, math.degrees(1)])
    for index, cases in enumerate(study.groups.values()):
        pairs = np.reshape(list(_motions(cases, what_if)), (-1, 2, 3)) * scales
        for axes, (predicted, observed) in zip(row, pairs.transpose(2, 1, 0), strict=True):
            axes.plot(predicted, observed, "o", color=colour(index), ms=5, alpha=0.6, mew=0, rasterized=True)
    for axes, name in zip(row, ("x (mm)", "y (mm)", "yaw (°)"), strict=True):
        axes.axline((0, 0), slope=1, color=_SOFT, lw=0.8, zorder=1)
        axes.set(xlabel=f"predicted {name}", ylabel=f"observed {name}")
    return figure


def noise(study: Study) -> Figure:
    figure, (position, yaw) = panels(2)
    for index, cases in enumerate(study.groups.values()):
        numbers, (position_m, yaw_rad) = [c.number for c in cases], np.array([c.goal.noise for c in cases]).T
        position.plot(numbers, 1000 * position_m, "o", color=colour(index), ms=4, alpha=0.7)
        yaw.plot(numbers, np.degrees(yaw_rad), "o", color=colour(index), ms=4, alpha=0.7)
    for axes, name in ((position, "position (mm)"), (yaw, "yaw (°)")):
        axes.set(xlabel="goal", ylabel=name, ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def arm_fault(trace: ArmTrace) -> Figure:
    """Force and tracking error against time, with a line at the fault."""
    figure, (forces, errors) = panels(2)
    figure.set_figheight(_FAULT_HEIGHT_IN)
    for (topic, name), ink in zip(FORCES.items(), (_FAULT_COLOUR, _SOFT), strict=True):
        if samples := trace.forces.get(topic):
            times_s, forces_n = np.transpose(samples)
            forces.plot(times_s - trace.fault_s, forces_n, color=ink, label=name)
            forces.legend(frameon=False, loc="upper left")
    times_s = np.array([each.time_s for each in trace.tracking_errors])
    errors.plot(
        times_s - trace.fault_s,
        np.degrees([each.angle_rad for each in trace.tracking_errors]),
        color=colour(0),
    )
    for axes, name in ((forces, "force (N)"), (errors, "largest joint error (°)")):
        axes.axvline(0, color=_SOFT, ls="--", lw=1)
        span_s = (trace.begun_s - trace.fault_s, _AFTER_FAULT_S)
        axes.set(xlabel="seconds from the fault", ylabel=name, xlim=span_s, ylim=(0, None))
    return figure


def _motions(cases: Sequence[StudiedGoal], what_if: bool) -> Iterator[Array]:
    """(2, 3) for each push: the predicted and the observed motion, in the object's frame before it."""
    for case in cases:
        for number, step in case.goal.steps.items():
            predicted = case.alternatives[number].predicted if what_if else step.predicted
            if predicted and step.after:
                motions = motion_between(step.before, np.array([predicted, step.after]))
                yield motions * [1, 1, math.nan if step.scene.object.footprint.is_disc else 1]
