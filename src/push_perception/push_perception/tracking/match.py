"""How well an outline at a fitted pose matches one frame.

With m the offset of a rim point in units of its tolerance, capped at 1, and means taken over the rim,

    score = (2 mean((confirmed + near) (1 - 2 m²) - 2 missing - overhang) + top_seen - 4 top_empty) / 3.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numba import njit

from push_core.pose import Array, rotate
from push_perception.tracking.edges import EDGE, KIND, MISSING, OCCLUDED, OFFSET, OVERHANG, PIXEL

_MATCH = (0.002, 1.3)
_NEAR = (0.0045, 2.5)
"""How far off the rim may lie, in metres or in pixels. Real edges are ragged, and real boxes bulge."""
_CORNER_M = 0.005
_MAX_RAGGED_PX = 1.5
_LEEWAY_PER_PX, _LEEWAY_PER_M, _MAX_LEEWAY = 0.15, 160.0, 0.38
_DIRECTIONS = rotate((1.0, 0.0), np.arange(16) * math.tau / 16)


@dataclass(frozen=True)
class Rim:
    """The rim at the fitted pose, with `scans` and `walls` from `edges` less what the fit explains.

    The fitted size has moved each point out by `resized_m`. More top is no surprise where the points just
    `outside` lie in one of the `obstacles`. At `empty` points the camera sees past the top just inside the
    rim; elsewhere an edge that comes early may be a mere hole in the depth.
    """

    points: Array
    scans: Array
    walls: Array
    resized_m: Array
    outside: Array
    obstacles: Sequence[shapely.Geometry]
    empty: Array


@dataclass(frozen=True)
class Match:
    """Shares of the rim that are `confirmed`, `near` enough, `missing`, or lost in an `overhang` of more top.

    An `occluded` share is hidden, with more top beyond. `top_seen` and `top_empty` are shares of the top.
    `open_ended` says that the thing goes on past a whole side, and `opposite_sides` that two such
    sides are seen. `leeway` is how much more of the rim a wrong thing could match because the size was
    fitted and the edges are ragged. `score` compares fits to one frame; 1 is perfect.
    """

    confirmed: float
    near: float
    missing: float
    overhang: float
    occluded: float
    top_seen: float
    top_empty: float
    open_ended: bool
    opposite_sides: bool
    leeway: float
    misfit_m: float
    score: float

    @property
    def visible(self) -> float:
        return max(self.confirmed + self.near + self.missing + self.overhang, 1e-9)

    @property
    def disagreement(self) -> float:
        """The share of the visible rim that is not where the fit puts it, with near misses as half."""
        return (self.near / 2 + self.missing + self.overhang) / self.visible


@njit(cache=True)
def along_rim(values: Array) -> Array:
    """The running mean over neighbouring points."""
    means = np.zeros(len(values))
    for i in range(len(values)):
        for step in range(-3, 4):
            means[i] += values[(i + step) % len(values)] / 7
    return means


def compare(rim: Rim, ragged_px: float, surprise_m: float, top_seen: float, top_empty: float) -> Match:
    """Classify each point of the rim, with more tolerance for a sensor whose edges wander by `ragged_px`.

    `surprise_m` is how far the fitted size is from the one expected, beyond its own deviation.
    """
    scans, walls, ragged_px = rim.scans, rim.walls, min(ragged_px, _MAX_RAGGED_PX)
    kinds, seen = scans[:, KIND], scans[:, KIND] == EDGE
    offsets_m = along_rim(scans[:, OFFSET] * seen) / np.maximum(along_rim(1.0 * seen), 1e-9) * seen
    slack_m = 2 * ragged_px * scans[:, PIXEL]
    match_m, near_m = (np.maximum(metres, px * scans[:, PIXEL]) + slack_m for metres, px in (_MATCH, _NEAR))
    misses = np.maximum(
        np.abs(offsets_m) / match_m, np.abs(along_rim(walls[:, 0].copy())) / (_MATCH[0] + slack_m / 2)
    )
    confirmed = (seen | (kinds <= OCCLUDED) & (walls[:, 1] > 4)) & (misses <= 1)
    near = seen & ~confirmed & (np.abs(offsets_m) <= near_m)
    at_corner = rim.points[:, 4] <= _CORNER_M * (1 + 1.5 * ragged_px)
    missing = ((kinds == MISSING) | (offsets_m < -near_m) & rim.empty) & ~at_corner
    overhang, occluded = (kinds == OVERHANG) | (offsets_m > near_m), (kinds == OCCLUDED) & ~confirmed
    if len(asked := np.flatnonzero(overhang | occluded)):
        for region in rim.obstacles:
            explained = asked[shapely.contains_xy(region, *rim.outside[asked].T)]
            overhang[explained] = occluded[explained] = False
    misses = np.hypot(misses, rim.resized_m / near_m)

    facing = np.maximum(_DIRECTIONS @ rim.points[:, 2:4].T, 0) ** 4
    ends = facing @ (confirmed | near)
    rim_score = np.mean((confirmed | near) * (1 - 2 * np.minimum(misses, 1) ** 2) - 2 * missing - overhang)
    return Match(
        float(confirmed.mean()),
        float(near.mean()),
        float(missing.mean()),
        float(overhang.mean()),
        float(occluded.mean()),
        top_seen,
        top_empty,
        open_ended=bool(np.any(facing @ overhang > 2 * ends + 0.1 * facing.sum(axis=1) + 2)),
        opposite_sides=bool(np.minimum(ends, np.roll(ends, len(ends) // 2)).max() > 0.02 * len(scans)),
        leeway=min(_LEEWAY_PER_PX * ragged_px + _LEEWAY_PER_M * surprise_m, _MAX_LEEWAY),
        misfit_m=math.sqrt(
            np.minimum(offsets_m**2 + seen * rim.resized_m**2, near_m**2).sum() / max(seen.sum(), 1)
        ),
        score=float(2 * rim_score + top_seen - 4 * top_empty) / 3,
    )
