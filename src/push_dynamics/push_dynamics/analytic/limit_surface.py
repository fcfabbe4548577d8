"""Quasi-static pushing with an ellipsoidal limit surface, compiled.

A force f at the point r, measured from the centre of friction, gives the twist v = (I + S) f and
w = (r x f) / c^2, with friction radius c and traceless stretch S. The tip sticks if the force that
makes r follow it lies within the friction cone, and otherwise slides with f on the cone's edge.

A row of parameters is, in units of the footprint's radius of gyration where it has a length:
the centre of friction from the centroid (2), the log of the friction radius, the log of the pusher's
friction, the limit surface's stretch along and between the axes (2), and an error in the contact distance.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from push_core import Footprint
from push_core.geometry.kernels import first_touch, nearest
from push_core.pose import Array, rotate

PARAMETERS = 7
CENTRE, LOG_RADIUS, LOG_FRICTION, STRETCH, OFFSET = slice(0, 2), 2, 3, slice(4, 6), 6

_STEP = 0.13
_MAX_STEPS = 64
_THINNEST = 1e-3  # A negative contact offset can exceed a thin pusher's radius.


class Slides(NamedTuple):
    """What M pushes do, in the object's frame and in radii of gyration."""

    motions: Array  # (M, 3), of the centroid.
    along: Array  # (M, A, 3): the motion so far, at even shares of the travel.
    contacts: Array  # (M, 2, 4): the first and the last contact, each a point and its inward normal.
    travel: Array  # (M,): how far the tip goes after its first contact,
    engaged: Array  # how much of that in contact,
    sticking: Array  # how much without slipping,
    slip: Array  # and how far it slips along the outline.


def slide(
    footprint: Footprint, pusher_radius_m: float, parameters: Array, pushes: Array, along: int = 0
) -> Slides:
    """Simulate (M, 4) pushes, and keep `along` poses of each.

    `parameters` is one row for all pushes, or one for each.
    """
    scale, centroid = footprint.gyration_radius_m, footprint.centroid
    return _slide_all(
        (footprint.vertices - centroid) / scale,
        footprint.radius_m / scale,
        pusher_radius_m / scale,
        np.ascontiguousarray(parameters.reshape(-1, PARAMETERS)),
        np.ascontiguousarray((pushes - np.tile(centroid, 2)) / scale),
        along,
    )


@njit(cache=True, fastmath=True, inline="always")
def _response(
    model: tuple[float, float, float, float], rx: float, ry: float, nx: float, ny: float, ux: float, uy: float
) -> tuple[float, float, float, float]:
    """The twist (vx, vy, w) and the slip when the point r, with inward normal n, is pushed by u."""
    spin, friction, along_axes, between_axes = model
    closing = nx * ux + ny * uy
    if closing <= 0:
        return 0.0, 0.0, 0.0, 0.0
    # The contact point's velocity is [[a, b], [b, d]] times the force on it.
    a, b, d = 1 + along_axes + spin * ry * ry, between_axes - spin * rx * ry, 1 - along_axes + spin * rx * rx
    fx, fy = d * ux - b * uy, a * uy - b * ux
    normal, tangent = fx * nx + fy * ny, fy * nx - fx * ny
    if abs(tangent) > friction * normal:
        edge = friction if tangent > 0 else -friction
        fx, fy = nx - edge * ny, ny + edge * nx
    px, py = a * fx + b * fy, b * fx + d * fy
    gain = closing / max(px * nx + py * ny, 1e-12)
    fx, fy = gain * fx, gain * fy
    slip = (uy - gain * py) * nx - (ux - gain * px) * ny
    vx, vy = (1 + along_axes) * fx + between_axes * fy, between_axes * fx + (1 - along_axes) * fy
    return vx, vy, spin * (rx * fy - ry * fx), slip


@njit(cache=True, fastmath=True, inline="always")
def _turn(x: float, y: float, small_angle: float) -> tuple[float, float]:
    square = small_angle * small_angle
    cos, sin = 1 - square / 2 + square * square / 24, small_angle * (1 - square / 6 + square * square / 120)
    return cos * x - sin * y, sin * x + cos * y


