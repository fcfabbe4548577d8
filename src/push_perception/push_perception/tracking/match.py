"""How well an outline at a fitted pose matches one frame.

With m the offset of a rim point in units of its tolerance, capped at 1, and means taken over the rim,

    score = (2 mean((confirmed + near) (1 - 2 m²) - 2 missing - overhang) + top_seen - 4 top_empty) / 3.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from push_core.pose import Array, rotate
from push_perception.tracking.edges import EDGE, KIND, MISSING, OCCLUDED, OFFSET, OVERHANG, PIXEL

_MATCH = (0.002, 1.3)
_NEAR = (0.0045, 2.5)
"""How far off the rim may lie, in metres or in pixels. Real edges are ragged, and real boxes bulge."""
_CORNER_M = 0.005
_DIRECTIONS = rotate((1.0, 0.0), np.arange(16) * math.tau / 16)


@dataclass(frozen=True)
class Match:
    """Shares of the rim that are `confirmed`, `near` enough, `missing`, or lost in an `overhang` of more top.

    An `occluded` share is hidden, with more top beyond. `top_seen` and `top_empty` are shares of the top.
    `open_ended` says that the thing goes on past a whole side, and `opposite_sides` that two such
    sides are seen. `score` compares fits to one frame; 1 is perfect.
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
    misfit_m: float
    score: float

    @property
    def visible(self) -> float:
        return max(self.confirmed + self.near + self.missing + self.overhang, 1e-9)

    @property
    def disagreement(self) -> float:
        """The share of the visible rim that is not where the fit puts it, with near misses as half."""
        return (self.near / 2 + self.missing + self.overhang) / self.visible


def along_rim(values: Array) -> Array:
    """The running mean over neighbouring points."""
    return uniform_filter1d(values.astype(float), 7, mode="wrap")


def compare(
    rim: Array, scans: Array, walls: Array, at_obstacle: Array, empty: Array, tops: tuple[float, float]
) -> Match:
    """Classify each rim point by `scans` and `walls` from `edges`, with the sensor's bias taken out.

    Points `at_obstacle` may have a listed obstacle's top outside them. At `empty` points the camera sees
    past the top just inside the rim; elsewhere an edge that comes early may be a mere hole in the depth.
    """
    top_seen, top_empty = tops
    kinds, seen = scans[:, KIND], scans[:, KIND] == EDGE
    offsets_m = along_rim(scans[:, OFFSET] * seen) / np.maximum(along_rim(seen), 1e-9) * seen
    match_m, near_m = (np.maximum(metres, pixels * scans[:, PIXEL]) for metres, pixels in (_MATCH, _NEAR))
    misses = np.maximum(np.abs(offsets_m) / match_m, np.abs(along_rim(walls[:, 0])) / _MATCH[0])
    confirmed = (seen | (kinds <= OCCLUDED) & (walls[:, 1] > 4)) & (misses <= 1)
    near = seen & ~confirmed & (np.abs(offsets_m) <= near_m)
    missing = ((kinds == MISSING) | (offsets_m < -near_m) & empty) & (rim[:, 4] > _CORNER_M)
    overhang = ((kinds == OVERHANG) | (offsets_m > near_m)) & ~at_obstacle

    facing = np.maximum(_DIRECTIONS @ rim[:, 2:4].T, 0) ** 4
    ends = facing @ (confirmed | near)
    rim_score = np.mean((confirmed | near) * (1 - 2 * np.minimum(misses, 1) ** 2) - 2 * missing - overhang)
    return Match(
        float(confirmed.mean()),
        float(near.mean()),
        float(missing.mean()),
        float(overhang.mean()),
        float(np.mean((kinds == OCCLUDED) & ~confirmed & ~at_obstacle)),
        top_seen,
        top_empty,
        open_ended=bool(np.any(facing @ overhang > 2 * ends + 0.1 * facing.sum(axis=1) + 2)),
        opposite_sides=bool(np.minimum(ends, np.roll(ends, len(ends) // 2)).max() > 0.02 * len(rim)),
        misfit_m=math.sqrt(np.minimum(offsets_m**2, near_m**2).sum() / max(seen.sum(), 1)),
        score=float(2 * rim_score + top_seen - 4 * top_empty) / 3,
    )
