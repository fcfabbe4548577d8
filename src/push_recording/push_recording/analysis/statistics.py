"""Rates with confidence intervals, and thresholds of accuracy."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

Errors = tuple[float, float]
"""A distance in metres and an angle in radians."""

THRESHOLDS: dict[str, Errors] = {
    "5 cm": (0.05, math.inf),
    "2 cm": (0.02, math.inf),
    "1 cm": (0.01, math.inf),
    "1 cm, 10°": (0.01, math.radians(10)),
    "1 cm, 5°": (0.01, math.radians(5)),
    "5 mm, 2°": (0.005, math.radians(2)),
    "3 mm, 2°": (0.003, math.radians(2)),
}


class Rate(NamedTuple):
    """A share with its 95% Wilson interval; NaN if there was nothing to count."""

    successes: int
    total: int
    rate: float
    low: float
    high: float

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Rate":
        from scipy.stats import binomtest  # Here, as it takes half a second to load.

        listed = list(outcomes)
        if not listed:
            return cls(0, 0, math.nan, math.nan, math.nan)
        hits, total = sum(listed), len(listed)
        low, high = binomtest(hits, total).proportion_ci(method="wilson")
        return cls(hits, total, hits / total, float(low), float(high))

    def __str__(self) -> str:
        if not self.total:
            return "none"
        return f"{self.successes}/{self.total} ({self.low * 100:.0f}-{self.high:.0%})"


def is_within(errors: Errors, threshold: Errors) -> bool:
    return bool(errors[0] <= threshold[0] and errors[1] <= threshold[1])


def pushes_until(errors: Mapping[int, Errors], threshold: Errors) -> int | None:
    """The number of pushes after which the object was first seen this close."""
    return min((pushes for pushes, each in errors.items() if is_within(each, threshold)), default=None)


def mean(values: Iterable[float | None]) -> float:
    """The mean of the values that are known; NaN if none is."""
    known = [value for value in values if value is not None and math.isfinite(value)]
    return float(np.mean(known)) if known else math.nan
