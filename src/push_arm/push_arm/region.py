"""The working region: where the object may go."""

import math

import numpy as np
from numba import njit

from push_arm.models import arm_model
from push_core.pose import Array, into_frame
from push_core.push import APPROACH_GAP_M
from push_core.scene.schema import Scene


class WorkingRegion:
    """The poses at which the object is wholly on the table, in view, and in reach from every side."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        half_x, half_y = np.array(scene.table.size) / 2
        sides = np.array([[1, 0, half_x], [-1, 0, half_x], [0, 1, half_y], [0, -1, half_y]])
        self._edges = {} if scene.table.disc else {"table": sides}
        if camera := scene.camera:
            tan_x, tan_y = np.tan(np.array(camera.field_of_view) / 2)
            inward = (
                np.array([[1, 0, tan_x], [-1, 0, tan_x], [0, 1, tan_y], [0, -1, tan_y]])
                @ camera.matrix[:3, :3].T
            )
            offsets = np.minimum(0, inward[:, 2] * scene.object.height) - inward @ camera.position
            edges = np.column_stack([inward[:, :2], offsets])
            self._edges["camera's view"] = edges / np.maximum(np.hypot(*inward[:, :2].T), 1e-9)[:, None]

    def margins(self, poses: Array) -> dict[str, Array]:
        """How far inside each bound of the region the object is at (..., 3) poses; negative outside."""
        footprint = self._scene.object.footprint
        flat = np.ascontiguousarray(poses.reshape(-1, 3), dtype=float)
        margins = {
            name: _inside(footprint.hull, edges, flat).reshape(poses.shape[:-1]) - footprint.radius_m
            for name, edges in self._edges.items()
        }
        if radius_m := self._scene.table.disc:
            farthest_m = _farthest(footprint.hull, into_frame(flat, (0.0, 0.0))) + footprint.radius_m
            margins = {"table": radius_m - farthest_m.reshape(poses.shape[:-1]), **margins}
        if robot := self._scene.robot:
            base, room_m = robot.base.position[:2], self._scene.pusher.radius + APPROACH_GAP_M
            bases = into_frame(flat, base)
            nearest_m = footprint.distances(bases).reshape(poses.shape[:-1])
            farthest_m = _farthest(footprint.hull, bases).reshape(poses.shape[:-1]) + footprint.radius_m
            inner_m, outer_m = arm_model(self._scene).reach_m
            margins["arm's reach"] = np.minimum(nearest_m - inner_m, outer_m - farthest_m) - room_m
        return margins


@njit(cache=True)
def _inside(hull: Array, edges: Array, poses: Array) -> Array:
    """The least of a x + b y + c over a hull's vertices and the rows (a, b, c) of `edges`, at each pose."""
    margins = np.full(len(poses), np.inf)
    for i in range(len(poses)):
        cos, sin = math.cos(poses[i, 2]), math.sin(poses[i, 2])
        for j in range(len(edges)):
            a, b = cos * edges[j, 0] + sin * edges[j, 1], cos * edges[j, 1] - sin * edges[j, 0]
            at_origin = edges[j, 0] * poses[i, 0] + edges[j, 1] * poses[i, 1] + edges[j, 2]
            margins[i] = min(margins[i], at_origin + _lowest(hull, a, b))
    return margins


@njit(cache=True, fastmath=True, inline="always")
def _lowest(hull: Array, a: float, b: float) -> float:
    least = 1e30
    for k in range(len(hull)):
        least = min(least, a * hull[k, 0] + b * hull[k, 1])
    return least


@njit(cache=True)
def _farthest(hull: Array, points: Array) -> Array:
    """The distance from each of (M, 2) points to the hull's farthest vertex."""
    squares = np.zeros(len(points))
    for i in range(len(points)):
        for k in range(len(hull)):
            squares[i] = max(squares[i], (hull[k, 0] - points[i, 0]) ** 2 + (hull[k, 1] - points[i, 1]) ** 2)
    return np.sqrt(squares)
