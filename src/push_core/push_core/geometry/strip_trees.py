"""The distance between two outlines, in a time that hardly grows with their number of vertices.

A strip tree halves an outline again and again. Node 1 is all of it, and node k has the children 2 k and
2 k + 1. A node's stretch of the outline lies within its width of the chord between the stretch's ends, so
the distance between two stretches is that between their chords, give or take the sum of their widths.
"""

import math

import numpy as np
from numba import njit

from push_core.pose import Array, Point

STACK_DEPTH = 128  # More than the depths of any two trees together.


@njit(cache=True, inline="always")
def _vertex(outline: Array, index: int) -> Point:
    index = 0 if index == len(outline) else index
    return outline[index, 0], outline[index, 1]


@njit(cache=True, inline="always", error_model="numpy")
def _squared_distance(point: Point, a: Point, b: Point) -> float:
    """The squared distance from a point to the segment between a and b."""
    ex, ey, px, py = b[0] - a[0], b[1] - a[1], point[0] - a[0], point[1] - a[1]
    share = min(max((px * ex + py * ey) / (ex * ex + ey * ey + 1e-30), 0.0), 1.0)
    return (px - share * ex) ** 2 + (py - share * ey) ** 2


@njit(cache=True, inline="always")
def _side(point: Point, a: Point, b: Point) -> float:
    return (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])


@njit(cache=True)
def strip_widths(outline: Array) -> Array:
    """The width of every node of the tree of (N, 2) vertices, (4 N,)."""
    widths, waiting = np.zeros(4 * len(outline)), [(1, 0, len(outline))]
    while waiting:
        node, first, last = waiting.pop()
        start, end = _vertex(outline, first), _vertex(outline, last)
        for k in range(first + 1, last):
            widths[node] = max(widths[node], math.sqrt(_squared_distance(_vertex(outline, k), start, end)))
        if last - first > 1:
            waiting.append((2 * node, first, (first + last) // 2))
            waiting.append((2 * node + 1, (first + last) // 2, last))
    return widths


@njit(cache=True, error_model="numpy")
def outline_distance(
    a: Array, a_widths: Array, b: Array, b_widths: Array, enough: float, stack: Array
) -> float:
    """The distance between the edges of two outlines, capped at `enough`; zero if they cross.

    `stack` is room for (STACK_DEPTH, 6) integers: pairs of nodes, each with its first and last vertex.
    """
    least, size = enough, _push(stack, 0, (1, 0, len(a), 1, 0, len(b)))
    while size and least > 0:
        size -= 1
        i, a_first, a_last = stack[size, 0], stack[size, 1], stack[size, 2]
        j, b_first, b_last = stack[size, 3], stack[size, 4], stack[size, 5]
        p, q, r, s = _vertex(a, a_first), _vertex(a, a_last), _vertex(b, b_first), _vertex(b, b_last)
        from_p, from_q = _squared_distance(p, r, s), _squared_distance(q, r, s)
        from_r, from_s = _squared_distance(r, p, q), _squared_distance(s, p, q)
        cross = _side(p, r, s) * _side(q, r, s) < 0 and _side(r, p, q) * _side(s, p, q) < 0
        between = 0.0 if cross else math.sqrt(min(from_p, from_q, from_r, from_s))
        widths = a_widths[i] + b_widths[j]
        least = min(least, between + widths)
        if between - widths >= least:
            continue
        # The wider stretch is halved, and the half at its nearer end comes off the stack first.
        if a_widths[i] > b_widths[j]:
            middle, is_first_nearer = (a_first + a_last) // 2, from_p < from_q
            one = (2 * i, a_first, middle, j, b_first, b_last)
            two = (2 * i + 1, middle, a_last, j, b_first, b_last)
        else:
            middle, is_first_nearer = (b_first + b_last) // 2, from_r < from_s
            one = (i, a_first, a_last, 2 * j, b_first, middle)
            two = (i, a_first, a_last, 2 * j + 1, middle, b_last)
        size = _push(stack, size, two if is_first_nearer else one)
        size = _push(stack, size, one if is_first_nearer else two)
    return least


@njit(cache=True, inline="always")
def _push(stack: Array, size: int, row: tuple[int, ...]) -> int:
    for k in range(6):
        stack[size, k] = row[k]
    return size + 1
