"""The tip's motion as positions in time, and the quickest timing of a curve."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from push_core.pose import Array

Position = tuple[float, float, float]

STEP_S = 1 / 240
_SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9  # An average over time keeps every limit, and bounds the jerk.
SMOOTHING_S = (len(_SMOOTHING) - 1) * STEP_S
_ACCELERATION_SHARE = 0.97  # The rest is for the ripple that a curve's straight pieces leave.
_SPEED_SHARE = 0.999
_SPACING_M = 0.001
_SHARP_CHORD = 0.5  # The tip stops where its unit direction changes by more than this at once.


class Stage(StrEnum):
    """The parts of one stroke, in their order. A way round the object has no `LIFT` and no `DESCEND`."""

    PLAN = "plan"
    RELEASE = "release"
    LIFT = "lift"
    TRANSIT = "transit"
    DESCEND = "descend"
    PUSH = "push"
    RETREAT = "retreat"
    STEP_ASIDE = "step_aside"


CONTACT_STAGES = (Stage.RELEASE, Stage.PUSH, Stage.RETREAT)
"""Only in these may the tip touch the object."""


@dataclass(frozen=True, eq=False)
class Track:
    """(N, 3) `positions` of the tip's centre, `step_s` apart, from rest to rest, and their (N,) `stages`."""

    positions: Array
    stages: Array
    step_s: float = STEP_S

    @classmethod
    def along(cls, points: Array, speeds_m_s: Array, stages: Array, acceleration_m_s2: float) -> "Track":
        """The quickest motion through (M, 3) points that lie close together, each with its highest speed."""
        distinct = np.append(True, np.linalg.norm(np.diff(points, axis=0), axis=1) > 1e-9)
        if distinct.sum() < 3:
            return cls(points[:1], stages[:1])
        points, stages = points[distinct], stages[distinct]
        limits = _SPEED_SHARE * speeds_m_s[distinct], _ACCELERATION_SHARE * acceleration_m_s2
        places = _time_optimal_places(points, *limits)
        places = np.pad(places, len(_SMOOTHING) - 1, mode="edge")
        columns = (np.interp(places, np.arange(len(points)), column) for column in points.T)
        positions = np.column_stack([np.convolve(column, _SMOOTHING, "valid") for column in columns])
        positions[[0, -1]] = points[[0, -1]]
        middle = len(_SMOOTHING) // 2
        return cls(positions, stages[np.ceil(places[middle:-middle]).astype(int)]).within(acceleration_m_s2)

    @classmethod
    def line(
        cls, start: ArrayLike, end: ArrayLike, speed_m_s: float, acceleration_m_s2: float, stage: Stage
    ) -> "Track":
        points = points_between(np.asarray(start, float), np.asarray(end, float))
        return cls.along(
            points, np.full(len(points), speed_m_s), np.full(len(points), stage, object), acceleration_m_s2
        )

    @property
    def duration_s(self) -> float:
        return (len(self.positions) - 1) * self.step_s

    @property
    def times_s(self) -> Array:
        return np.arange(len(self.positions)) * self.step_s

    @property
    def start(self) -> Position:
        return tuple(self.positions[0].tolist())

    @property
    def end(self) -> Position:
        return tuple(self.positions[-1].tolist())

    @property
    def length_m(self) -> float:
        return float(self.speeds_m_s.sum() * self.step_s)

    @cached_property
    def speeds_m_s(self) -> Array:
        """(N,): the speed in the step that ends at each position."""
        return (
            np.linalg.norm(np.diff(self.positions, axis=0, prepend=self.positions[:1]), axis=1) / self.step_s
        )

    @cached_property
    def peak_acceleration_m_s2(self) -> float:
        padded = np.pad(self.positions, ((1, 1), (0, 0)), mode="edge")
        return float(np.linalg.norm(np.diff(padded, 2, axis=0), axis=1).max()) / self.step_s**2

    @cached_property
    def in_contact(self) -> Array:
        """(N,): whether the tip may touch the object at each position."""
        return np.any([self.stages == stage for stage in CONTACT_STAGES], axis=0)

    @cached_property
    def _spline(self) -> CubicSpline:
        positions = np.vstack([self.positions, self.positions[-1]])
        return CubicSpline(np.arange(len(positions)) * self.step_s, positions, bc_type="clamped")

    def at(self, times_s: ArrayLike, derivative: int = 0) -> Array:
        """The (..., 3) positions, or their derivatives. The tip rests before the start and after the end."""
        clipped_s = np.clip(times_s, 0.0, self.duration_s)
        values = self._spline(clipped_s, derivative)
        return values * ((clipped_s > 0) & (clipped_s < self.duration_s))[..., None] if derivative else values

    def stages_at(self, times_s: ArrayLike) -> Array:
        steps = np.ceil(np.divide(times_s, self.step_s) - 1e-9).astype(int)
        return self.stages[np.clip(steps, 0, len(self.stages) - 1)]

    def stage_at(self, time_s: float) -> Stage:
        return Stage(str(self.stages_at(time_s)))

    def slowed(self, factor: float) -> "Track":
        return replace(self, step_s=self.step_s * factor)

    def within(self, acceleration_m_s2: float, speeds_m_s: ArrayLike = math.inf) -> "Track":
        """This track, slowed evenly if it must be to keep these limits."""
        factor = max(
            math.sqrt(self.peak_acceleration_m_s2 / acceleration_m_s2), (self.speeds_m_s / speeds_m_s).max()
        )
        return self.slowed(factor * (1 + 1e-9)) if factor > 1 else self

    def led_by(self, lead: Array) -> "Track":
        """What to command an arm whose command is `lead` ahead of its tip, as the object holds the tip back.

        A push that goes on keeps the lead. Otherwise it fades as the tip gets under way.
        """
        if self.stages[0] == Stage.PUSH or not self.duration_s:
            return replace(self, positions=self.positions + lead)
        share = np.minimum(self.times_s / min(self.duration_s, 0.3), 1.0)
        return replace(self, positions=self.positions + np.outer(1 - share**2 * (3 - 2 * share), lead))

    def then(self, other: "Track", overlap_s: float) -> "Track":
        """This track and `other`, which sets off `overlap_s` before this one ends, to round the corner."""
        begins_s = self.duration_s - overlap_s
        times_s = np.arange(math.ceil((begins_s + other.duration_s) / self.step_s) + 1) * self.step_s
        positions = self.at(times_s) + other.at(times_s - begins_s) - other.start
        stages = np.where(times_s < begins_s, self.stages_at(times_s), other.stages_at(times_s - begins_s))
        return Track(positions, stages, self.step_s)

    def braked(self, from_s: float, acceleration_m_s2: float) -> "Track":
        """This track until `from_s`, and then the quickest stop that stays on it.

        With the track's own time running at the rate r, the acceleration is r² a + r' v.
        """
        times_s, rate = list(self.times_s[self.times_s < from_s + self.step_s]), 1.0
        while rate > 0 and times_s[-1] < self.duration_s:
            velocity, own = self.at(times_s[-1], 1), rate**2 * self.at(times_s[-1], 2)
            speed = max(float(np.linalg.norm(velocity)), 1e-9)
            along = float(own @ velocity) / speed
            spare = math.sqrt(
                max((_ACCELERATION_SHARE * acceleration_m_s2) ** 2 - float(own @ own) + along**2, 0)
            )
            rate = min(max(rate - (spare + along) / speed * self.step_s, 0.0), rate)
            times_s.append(times_s[-1] + rate * self.step_s)
        return Track(self.at(times_s), self.stages_at(times_s), self.step_s)


