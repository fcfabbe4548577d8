"""Finding the ball in depth images, where it hangs on its stick above the table.

Its direction comes from its outline, not its depths. A sensor rounds off so small a ball and errs in range,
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
_SLACK_M = 0.010
"""How far noise and a rough camera pose may take a point from the ball."""
_ROD_MARGIN_PX = 1.2
_RIM_PX = 4.0
_MAX_MISFIT = 0.2
_MIN_RIM_SHARE, _MIN_SURE_SHARE = 0.5, 0.35
_SIZES = (0.7, 1.3)
_FACE_DEPTH = 0.7
"""How far the median point of a ball's visible face lies before its centre, in radii."""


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
        low, face, high = np.quantile(blob, [0.1, 0.5, 0.9], axis=0)  # A soft edge trails stray points.
        if len(blob) > radius_px**2 and (high - low)[:2].max() < 2 * ball.radius_m + _SLACK_M:
            ray = face - level_from_camera[:3, 3]
            centres.append(face + _FACE_DEPTH * ball.radius_m * ray / np.linalg.norm(ray))
    return np.reshape(centres, (-1, 3))


def ball_centre(frames_m: Array, lens: Intrinsics, expected: Array, up: Array, ball: Ball) -> Array:
    """The ball's centre in the optical frame, from (N, H, W) frames; or `BallNotSeen`.

    It must lie within a few millimetres of `expected`. `up` is the table's normal in the optical frame.
    The centre's direction is precise, but its range may be millimetres off. Pixels of NaN are left out.
    """
    range_m = float(np.linalg.norm(expected))
    ahead = expected / range_m
    right = np.cross(ahead, up) / max(np.linalg.norm(np.cross(ahead, up)), 1e-9)
    axes = np.array([right, np.cross(right, ahead)])  # The stick runs up the second.
    pixel_m = range_m / lens.fx
    rays, depths_m = _window(frames_m, lens, expected, ball.radius_m)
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
        used &= ~np.isnan(depths_m).any(axis=0)
        if used.sum() < _MIN_SURE_SHARE * rim.sum():
            raise BallNotSeen("not to be told from what it touches")
        fit = least_squares(_misfits, circle, args=(places_px[used], cover[used]), method="lm")
        circle = fit.x
    size = circle[2] * pixel_m / ball.radius_m
    if not (_SIZES[0] < size < _SIZES[1] and math.sqrt(np.mean(fit.fun**2)) < _MAX_MISFIT * circle[4]):
        raise BallNotSeen("not round, or not of the size of pusher.radius")
    ray = expected + pixel_m * circle[:2] @ axes
    aside_m = pixel_m * np.hypot(*(places_px - circle[:2]).T)
    middle = (aside_m < ball.radius_m / 2) & (depths_m > 0) & ~before
    if not middle.any():
        raise BallNotSeen("without depth at its middle")
    to_centre_m = beyond_m + np.sqrt(np.maximum(ball.radius_m**2 - aside_m**2, 0))
    return ray / np.linalg.norm(ray) * (range_m + np.median(to_centre_m[middle]))


def _window(frames_m: Array, lens: Intrinsics, centre: Array, radius_m: float) -> tuple[Array, Array]:
    """(P, 3) rays per metre of depth, and their (N, P) depths, round a ball in the optical frame."""
    place_px = (lens.matrix @ centre)[:2] / centre[2]
    px_per_m, size_px = lens.fx * np.linalg.norm(centre) / centre[2] ** 2, np.array(frames_m.shape[:0:-1])
    if not (centre[2] > 0 and np.min([place_px, size_px - place_px]) > radius_m * px_per_m + _RIM_PX):
        raise BallNotSeen("out of view")
    reach_px = (2 * radius_m + _SLACK_M) * px_per_m
    (left, top), (right, bottom) = np.clip([place_px - reach_px, place_px + reach_px], 0, size_px).astype(int)
    vs, us = np.mgrid[top:bottom, left:right]
    pixels = np.column_stack([us.ravel(), vs.ravel(), np.ones(us.size)])
    return pixels @ np.linalg.inv(lens.matrix).T, frames_m[:, vs.ravel(), us.ravel()]


def _misfits(circle: Array, places_px: Array, cover: Array) -> Array:
    inside_px = circle[2] - np.hypot(*(places_px - circle[:2]).T)
    return circle[4] * ndtr(inside_px / math.hypot(circle[3], 0.3)) - cover
