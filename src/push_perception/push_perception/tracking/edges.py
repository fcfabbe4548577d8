"""Measuring, at each point of the rim, how far out the top's edge and the wall below it really lie.

Which pixels are read depends on the pose alone, never on their own noise, so the offsets are unbiased.
"""

import math

import numpy as np
from numba import njit

from push_core.geometry.kernels import first_touch
from push_core.pose import Array
from push_perception.camera import View, at_height, pixel, project

HIDDEN, OCCLUDED, MISSING, OVERHANG, EDGE = range(5)
"""What a scan across the rim shows: nothing; nothing, but more top beyond what hides it; empty space inside;
more top outside; or the top's edge."""
KIND, OFFSET, PIXEL, SILHOUETTE, GRAZING, OUT_U, OUT_V, HOLES = range(8)
"""The columns of `scan_edges`."""

_REACH_PX = 7
_WINDOW_PX = 3
_MAX_SHADOW_PX = 100
_MAX_OCCLUDER_PX = 30
_CLEARANCE_PX = 1.6
_MIN_WALL_COSINE = 0.15
_MAX_WALL_PIXELS = 40
_SHEER_COSINE, _GRAZING_COSINE = 0.1, 0.35
_HOLE, _BELOW, _TOP, _ABOVE = range(4)


def top_band_m(height_m: float, noise_m: float) -> tuple[float, float]:
    """How far below and above the top a pixel may lie and still belong to it."""
    band_m = max(3.5 * noise_m, 0.006)
    return min(band_m, height_m / 2), band_m + 0.002


@njit(cache=True)
def _label(height: float, low: float, high: float) -> int:
    if math.isnan(height):
        return _HOLE
    return _BELOW if height < low else _TOP if height < high else _ABOVE


@njit(cache=True)
def _past_holes(heights: Array, u: float, v: float, du: float, dv: float) -> float:
    """The first known height from a pixel on, in one direction."""
    for step in range(_MAX_SHADOW_PX):
        height = pixel(heights, u + step * du, v + step * dv)
        if not math.isnan(height):
            return height
    return np.nan


@njit(cache=True)
def _goes_on(heights: Array, u: float, v: float, du: float, dv: float, low: float, high: float) -> bool:
    """Whether top shows before anything lower, from a pixel on."""
    tops = 0
    for step in range(_MAX_OCCLUDER_PX):
        label = _label(pixel(heights, u + step * du, v + step * dv), low, high)
        if label == _BELOW:
            break
        tops += label == _TOP
    return tops >= 5


