"""The same cell in MuJoCo, to check the controller on physics that no model was trained on."""

import math
from collections.abc import Callable
from typing import Self

import mujoco
import numpy as np

from push_arm.arm import Position
from push_core import Pose2D, Scene
from push_core.scene import Prism
from push_sim.bodies import mass_centre
from push_sim.physics import Physics
from push_sim.world import PARKED_HEIGHT_M, STEP_S

_SUBSTEPS = 2
_TIP_MASS_KG = 1e3


class MujocoWorld:
    """A `Simulation` with elliptic friction cones. Feet are not modelled."""

    def __init__(self, scene: Scene, physics: Physics, start: Pose2D) -> None:
        self.scene = scene
        self.time_s = 0.0
        self.on_step: list[Callable[[], None]] = []
        self._tip: Position = (0.0, scene.table.size[1] / 2, scene.object.height + PARKED_HEIGHT_M)
        spec = mujoco.MjSpec()
        spec.option.timestep = STEP_S / _SUBSTEPS
        spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        spec.default.geom.solref = [0.005, 1.0]
        # Of two geoms in contact, the one with the higher priority decides the friction.
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE,
            size=[1, 1, 1],
            priority=1,
            friction=[physics.table_friction, 0, 0],
        )
        tip = spec.worldbody.add_body(gravcomp=1)
        for axis in np.eye(3):
            tip.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
        tip.add_geom(
            size=[scene.pusher.radius, 0, 0],
            mass=_TIP_MASS_KG,
            priority=2,
            friction=[physics.pusher_friction, 0, 0],
        )
        pushed = _add_prism(spec, scene.object, start)
        pushed.add_freejoint()
        spin = physics.mass_kg * scene.object.footprint.gyration_radius_m**2
        roll = spin / 2 + physics.mass_kg * scene.object.height**2 / 12
        pushed.mass, pushed.inertia, pushed.ipos = (
            physics.mass_kg,
            [roll, roll, spin],
            mass_centre(scene.object, physics),
        )
        pushed.explicitinertial = True
        for obstacle in scene.obstacles:
            _add_prism(spec, obstacle, Pose2D(*obstacle.pose))
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def object_pose(self) -> Pose2D:
        x, y, _, w, i, j, k = self._data.qpos[3:].tolist()
        return Pose2D(x, y, math.atan2(2 * (w * k + i * j), 1 - 2 * (j * j + k * k)))

    def object_tilt_rad(self) -> float:
        return 2 * math.asin(min(math.hypot(*self._data.qpos[7:9]), 1.0))

    def tip(self) -> Position:
        return self._tip

    def step(self, tip: Position | None = None) -> None:
        self._data.qpos[:3] = self._tip
        self._data.qvel[:3] = np.subtract(tip or self._tip, self._tip) / STEP_S
        mujoco.mj_step(self._model, self._data, _SUBSTEPS)
        self._tip = tip or self._tip
        self.time_s += STEP_S
        for callback in self.on_step:
            callback()


def _add_prism(spec: mujoco.MjSpec, prism: Prism, pose: Pose2D) -> mujoco.MjsBody:
    footprint, half_m = prism.footprint, prism.height / 2
    body = spec.worldbody.add_body(
        pos=[pose.x, pose.y, 0], quat=[math.cos(pose.yaw / 2), 0, 0, math.sin(pose.yaw / 2)]
    )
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
