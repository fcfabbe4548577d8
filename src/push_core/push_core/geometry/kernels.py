"""Compiled distance queries against an outline: (N, 2) counter-clockwise vertices, or a single point."""

import math

import numpy as np
from numba import njit

from push_core.pose import Array


@njit(cache=True, inline="always")
def nearest(vertices: Array, x: float, y: float) -> tuple[float, float, float]:
    """The signed distance from the outline to a point (negative inside), and the outward unit normal."""
    best, best_x, best_y, inside = 1e30, 1.0, 0.0, False
    ax, ay = vertices[-1, 0], vertices[-1, 1]
    for i in range(len(vertices)):
        bx, by = vertices[i, 0], vertices[i, 1]
        ex, ey, px, py = bx - ax, by - ay, x - ax, y - ay
        t = min(max((px * ex + py * ey) / (ex * ex + ey * ey + 1e-30), 0.0), 1.0)
        dx, dy = px - t * ex, py - t * ey
        if dx * dx + dy * dy < best:
            best, best_x, best_y = dx * dx + dy * dy, dx, dy
        if (ay > y) != (by > y) and (ex * py - ey * px > 0) == (ey > 0):
            inside = not inside
        ax, ay = bx, by
    distance = (-1.0 if inside else 1.0) * (math.sqrt(best) + 1e-15)
    return distance, best_x / distance, best_y / distance


@njit(cache=True)
def first_touch(vertices: Array, reach: float, x: float, y: float, ux: float, uy: float) -> float:
    """How far a point outside goes along a unit direction until it is `reach` from the outline, or inf."""
    best = np.inf
    ax, ay = vertices[-1, 0], vertices[-1, 1]
    for i in range(len(vertices)):
        bx, by = vertices[i, 0], vertices[i, 1]
        ahead, aside = (bx - x) * ux + (by - y) * uy, (bx - x) * uy - (by - y) * ux
        if ahead > 0 and abs(aside) < reach:
            best = min(best, ahead - math.sqrt(reach * reach - aside * aside))
        ex, ey = bx - ax, by - ay
        closing = ex * uy - ey * ux
        if closing > 1e-12:
            length = math.sqrt(ex * ex + ey * ey)
            height = (x - ax) * ey - (y - ay) * ex
            travel = (height - reach * length) / closing
            along = (x + travel * ux - ax) * ex + (y + travel * uy - ay) * ey
            if height > 0 and 0 <= along <= length * length:
                best = min(best, travel)
        ax, ay = bx, by
    return max(best, 0.0)


@njit(cache=True)
def signed_distances(vertices: Array, points: Array) -> Array:
    """`nearest` distances of (M, 2) points."""
    distances = np.empty(len(points))
    for i in range(len(points)):
        distances[i] = nearest(vertices, points[i, 0], points[i, 1])[0]
    return distances


@njit(cache=True)
def free_travels(vertices: Array, reach: float, pushes: Array) -> Array:
    """How much of each of (M, 4) pushes comes before first contact; all of it, if it misses."""
    travels = np.zeros(len(pushes))
    for i in range(len(pushes)):
        x, y = pushes[i, 0], pushes[i, 1]
        dx, dy = pushes[i, 2] - x, pushes[i, 3] - y
        length = math.sqrt(dx * dx + dy * dy)
        if length > 0 and nearest(vertices, x, y)[0] > 0:
            travels[i] = min(first_touch(vertices, reach, x, y, dx / length, dy / length), length)
    return travels