@njit(cache=True, fastmath={"contract", "arcp", "reassoc"})
def _slide_all(
    vertices: Array, rounding: float, pusher_radius: float, parameters: Array, pushes: Array, along: int
) -> Slides:
    """Integrate by the midpoint rule. Each step takes the contact from half a step ahead."""
    count = len(pushes)
    motions, paths, contacts = np.zeros((count, 3)), np.zeros((count, along, 3)), np.zeros((count, 2, 4))
    travels, engaged, sticking, slips = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    trace = np.zeros((_MAX_STEPS + 1, 3))
    for i in range(count):
        row = parameters[i % len(parameters)]
        sx, sy = pushes[i, 0], pushes[i, 1]
        length = math.hypot(pushes[i, 2] - sx, pushes[i, 3] - sy)
        if length < 1e-9:
            continue
        dx, dy = (pushes[i, 2] - sx) / length, (pushes[i, 3] - sy) / length
        reach = rounding + pusher_radius + row[OFFSET]
        # A tip that was recorded as already touching cannot have been inside: its start is the contact.
        clear, touch = nearest(vertices, sx, sy)[0], max(reach, _THINNEST)
        free = first_touch(vertices, touch, sx, sy, dx, dy) if clear > touch else 0.0
        reach = min(reach, clear)
        if free >= length:
            continue
        cx, cy = row[0], row[1]
        model = (math.exp(-2 * row[LOG_RADIUS]), math.exp(row[LOG_FRICTION]), row[4], row[5])
        travels[i] = travel = length - free
        steps = min(int(travel / (_STEP * min(1.0, math.exp(row[LOG_RADIUS])))) + 2, _MAX_STEPS)
        h = travel / steps
        # The tip and its step as the object sees them, and the pose of the centre of friction.
        tx, ty, ux, uy = sx + free * dx - cx, sy + free * dy - cy, h * dx, h * dy
        x, y, yaw, cos, sin = 0.0, 0.0, 0.0, 1.0, 0.0
        _, ox, oy = nearest(vertices, tx + cx, ty + cy)
        arm = reach - rounding
        vx, vy, w, slip = _response(model, tx - arm * ox, ty - arm * oy, -ox, -oy, ux, uy)
        first = last = (tx - arm * ox, ty - arm * oy, -ox, -oy)
        for step in range(steps):
            mx, my = _turn(tx + (ux - vx) / 2, ty + (uy - vy) / 2, -w / 2)
            hx, hy = _turn(ux, uy, -w / 2)
            distance, ox, oy = nearest(vertices, mx + cx, my + cy)
            rx, ry = mx - (distance - rounding) * ox, my - (distance - rounding) * oy
            # The gap at the step's start, were the tip to have come along this face: closing it ends drift.
            gap = distance - reach - ((hx - vx + w * my) * ox + (hy - vy - w * mx) * oy) / 2
            closing = -(hx * ox + hy * oy)
            share = min(1 - gap / closing, 2.0) if closing > 1e-6 * h else 0.0
            vx, vy, w, slip = _response(model, rx, ry, -ox, -oy, max(share, 0.0) * hx, max(share, 0.0) * hy)
            if share > 0:
                last = (rx, ry, -ox, -oy)
                engaged[i] += h * min(share, 1.0)
                slips[i] += slip
                sticking[i] += h * max(0.0, 1 - 20 * abs(slip) / h)
            gx, gy = _turn(vx, vy, w / 2)
            x, y, yaw = x + cos * gx - sin * gy, y + sin * gx + cos * gy, yaw + w
            cos, sin = _turn(cos, sin, w)
            tx, ty = _turn(tx + ux - gx, ty + uy - gy, -w)
            ux, uy = _turn(ux, uy, -w)
            trace[step + 1, 0] = x + cx - cos * cx + sin * cy
            trace[step + 1, 1] = y + cy - sin * cx - cos * cy
            trace[step + 1, 2] = yaw
        for k in range(4):
            contacts[i, 0, k], contacts[i, 1, k] = first[k], last[k]
        for axis in range(3):
            motions[i, axis] = trace[steps, axis]
            for a in range(along):
                place = (a + 1) * steps / along
                before = min(int(place), steps - 1)
                low, high = trace[before, axis], trace[before + 1, axis]
                paths[i, a, axis] = low + (place - before) * (high - low)
    return Slides(motions, paths, contacts, travels, engaged, sticking, slips)


def to_centroid(footprint: Footprint, motions: Array) -> Array:
    """(..., 3) motions of the object's frame as motions of its centroid, in radii of gyration."""
    shift = _swing(footprint, motions)
    return np.concatenate(
        [(motions[..., :2] + shift) / footprint.gyration_radius_m, motions[..., 2:]], axis=-1
    )


def from_centroid(footprint: Footprint, motions: Array) -> Array:
    """The inverse of `to_centroid`."""
    shift = _swing(footprint, motions)
    return np.concatenate([motions[..., :2] * footprint.gyration_radius_m - shift, motions[..., 2:]], axis=-1)


def _swing(footprint: Footprint, motions: Array) -> Array | float:
    """How far the turn alone moves the centroid."""
    centroid = footprint.centroid
    return rotate(centroid, motions[..., 2]) - centroid if centroid.any() else 0.0