def points_between(start: Array, end: Array) -> Array:
    """(M, 3) points on a line, close enough together for `Track.along`."""
    return np.linspace(start, end, math.ceil(math.dist(start, end) / _SPACING_M) + 4)


def _time_optimal_places(points: Array, speeds_m_s: Array, acceleration_m_s2: float) -> Array:
    """The fractional index into `points` at each step of time."""
    legs = np.diff(points, axis=0)
    lengths_m = np.linalg.norm(legs, axis=1)
    chords = np.linalg.norm(np.diff(legs / lengths_m[:, None], axis=0), axis=1)
    is_stop = np.concatenate([[True], chords > _SHARP_CHORD, [True]])
    at_points = np.concatenate([[0], 2 * chords / (lengths_m[1:] + lengths_m[:-1]), [0]]) * ~is_stop
    curvatures = np.maximum(at_points[1:], at_points[:-1]) + 1e-9
    beside = np.maximum(np.append(curvatures, 0), np.append(0, curvatures))
    squares = np.minimum(speeds_m_s**2, acceleration_m_s2 / beside) * ~is_stop
    _limit_changes(squares, lengths_m, curvatures, acceleration_m_s2)
    v = np.sqrt(squares)
    sums = np.maximum(v[1:] + v[:-1], np.sqrt(lengths_m * acceleration_m_s2))
    times_s = np.append(0, (2 * lengths_m / sums).cumsum())
    even = np.interp(np.arange(times_s[-1] / STEP_S + 1) * STEP_S, times_s, np.arange(len(points)))
    leg = np.minimum(even.astype(int), len(legs) - 1)
    share = even - leg
    return leg + share * (1 + (share - 1) * (np.diff(v) / sums)[leg])


@njit(cache=True)
def _limit_changes(squares: Array, lengths: Array, curvatures: Array, acceleration: float) -> None:
    """Lower each u = v², forwards and then backwards, until (u'/2)² + (curvature u)² ≤ acceleration²."""
    for j in range(2 * len(lengths)):
        i = j if j < len(lengths) else 2 * len(lengths) - 1 - j
        known, reached = (i, i + 1) if i == j else (i + 1, i)
        u, gain, bend = squares[known], 2 * lengths[i] * acceleration, (2 * lengths[i] * curvatures[i]) ** 2
        root = math.sqrt(max((1 + bend) * gain * gain - bend * u * u, 0.0))
        squares[reached] = min(squares[reached], (u + root) / (1 + bend))
