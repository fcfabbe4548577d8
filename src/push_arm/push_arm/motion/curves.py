"""Lines through corners: the shortest that passes some blocks, and its rounding."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra

from push_arm.motion.room import Block
from push_arm.motion.track import points_between
from push_core import Footprint
from push_core.pose import Array, from_frame
from push_core.push import pushes_into_frame, stroke_lengths

_POINTS_PER_ROOT_M = 400  # A corner's time goes with the root of its size. This gives a point in 3 ms.
_TIGHTENING = 0.7
_TIGHTENINGS = 12
_SIMPLIFIED_M = 0.0015
_LONGEST_MITRE = 1.5
_MOST_BLOCKS = 40

_Margins = tuple[Block, float, float]


def rounded(corners: Array, are_clear: Callable[[Array], Array]) -> Array | None:
    """(M, 3) points along the line through (N, 3) corners, or None if that line is not clear.

    Each corner becomes a parabola, the curve of a steady acceleration, as wide as `are_clear` allows.
    """
    corners = corners[np.append(True, np.linalg.norm(np.diff(corners, axis=0), axis=1) > 1e-6)]
    if len(corners) < 3:
        points = points_between(corners[0], corners[-1])
        return points if are_clear(points).all() else None
    inner, widths = corners[1:-1], np.ones(len(corners) - 2)
    ends = np.vstack([corners[0], (inner[1:] + inner[:-1]) / 2, corners[-1]])
    for _ in range(_TIGHTENINGS):
        pieces, last = [], corners[0]
        for corner, before, after, width in zip(inner, ends[:-1], ends[1:], widths, strict=True):
            legs = np.array([before, after]) - corner
            lengths_m = np.linalg.norm(legs, axis=1)
            size_m = width * lengths_m.max()
            legs *= np.minimum(size_m / lengths_m, 1.0)[:, None]
            t = np.linspace(0, 1, math.ceil(_POINTS_PER_ROOT_M * math.sqrt(size_m)) + 8)[:, None]
            pieces += [
                points_between(last, corner + legs[0]),
                corner + (1 - t) ** 2 * legs[0] + t**2 * legs[1],
            ]
            last = corner + legs[1]
        pieces.append(points_between(last, corners[-1]))
        points = np.vstack(pieces)
        spoilt = np.repeat(np.arange(len(pieces)), list(map(len, pieces)))[~are_clear(points)]
        if not len(spoilt):
            return points
        if not (spoilt % 2).any():
            return None
        widths[np.unique(spoilt[spoilt % 2 == 1] // 2)] *= _TIGHTENING
    return None


def shortest_corners(
    start: Array, end: Array, blocks: Sequence[_Margins], allows: Callable[[Array], Array]
) -> Array | None:
    """The (N, 2) corners of the shortest level line between two points, without those; None if there is none.

    Each block comes with the distance that the line keeps from it, and the larger one at which corners lie.
    `allows` tells which of (M, 2) points may be corners.
    """
    line, met, others = np.array([start, end]), list[_Margins](), list(blocks)
    while len(met) < _MOST_BLOCKS:  # Only blocks that a shorter line has met need a place in the graph.
        legs = np.hstack([line[:-1], line[1:]])
        if not (new := [each for each in others if not _are_free(legs, [each]).all()]):
            return line[1:-1]
        met, others = met + new, [each for each in others if each not in new]
        rings = np.vstack([from_frame(block.pose, _ring(block.footprint, off_m)) for block, _, off_m in met])
        if (shortest := _shortest_line(np.vstack([start, end, rings[allows(rings)]]), met)) is None:
            break
        line = shortest
    return None


def _shortest_line(nodes: Array, blocks: Sequence[_Margins]) -> Array | None:
    """From the first node to the second, by way of others."""
    first, second = np.triu_indices(len(nodes), 1)
    legs, lengths_m = np.hstack([nodes[first], nodes[second]]), np.zeros((len(nodes), len(nodes)))
    lengths_m[first, second] = stroke_lengths(legs) * _are_free(legs, blocks)
    previous = dijkstra(lengths_m, directed=False, indices=1, return_predecessors=True)[1]
    way = [0, previous[0]]
    while way[-1] > 1:
        way.append(previous[way[-1]])
    return nodes[way] if way[-1] == 1 else None


def _are_free(legs: Array, blocks: Sequence[_Margins]) -> Array:
    free = np.arange(len(legs))
    for block, least_m, _ in blocks:
        free = free[
            block.footprint.contact_travels(pushes_into_frame(block.pose, legs[free]), least_m) < 1e-9
        ]
    return np.bincount(free, minlength=len(legs)) > 0


@lru_cache(maxsize=2048)
def _ring(footprint: Footprint, off_m: float) -> Array:
    """The corners of a simple outline that lies at least `off_m` outside a footprint."""
    simple = footprint.shape.simplify(_SIMPLIFIED_M)
    off_m += _SIMPLIFIED_M * (len(simple.exterior.coords) < len(footprint.shape.exterior.coords))
    ring = simple.buffer(off_m, join_style="mitre", mitre_limit=_LONGEST_MITRE).exterior
    return shapely.get_coordinates(ring)[:-1]
