"""The objects and the obstacles as MuJoCo bodies."""

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from push_core import Pose2D, Scene
from push_core.pose import Array
from push_core.scene.things import Prism
from push_sim.bodies import mass_centre
from push_sim.physics import Physics


def add_prisms(spec: mujoco.MjSpec, scene: Scene, physics: Physics, poses: Mapping[str, Pose2D]) -> None:
    """Add the objects, each on a free joint and in the scene's order, and the obstacles."""
    for name, prism in scene.prisms.items():
        pushed = _add_prism(spec, prism, poses[name])
        pushed.add_freejoint()
        spin = physics.mass_kg * prism.footprint.gyration_radius_m**2
        roll = spin / 2 + physics.mass_kg * prism.height**2 / 12
        pushed.mass, pushed.inertia = physics.mass_kg, [roll, roll, spin]
        pushed.ipos, pushed.explicitinertial = mass_centre(prism, physics), True
    for obstacle in scene.obstacles:
        _add_prism(spec, obstacle, Pose2D(*obstacle.pose))


def coordinates_of(pose: Pose2D) -> list[float]:
    """A free joint's position and quaternion, w first, for a body that stands on the table."""
    return [pose.x, pose.y, 0, math.cos(pose.yaw / 2), 0, 0, math.sin(pose.yaw / 2)]


def pose_of(coordinates: Array) -> Pose2D:
    x, y, _, w, i, j, k = coordinates.tolist()
    return Pose2D(x, y, math.atan2(2 * (w * k + i * j), 1 - 2 * (j * j + k * k)))


def tilt_rad_of(coordinates: Array) -> float:
    return 2 * math.asin(min(math.hypot(*coordinates[4:6]), 1.0))


def _add_prism(spec: mujoco.MjSpec, prism: Prism, pose: Pose2D) -> mujoco.MjsBody:
    footprint, half_m = prism.footprint, prism.height / 2
    coordinates = coordinates_of(pose)
    body = spec.worldbody.add_body(pos=coordinates[:3], quat=coordinates[3:])
    middle = [*footprint.centroid, half_m]
    if footprint.is_disc:
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[footprint.radius_m, half_m, 0], pos=middle)
    elif footprint.is_box:
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX, size=[*np.ptp(footprint.vertices, axis=0) / 2, half_m], pos=middle
        )
    else:
        for part in footprint.convex_parts():
            corners = [value for z in (0.0, prism.height) for x, y in part for value in (x, y, z)]
            mesh = spec.add_mesh(name=f"part{len(spec.meshes)}", uservert=corners)
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name)
    return body
