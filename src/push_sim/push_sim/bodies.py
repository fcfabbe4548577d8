"""Footprints as PyBullet bodies."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from push_core import Footprint, Pose2D
from push_core.pose import Array, from_frame, rotate
from push_core.scene.things import Prism
from push_sim.bullet import pybullet
from push_sim.physics import Physics

_HULL_MARGIN_M = 0.001  # Bullet grows every convex mesh by this much.
_FOOT_RADIUS_M = 0.001
_MAX_FEET = 8


def feet_of(footprint: Footprint, physics: Physics) -> Array:
    """The (N, 2) points that carry the object; none for a box that lies flat.

    Bullet finds one contact a step between a mesh and the table, which makes a sliding mesh rock. Only
    boxes get a whole face, so other shapes stand on small feet just inside their corners.
    """
    if physics.feet or footprint.is_box:
        return np.array(physics.feet).reshape(-1, 2)
    if footprint.is_disc:
        return rotate([footprint.radius_m - 2 * _FOOT_RADIUS_M, 0.0], np.arange(6) * math.tau / 6)
    inset = footprint.shape.buffer(-2 * _FOOT_RADIUS_M, join_style="mitre")
    if inset.area < footprint.shape.area / 4:  # Its limbs are too thin to hold feet.
        inset = footprint.shape.convex_hull.buffer(-_FOOT_RADIUS_M, join_style="mitre")
    corners = np.array(inset.convex_hull.exterior.coords[:-1])
    return corners[np.linspace(0, len(corners), min(len(corners), _MAX_FEET), endpoint=False).astype(int)]


def load_prism(client: Any, prism: Prism, physics: Physics | None) -> int:
    """Add a prism whose link frame is the object's frame, on the table. With no physics it is fixed."""
    footprint = prism.footprint
    feet = feet_of(footprint, physics) if physics else np.zeros((0, 2))
    bottom_m = _FOOT_RADIUS_M if len(feet) else 0.0
    with tempfile.TemporaryDirectory() as folder:
        parts = _walls(footprint, bottom_m, prism.height, Path(folder))
        parts += [((x, y, _FOOT_RADIUS_M), f'<sphere radius="{_FOOT_RADIUS_M}"/>') for x, y in feet]
        shapes = "".join(
            f'<collision><origin xyz="{x} {y} {z}"/><geometry>{shape}</geometry></collision>'
            for (x, y, z), shape in parts
        )
        urdf = Path(folder, "prism.urdf")
        urdf.write_text(
            f'<robot name="prism"><link name="body">{_inertial(prism, physics)}{shapes}</link></robot>'
        )
        flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER
        return client.loadURDF(str(urdf), useFixedBase=physics is None, flags=flags)


def mass_centre(prism: Prism, physics: Physics | None) -> Array:
    """The point, (3,) in the object's frame, by which PyBullet places and reports the body."""
    return np.array(
        [*prism.footprint.centroid + (physics.centre_of_mass_m if physics else 0.0), prism.height / 2]
    )


def put_down(client: Any, body: int, centre: Array, pose: Pose2D) -> None:
    """Stand a body on the table, given its `mass_centre`."""
    position = (*from_frame(pose, centre[:2]), centre[2])
    client.resetBasePositionAndOrientation(body, position, pybullet.getQuaternionFromEuler((0, 0, pose.yaw)))


def _inertial(prism: Prism, physics: Physics | None) -> str:
    x, y, z = mass_centre(prism, physics)
    mass = physics.mass_kg if physics else 0.0
    spin = mass * prism.footprint.gyration_radius_m**2
    roll = spin / 2 + mass * prism.height**2 / 12
    return (
        f'<inertial><origin xyz="{x} {y} {z}"/><mass value="{mass}"/>'
        f'<inertia ixx="{roll}" iyy="{roll}" izz="{spin}" ixy="0" ixz="0" iyz="0"/></inertial>'
    )


def _walls(
    footprint: Footprint, bottom_m: float, top_m: float, folder: Path
) -> list[tuple[tuple[float, ...], str]]:
    """URDF shapes, each with its origin, that fill the footprint between two heights."""
    middle, height = (*footprint.centroid, (bottom_m + top_m) / 2), top_m - bottom_m
    if footprint.is_disc:
        return [(middle, f'<cylinder radius="{footprint.radius_m}" length="{height}"/>')]
    if footprint.is_box:
        length, width = np.ptp(footprint.vertices, axis=0)
        return [(middle, f'<box size="{length} {width} {height}"/>')]
    shapes: list[tuple[tuple[float, ...], str]] = []
    for index, part in enumerate(footprint.convex_parts(_HULL_MARGIN_M)):
        mesh = folder / f"{index}.obj"
        mesh.write_text(_mesh_text(part, bottom_m + _HULL_MARGIN_M, top_m - _HULL_MARGIN_M))
        shapes.append(((0.0, 0.0, 0.0), f'<mesh filename="{mesh}"/>'))
    return shapes


def _mesh_text(polygon: Array, bottom_m: float, top_m: float) -> str:
    """A convex prism in Wavefront's format."""
    low = np.arange(len(polygon)) + 1
    high = low + len(polygon)
    faces = [low[::-1], high, *np.column_stack([low, np.roll(low, -1), np.roll(high, -1), high])]
    lines = [f"v {x} {y} {z}" for z in (bottom_m, top_m) for x, y in polygon]
    return "\n".join(lines + ["f " + " ".join(map(str, face)) for face in faces]) + "\n"
