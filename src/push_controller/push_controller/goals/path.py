"""A polyline of poses, measured by the distance along it."""

import numpy as np

from push_core.pose import Array, wrap

_METRES_PER_RAD = 0.06


class Path:
    """(N, 2) points, or (N, 3) with yaws, which turn the short way between neighbours.

    A turn counts as distance too, so that one on the spot has its own stretch of the path.
    """

    def __init__(self, waypoints: Array) -> None:
        self.has_yaw = waypoints.shape[1] == 3
        self.scale = np.array([1.0, 1.0, _METRES_PER_RAD * self.has_yaw])
        yaws = np.unwrap(waypoints[:, 2]) if self.has_yaw else np.zeros(len(waypoints))
        poses = np.column_stack([waypoints[:, :2], yaws])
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


def distances_to_polyline(points: Array, vertices: Array) -> Array:
    """From (..., D) points to the nearest of the segments that join (N, D) vertices."""
    edges, offsets = np.diff(vertices, axis=0), points[..., None, :] - vertices[:-1]
    shares = np.einsum("...nd,nd->...n", offsets, edges) / ((edges * edges).sum(axis=1) + 1e-18)
    offsets -= np.clip(shares, 0.0, 1.0)[..., None] * edges
    return np.sqrt(np.einsum("...d,...d->...", offsets, offsets).min(axis=-1))
