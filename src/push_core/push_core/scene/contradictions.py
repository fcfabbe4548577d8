"""Values of a scene that are plausible alone and impossible together."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import shapely

from push_core.pose import Array, rotate

if TYPE_CHECKING:
    from push_core.scene.schema import Camera, Robot, Scene

_MAX_BASE_DISTANCE_M = 1.0  # A slip in the file; what each arm reaches is part of the working region.
_LOW_BASE_M = 0.3
_UNITS = "give both in metres"
_ORDER = "the order is x y z w"


def contradictions(scene: "Scene") -> Iterator[str]:
    """Each reason why nothing could be pushed in this cell, with its key and the likely fix."""
    footprint, size_m = scene.object.footprint, np.array(scene.table.size)
    table = shapely.box(*-size_m / 2, *size_m / 2)
    extents_m = np.ptp(rotate(footprint.hull, np.radians(np.arange(180))[:, None]), axis=1)
    if not (extents_m + 2 * footprint.radius_m <= size_m).all(axis=1).any():
        sizes = "{:.3g} x {:.3g} m does not fit on a table.size of {:g} x {:g} m"
        yield f"object: {sizes.format(*footprint.sides_m, *size_m)}; {_UNITS}"
    for index, obstacle in enumerate(scene.obstacles):
        if obstacle.footprint.placed(obstacle.pose).covers(table):
            yield f"obstacles[{index}]: it covers the whole table; {_UNITS}"
    if scene.camera:
        yield from _of_camera(scene.camera, size_m)
    if scene.robot:
        yield from _of_robot(scene.robot, table)


def _of_camera(camera: "Camera", size_m: Array) -> Iterator[str]:
    if (z_m := camera.position[2]) <= 0:
        yield f"camera.position: z is {z_m:g}, which is not above the table; use the table frame, with z up"
        return
    shares = np.linspace(-0.5, 0.5, 101)
    spots = np.stack(np.meshgrid(shares * size_m[0], shares * size_m[1], 0.0), axis=-1).reshape(-1, 3)
    rays = (spots - camera.position) @ camera.matrix[:3, :3]
    if not (np.abs(rays[:, :2]) < rays[:, 2:] * np.tan(np.divide(camera.field_of_view, 2))).all(axis=1).any():
        yield f"camera.orientation: the camera looks past the table; it looks along its own z, and {_ORDER}"


def _of_robot(robot: "Robot", table: shapely.Polygon) -> Iterator[str]:
    x, y, z = robot.base.position
    if (away_m := table.distance(shapely.Point(x, y))) > _MAX_BASE_DISTANCE_M:
        yield (
            f"robot.base.position: {away_m:.3g} m from the table's edge, and the limit is"
            f" {_MAX_BASE_DISTANCE_M:g} m; give metres from the table's centre"
        )
    tilt_deg = math.degrees(math.acos(np.clip(robot.base.matrix[2, 2], -1, 1)))
    if tilt_deg > 60 and z < _LOW_BASE_M:
        yield f"robot.base.orientation: the arm is tipped over by {tilt_deg:.0f}°; {_ORDER}"
