"""What speaks for and against a fitted pose."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from push_core.pose import Array, rotate
from push_perception.tracking import edges

_MATCH = (0.002, 1.3)
_NEAR = (0.0045, 2.5)
"""How far off the rim may lie, in metres or in pixels. Real edges are ragged, and real boxes bulge."""
_CORNER_M = 0.005
_DIRECTIONS = rotate((1.0, 0.0), np.arange(16) * math.tau / 16)


@dataclass(frozen=True)
class Evidence:
    """Shares of the rim that are `confirmed`, `near` enough, `missing`, or lost in an `overhang` of more top.

    A `veiled` share is hidden, with more top beyond. `top_seen` and `top_empty` are shares of the top.
    `open_ended` says that the thing goes on past a whole side, and `gripped` that two opposite sides are
    seen. `score` compares fits to one frame; 1 is perfect.
    """

    confirmed: float
    near: float
    missing: float
    overhang: float
    veiled: float
    top_seen: float
    top_empty: float
    open_ended: bool
    gripped: bool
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


def weigh(
    rim: Array, scans: Array, walls: Array, excused: Array, hollow: Array, top_seen: float, top_empty: float
) -> Evidence:
    """`scans` and `walls` are as from `edges`, free of the sensor's bias.

    At `excused` points more top outside is a known obstacle's. At `hollow` ones the camera sees through the
    top just inside; elsewhere an early edge may be a mere hole.
    """
    kinds, seen = scans[:, 0], scans[:, 0] == edges.EDGE
    offsets_m = along_rim(scans[:, 1] * seen) / np.maximum(along_rim(seen), 1e-9) * seen
    match_m, near_m = (np.maximum(metres, pixels * scans[:, 2]) for metres, pixels in (_MATCH, _NEAR))
    misses = np.maximum(np.abs(offsets_m) / match_m, np.abs(along_rim(walls[:, 0])) / _MATCH[0])
    confirmed = (seen | (kinds <= edges.VEILED) & (walls[:, 1] > 4)) & (misses <= 1)
    near = seen & ~confirmed & (np.abs(offsets_m) <= near_m)
    missing = ((kinds == edges.MISSING) | (offsets_m < -near_m) & hollow) & (rim[:, 4] > _CORNER_M)
    overhang = ((kinds == edges.OVERHANG) | (offsets_m > near_m)) & ~excused

    facing = np.maximum(_DIRECTIONS @ rim[:, 2:4].T, 0) ** 4
    ends = facing @ (confirmed | near)
    rim_score = np.mean((confirmed | near) * (1 - 2 * np.minimum(misses, 1) ** 2) - 2 * missing - overhang)
    return Evidence(
        float(confirmed.mean()),
        float(near.mean()),
        float(missing.mean()),
        float(overhang.mean()),
        float(np.mean((kinds == edges.VEILED) & ~confirmed & ~excused)),
        top_seen,
        top_empty,
        open_ended=bool(np.any(facing @ overhang > 2 * ends + 0.1 * facing.sum(axis=1) + 2)),
        gripped=bool(np.minimum(ends, np.roll(ends, len(ends) // 2)).max() > 0.02 * len(rim)),
        misfit_m=math.sqrt(np.minimum(offsets_m**2, near_m**2).sum() / max(seen.sum(), 1)),
        score=float(2 * rim_score + top_seen - 4 * top_empty) / 3,
    )
