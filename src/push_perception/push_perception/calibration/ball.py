"""Finding the ball in depth images, where it hangs on its stick above the table.

Its centre comes from its outline, not its depths. A sensor rounds off so small a ball and errs in range,
which would pull a fitted sphere aside because the stick hides one part of it. An outline only grows or
shrinks, all round.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.optimize import least_squares
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from push_core.pose import Array
from push_perception.calibration.transforms import transformed
from push_perception.camera import Intrinsics

MIN_RADIUS_PX = 4.0
_SLACK_M = 0.008
"""How far noise and a rough camera pose may take a point from the ball."""
_ROD_MARGIN_PX = 1.2
_RIM_PX = 4.0
_MAX_MISFIT = 0.2
_MIN_RIM_SHARE = 0.5
_SIZES = (0.7, 1.3)


class BallNotSeen(Exception):
    """A view does not show the ball well enough, for the reason that the message gives."""


@dataclass(frozen=True)
class Ball:
    radius_m: float
    rod_radius_m: float


def ball_candidates(
    depth_m: Array, lens: Intrinsics, level_from_camera: Array, ball: Ball, z_m: float
) -> Array:
    """Rough (K, 3) centres of whatever is as wide as the ball at the height `z_m`.

    They are in the level frame, which has z up from the table, and any origin and heading.
    """
    points = transformed(level_from_camera, lens.points(depth_m))
    labels, _ = ndimage.label((depth_m > 0) & (np.abs(points[..., 2] - z_m) < ball.radius_m + _SLACK_M))
    centres = []
    for number, window in enumerate(ndimage.find_objects(labels), 1):
        inside = labels[window] == number
        blob, radius_px = points[window][inside], lens.fx * ball.radius_m / depth_m[window][inside].mean()
        if len(blob) > radius_px**2 and np.ptp(blob[:, :2], axis=0).max() < 2 * (ball.radius_m + _SLACK_M):
            face = blob.mean(axis=0)
            ray = face - level_from_camera[:3, 3]
            centres.append(face + 2 / 3 * ball.radius_m * ray / np.linalg.norm(ray))
    return np.reshape(centres, (-1, 3))


def ball_bearing(
    frames_m: Array, lens: Intrinsics, table_from_camera: Array, ball: Ball, tip: Array
) -> Array:
    """The unit ray to the ball's centre in the optical frame, from (N, H, W) frames; or `BallNotSeen`.

    The camera's pose need only place the ball's centre, `tip`, to a few millimetres.
    """
    expected = transformed(np.linalg.inv(table_from_camera), tip)
    range_m = float(np.linalg.norm(expected))
    ahead, up = expected / range_m, table_from_camera[2, :3]
    right = np.cross(ahead, up) / max(np.linalg.norm(np.cross(ahead, up)), 1e-9)
    axes = np.array([right, np.cross(right, ahead)])  # The stick runs up the second.
    pixel_m = range_m / lens.fx
    rays, depths_m = _window(frames_m, lens, expected, 2 * ball.radius_m + _SLACK_M)
    places_m = range_m * (rays @ axes.T) / (rays @ ahead)[:, None]
    beyond_m = depths_m * (rays @ ahead) - range_m
    before = (depths_m > 0) & (beyond_m < -ball.radius_m - 2 * _SLACK_M)
    below = depths_m * (rays @ up) < expected @ up - ball.radius_m - _SLACK_M
    cover = ((depths_m > 0) & ~before & ~below).mean(axis=0)
    hidden = before.mean(axis=0) > 0.1
    lower = (cover > 0.5) & (places_m[:, 1] < ball.radius_m + _SLACK_M)
    if np.count_nonzero(lower) < (ball.radius_m / pixel_m) ** 2:
        near = np.hypot(*places_m.T) < ball.radius_m
        raise BallNotSeen(
            "hidden by the arm" if hidden[near].mean() > 0.3 else "not where the arm says it is"
        )

    # The circle's centre and radius, the blur of its edge, and the share of frames that have depth inside it.
    circle = np.array([*np.median(places_m[lower], axis=0) / pixel_m, ball.radius_m / pixel_m, 1.0, 1.0])
    places_px, rod_px = places_m / pixel_m, ball.rod_radius_m / pixel_m + _ROD_MARGIN_PX
    # Depth is missing all round the wrist's own outline.
    wrist = hidden & (np.abs(places_px[:, 0] - circle[0]) > rod_px + _ROD_MARGIN_PX)
    hidden |= (cdist(places_px, places_px[wrist]) < _RIM_PX).any(axis=1)
    for _ in range(3):
        offsets_px = places_px - circle[:2]
        rim = np.abs(np.hypot(*offsets_px.T) - ball.radius_m / pixel_m) < _RIM_PX
        used = rim & ~hidden & ((offsets_px[:, 1] < 0) | (np.abs(offsets_px[:, 0]) > rod_px))
        if used.sum() < _MIN_RIM_SHARE * rim.sum() or used.sum() < len(circle):
            raise BallNotSeen("hidden by the arm")
        fit = least_squares(_misfits, circle, args=(places_px[used], cover[used]), method="lm")
        circle = fit.x
    size = circle[2] * pixel_m / ball.radius_m
    if not (_SIZES[0] < size < _SIZES[1] and math.sqrt(np.mean(fit.fun**2)) < _MAX_MISFIT * circle[4]):
        raise BallNotSeen("not round, or not of the size of pusher.radius")
    ray = expected + pixel_m * circle[:2] @ axes
    return ray / np.linalg.norm(ray)


def _window(frames_m: Array, lens: Intrinsics, centre: Array, reach_m: float) -> tuple[Array, Array]:
    """(P, 3) rays per metre of depth, and their (N, P) depths, round a point of the optical frame."""
    u, v, _ = lens.matrix @ centre / centre[2]
    reach_px = lens.fx * reach_m * np.linalg.norm(centre) / centre[2] ** 2
    rows, columns = frames_m.shape[1:]
    if not (centre[2] > 0 and reach_px < u < columns - 1 - reach_px and reach_px < v < rows - 1 - reach_px):
        raise BallNotSeen("out of view")
    vs, us = np.mgrid[int(v - reach_px) : int(v + reach_px) + 1, int(u - reach_px) : int(u + reach_px) + 1]
    pixels = np.column_stack([us.ravel(), vs.ravel(), np.ones(us.size)])
    return pixels @ np.linalg.inv(lens.matrix).T, frames_m[:, vs.ravel(), us.ravel()]


def _misfits(circle: Array, places_px: Array, cover: Array) -> Array:
    inside_px = circle[2] - np.hypot(*(places_px - circle[:2]).T)
    return circle[4] * ndtr(inside_px / math.hypot(circle[3], 0.3)) - cover
