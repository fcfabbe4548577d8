"""The working region: where the object may go."""

import math

import numpy as np
from numba import njit

from push_arm.models import arm_model
from push_core.pose import Array, from_frame, into_frame
from push_core.push import APPROACH_GAP_M
from push_core.scene.schema import Scene


class WorkingRegion:
    """The poses at which the object is wholly on the table, in view, and in reach from every side."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        half_x, half_y = np.array(scene.table.size) / 2
        self._edges = {"table": np.array([[1, 0, half_x], [-1, 0, half_x], [0, 1, half_y], [0, -1, half_y]])}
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
        if robot := self._scene.robot:
            base, room_m = robot.base.position[:2], self._scene.pusher.radius + APPROACH_GAP_M
            nearest_m = footprint.distances(into_frame(poses, base))
            corners = from_frame(poses[..., None, :], footprint.hull)
            farthest_m = np.linalg.norm(corners - base, axis=-1).max(axis=-1) + footprint.radius_m
            inner_m, outer_m = arm_model(self._scene).reach_m
            margins["arm's reach"] = np.minimum(nearest_m - inner_m, outer_m - farthest_m) - room_m
        return margins


@njit(cache=True)
def _inside(hull: Array, edges: Array, poses: Array) -> Array:
    """The least of a x + b y + c over a hull's vertices and the rows (a, b, c) of `edges`, at each pose."""
    margins = np.empty(len(poses))
    for i in range(len(poses)):
        cos, sin, least = math.cos(poses[i, 2]), math.sin(poses[i, 2]), 1e30
        for k in range(len(hull)):
            x = poses[i, 0] + cos * hull[k, 0] - sin * hull[k, 1]
            y = poses[i, 1] + sin * hull[k, 0] + cos * hull[k, 1]
            for j in range(len(edges)):
                least = min(least, edges[j, 0] * x + edges[j, 1] * y + edges[j, 2])
        margins[i] = least
    return margins
