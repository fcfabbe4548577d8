"""A polyline measured by the distance along it."""

import numpy as np

from push_core.pose import Array


class Path:
    """(N, 2) points, or (N, 3) with yaws, which turn the short way between neighbours."""

    def __init__(self, waypoints: Array) -> None:
        self.has_yaw = waypoints.shape[1] == 3
        steps_m = np.hypot(*np.diff(waypoints[:, :2], axis=0).T)
        # Of waypoints at one position the last counts, so that distance along the path always grows.
        distinct = np.append(steps_m > 1e-9, True)
        self.stations_m = np.append(0.0, steps_m.cumsum())[distinct]
        self.length_m = float(self.stations_m[-1])
        yaws = np.unwrap(waypoints[:, 2]) if self.has_yaw else np.zeros(len(waypoints))
        self._columns = np.array([waypoints[distinct, 0], waypoints[distinct, 1], yaws[distinct]])

    def at(self, stations_m: Array | float) -> Array:
        """The (..., 3) poses so far along."""
        return np.stack([np.interp(stations_m, self.stations_m, column) for column in self._columns], axis=-1)

    def stations_between(self, first_m: float, last_m: float, step_m: float) -> Array:
        """Even stations from one to the other, kept to the path's ends and at most `step_m` apart."""
        first_m, last_m = np.clip([first_m, last_m], 0.0, self.length_m)
        return np.linspace(first_m, last_m, int((last_m - first_m) / step_m) + 2)


def distances_to_polyline(points: Array, vertices: Array) -> Array:
    """From (..., 2) points to the nearest of the segments that join (N, 2) vertices."""
    (ex, ey), (ax, ay) = np.diff(vertices, axis=0).T, vertices[:-1].T
    px, py = points[..., :1] - ax, points[..., 1:] - ay
    shares = np.clip((px * ex + py * ey) / (ex * ex + ey * ey + 1e-18), 0.0, 1.0)
    return np.sqrt(((px - shares * ex) ** 2 + (py - shares * ey) ** 2).min(axis=-1))