@njit(cache=True, error_model="numpy")
def scan_edges(heights: Array, view: View, rim: Array, top: float, low: float, high: float) -> Array:
    """Scan a row or a column across each point of a placed rim, for the end of heights in (low, high).

    Returns (N, 8): the kind; the edge's outward offset; the offset that one pixel makes; how far, from 0
    to 1, the edge is a silhouette, and how far it tops a wall seen at a grazing angle; the direction of
    its outward normal in the image; and how many pixels round it have no depth.
    """
    found = np.zeros((len(rim), 8))
    middle = _REACH_PX + _WINDOW_PX
    labels = np.empty(2 * middle, np.int64)
    for i in range(len(rim)):
        x, y, nx, ny = rim[i, 0], rim[i, 1], rim[i, 2], rim[i, 3]
        dx, dy, dz = view.position[0] - x, view.position[1] - y, view.position[2] - top
        cosine = (dx * nx + dy * ny) / math.sqrt(dx * dx + dy * dy + dz * dz)
        level = low if cosine > 0 else top
        u, v, _ = project(view, x, y, level)
        u_along, v_along, _ = project(view, x - 1e-3 * ny, y + 1e-3 * nx, level)
        length = math.hypot(u_along - u, v_along - v)
        if not (length > 0 and 2 < u < heights.shape[1] - 3 and 2 < v < heights.shape[0] - 3):
            continue
        out_u, out_v = (v - v_along) / length, (u_along - u) / length
        if abs(out_u) > abs(out_v):
            du, dv, u, v = math.copysign(1, out_u), 0.0, np.floor(u) + 0.5, np.rint(v)
        else:
            du, dv, u, v = 0.0, math.copysign(1, out_v), np.rint(u), np.floor(v) + 0.5
        for k in range(2 * middle):
            labels[k] = _label(
                pixel(heights, u + (k - middle + 0.5) * du, v + (k - middle + 0.5) * dv), low, high
            )

        best, edge = 1.5, -1
        for k in range(_WINDOW_PX, 2 * middle - _WINDOW_PX + 1):
            contrast = -0.06 * abs(k - middle)
            for j in range(_WINDOW_PX):
                contrast += (labels[k - 1 - j] == _TOP) - (labels[k + j] == _TOP)
            if contrast > best:
                best, edge = contrast, k
        if labels[middle - 3] == _BELOW and labels[middle - 2] == _BELOW:
            found[i, KIND] = MISSING
        elif labels[middle + 1] == _TOP and labels[middle + 2] == _TOP:
            found[i, KIND] = OVERHANG
        elif _goes_on(heights, u + 2.5 * du, v + 2.5 * dv, du, dv, low, high):
            found[i, KIND] = OCCLUDED
        if edge < 0:
            continue

        silhouette = min(max(1 - cosine / _SHEER_COSINE, 0.0), 1.0)
        tops, below, holes, outer_holes, covered = 0.0, 0, 0, 0, False
        for k in range(edge - _WINDOW_PX, edge + _WINDOW_PX):
            tops += 1 - silhouette if labels[k] == _HOLE and k < edge - 1 else labels[k] == _TOP
            below += labels[k] == _BELOW and k >= edge
            holes += labels[k] == _HOLE
            outer_holes += labels[k] == _HOLE and k >= edge
            covered |= labels[k] == _ABOVE
        if below == 0:  # What ends the top may be something else, or its shadow, which falls along the rows.
            step = edge - middle + _WINDOW_PX - 0.5
            u_out, v_out = u + step * du, v + step * dv
            covered |= _past_holes(heights, u_out, v_out, du, dv) >= low
            for side in (-1.0, 1.0):
                covered |= _past_holes(heights, u_out, v_out, side, 0.0) >= high
        if covered:
            continue
        step = edge - middle - _WINDOW_PX + tops
        level += (top - level) * outer_holes / _WINDOW_PX  # Only a wall with depth extends the band.
        ex, ey = at_height(view, u + step * du, v + step * dv, level)
        fx, fy = at_height(view, u + (step + 1) * du, v + (step + 1) * dv, level)
        found[i, KIND] = EDGE
        found[i, OFFSET] = (ex - x) * nx + (ey - y) * ny
        found[i, PIXEL] = abs((fx - ex) * nx + (fy - ey) * ny)
        found[i, SILHOUETTE] = silhouette
        found[i, GRAZING] = (1 - silhouette) * min(max((_GRAZING_COSINE - cosine) / _SHEER_COSINE, 0.0), 1.0)
        found[i, OUT_U], found[i, OUT_V], found[i, HOLES] = out_u, out_v, holes
    return found


@njit(cache=True, error_model="numpy")
def scan_walls(
    heights: Array,
    view: View,
    rim: Array,
    outline: Array,
    top: float,
    gate: float,
    stick: tuple[float, float, float],
) -> Array:
    """(N, 2): the mean outward offset of the wall under each point of a placed rim, and from how many pixels.

    Pixels near a wall's borders, behind the rest of the placed `outline`, or over `gate` off do not count.
    Nor do those in the circle `stick`, which could pass for a wall that the stick itself hides.
    """
    found = np.zeros((len(rim), 2))
    for i in range(len(rim)):
        x, y, nx, ny = rim[i, 0], rim[i, 1], rim[i, 2], rim[i, 3]
        dx, dy, dz = view.position[0] - x, view.position[1] - y, view.position[2] - top / 2
        flat = math.hypot(dx, dy)
        distance = math.hypot(flat, dz)
        ahead = dx * nx + dy * ny
        pixel_m = project(view, x, y, top / 2)[2] / view.focal_px
        if ahead < _MIN_WALL_COSINE * distance or rim[i, 4] * ahead / flat < _CLEARANCE_PX * pixel_m:
            continue
        rise = pixel_m * math.hypot(ahead, dz) / ahead  # The height of wall that one pixel covers.
        blocked = first_touch(outline, 0.0, x + 1e-3 * nx, y + 1e-3 * ny, dx / flat, dy / flat)
        z = max(top - blocked * dz / flat, 0.0) + _CLEARANCE_PX * rise
        total, count = 0.0, 0
        while z < top - _CLEARANCE_PX * rise:
            u, v, _ = project(view, x, y, z)
            u, v = np.rint(u), np.rint(v)
            px, py = at_height(view, u, v, pixel(heights, u, v))
            offset = (px - x) * nx + (py - y) * ny
            if abs(offset) < gate and not math.hypot(px - stick[0], py - stick[1]) < stick[2]:
                total += offset
                count += 1
            z += max(rise, top / _MAX_WALL_PIXELS)
        if count >= 2:
            found[i, 0], found[i, 1] = total / count, count
    return found
