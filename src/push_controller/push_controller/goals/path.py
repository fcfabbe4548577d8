"""A polyline of poses, measured by the distance along it."""

import math

import numpy as np
from numba import njit

from push_core.pose import Array, wrap

_METRES_PER_RAD = 0.06
_LEAST_JITTER_SAMPLES = 10
_MOST_JITTER_M = 0.004  # A wider zigzag is meant.
_MERGED_JITTERS = 3.5
_LEAST_MERGED_M = 0.002


class Path:
    """(N, 2) points, or (N, 3) with yaws, which turn the short way between neighbours.

    A turn counts as distance too, so that one on the spot has its own stretch of the path. Points that
    lie within their own `jitter_m` of each other, as those of a tracked demonstration do, are averaged.
    """

    def __init__(self, waypoints: Array) -> None:
        self.has_yaw = waypoints.shape[1] == 3
        self.scale = np.array([1.0, 1.0, _METRES_PER_RAD * self.has_yaw])
        yaws = np.unwrap(waypoints[:, 2]) if self.has_yaw else np.zeros(len(waypoints))
        poses = np.column_stack([waypoints[:, :2], yaws])
        self.jitter_m = _jitter_m(poses * self.scale)
        poses = _merged(poses, self.scale, max(_MERGED_JITTERS * self.jitter_m, _LEAST_MERGED_M))
        steps_m = np.linalg.norm(np.diff(poses, axis=0) * self.scale, axis=1)
        distinct = np.append(steps_m > 1e-9, True)
        self._stations_m = np.append(0.0, steps_m.cumsum())[distinct]
        self._columns = np.ascontiguousarray(poses[distinct].T)
        self.length_m = float(self._stations_m[-1])

    def at(self, stations_m: Array | float) -> Array:
        """The (..., 3) poses so far along."""
        return np.stack(
            [np.interp(stations_m, self._stations_m, column) for column in self._columns], axis=-1
        )

    def stations_between(self, first_m: float, last_m: float, step_m: float) -> Array:
        """Even stations from one to the other, kept to the path's ends and at most `step_m` apart."""
        first_m, last_m = np.clip([first_m, last_m], 0.0, self.length_m)
        return np.linspace(first_m, last_m, int((last_m - first_m) / step_m) + 2)

    def separation_m(self, a: Array, b: Array) -> Array:
        """The distance between poses, as the path measures it."""
        offsets = a - b
        offsets[..., 2] = wrap(offsets[..., 2])
        return np.linalg.norm(offsets * self.scale, axis=-1)


def _jitter_m(points: Array) -> float:
    """The median noise on (N, 3) points. Fourth differences amplify it, and cancel smooth curves."""
    if len(points) < _LEAST_JITTER_SAMPLES:
        return 0.0
    jitter_m = float(np.median(np.linalg.norm(np.diff(points, 4, axis=0), axis=1))) / math.sqrt(70)
    return jitter_m if jitter_m <= _MOST_JITTER_M else 0.0


@njit(cache=True)
def _merged(poses: Array, scale: Array, radius_m: float) -> Array:
    """Replace each run of poses that stays within a radius of its own mean by that mean. The ends stay."""
    means, run, size = np.empty((len(poses) + 1, 3)), 0, 1
    means[0] = poses[0]
    for pose in poses[1:]:
        if (((pose - means[run]) * scale) ** 2).sum() < radius_m**2:
            size += 1
            means[run] += (pose - means[run]) / size
        else:
            run, size = run + 1, 1
            means[run] = pose
    last = max(run, 1)
    means[0], means[last] = poses[0], poses[-1]
    return means[: last + 1]


def distances_to_polyline(points: Array, vertices: Array) -> Array:
    """The distance from (..., D) points to the nearest of the segments that join (N, D) vertices."""
    edges, offsets = np.diff(vertices, axis=0), points[..., None, :] - vertices[:-1]
    shares = np.einsum("...nd,nd->...n", offsets, edges) / ((edges * edges).sum(axis=1) + 1e-18)
    offsets -= np.clip(shares, 0.0, 1.0)[..., None] * edges
    return np.sqrt(np.einsum("...d,...d->...", offsets, offsets).min(axis=-1))
