"""Figures as wide as a two-column page. Contenders differ in colour and in dashes, so grey print works."""

import itertools
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from push_bench.compare.statistics import MEASURES, column, difference_columns
from push_recording.analysis.tables import Row

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
}
_WIDTH_IN = 7.0
_COLOURS = ("#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", "--", "-.", ":")
_LABELS = {"success": "Success rate (points)", "seconds": "Simulated time (s)", "pushes": "Pushes"}


def save_plots(folder: Path, episodes: Mapping[str, Sequence[Row]], summaries: Sequence[Row]) -> None:
    with matplotlib.rc_context(_STYLE):
        for name, figure in {"reached": _reached(episodes), "differences": _differences(summaries)}.items():
            for suffix in (".pdf", ".png"):
                figure.savefig((folder / name).with_suffix(suffix), dpi=200)


def _reached(episodes: Mapping[str, Sequence[Row]]) -> Figure:
    """The share of all episodes that had succeeded by each time, and by each number of pushes."""
    figure = Figure((_WIDTH_IN, 2.6), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 2, sharey=True), MEASURES, strict=True):
        spent = {
            name: np.sort(column(rows, measure)[column(rows, "success")]) for name, rows in episodes.items()
        }
        end = 1.05 * max(values.max(initial=1) for values in spent.values())
        for (name, values), colour, dashes in zip(
            spent.items(), itertools.cycle(_COLOURS), itertools.cycle(_DASHES)
        ):
            shares = 100 * np.r_[np.arange(len(values) + 1), len(values)] / len(episodes[name])
            axes.step(np.r_[0, values, end], shares, dashes, where="post", color=colour, lw=1.2, label=name)
        axes.set(xlabel=_LABELS[measure], xlim=(0, end), ylim=(-2, 102))
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(color="#e5e5e5", lw=0.5)
    figure.axes[0].set_ylabel("Goals reached (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _differences(summaries: Sequence[Row]) -> Figure:
    baseline, *others = summaries
    figure = Figure((_WIDTH_IN, 0.9 + 0.35 * len(others)), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 3, sharey=True), _LABELS, strict=True):
        axes.axvline(0, color="#999999", lw=0.8)
        for place, (row, colour) in enumerate(zip(others, itertools.cycle(np.roll(_COLOURS, -1)))):
            centre, low, high = (
                row[name] * (100 if measure == "success" else 1) for name in difference_columns(measure)
            )
            axes.plot([low, high], [place, place], "|-", color=colour, lw=1.2)
            axes.plot(centre, place, "o", color=colour, ms=4)
        axes.set(xlabel=_LABELS[measure], ylim=(len(others) - 0.5, -0.5))
        axes.set_yticks(range(len(others)), [textwrap.fill(row["contender"], 34) for row in others])
    figure.suptitle(f"Paired difference from {baseline['contender']}, with 95% confidence intervals", size=8)
    return figure
