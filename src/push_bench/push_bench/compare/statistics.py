"""Paired differences from a baseline that met the same cases, with 95% confidence intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from push_core.pose import Array
from push_recording.analysis.statistics import Rate, mean
from push_recording.analysis.tables import Row

MEASURES = ("seconds", "pushes")
_LEVEL = 0.975


class Interval(NamedTuple):
    """NaN where there are too few episodes."""

    mean: float
    low: float
    high: float


def mean_interval(differences: Array) -> Interval:
    """Student's interval: mean ± t s / √n."""
    if len(differences) < 2:
        return Interval(mean(differences), math.nan, math.nan)
    centre, half = differences.mean(), stats.t.ppf(_LEVEL, len(differences) - 1) * stats.sem(differences)
    return Interval(float(centre), float(centre - half), float(centre + half))


def rate_interval(successes: Array, baseline: Array) -> Interval:
    """The difference of two success rates, of which only b and c of the n pairs disagree.

    It is (b - c) / n ± z √(b + c - (b - c)² / n) / n, with half an episode added to each of the four kinds
    of pair, so that a few episodes that all agree do not give an interval of no width.
    """
    won, lost, count = (successes & ~baseline).sum(), (~successes & baseline).sum(), len(baseline) + 2
    half = stats.norm.ppf(_LEVEL) * math.sqrt(won + lost + 1 - (won - lost) ** 2 / count)
    low, high = np.clip((won - lost + np.array([-half, half])) / count, -1, 1).tolist()
    return Interval(float((won - lost) / len(baseline)), low, high)


def column(rows: Sequence[Row], name: str) -> Array:
    return np.array([row[name] for row in rows])


def summary_row(rows: Sequence[Row], baseline: Sequence[Row]) -> Row:
    """Means are over the contender's successes, and differences over the episodes in which both succeeded."""
    successes, of_baseline = column(rows, "success"), column(baseline, "success")
    rate, both = Rate.of(successes.tolist()), successes & of_baseline
    summary: Row = {
        "contender": rows[0]["contender"],
        "episodes": rate.total,
        "successes": rate.successes,
        "success_low": rate.low,
        "success_high": rate.high,
        "false_successes": int(column(rows, "false_success").sum()),
        **{name: mean(column(rows, name)[successes]) for name in MEASURES},
        "planning_s": mean(column(rows, "planning_s")),
    }
    if rows is baseline:
        return summary
    intervals = {
        name: mean_interval((column(rows, name) - column(baseline, name))[both]) for name in MEASURES
    }
    for name, interval in {"success": rate_interval(successes, of_baseline), **intervals}.items():
        summary |= dict(zip(difference_columns(name), interval, strict=True))
    return summary | {"pairs": int(both.sum())}


def difference_columns(measure: str) -> list[str]:
    return [f"{measure}_difference{end}" for end in ("", "_low", "_high")]
