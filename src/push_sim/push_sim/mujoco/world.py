"""The same cell in MuJoCo, to check the controller on physics that no model was trained on."""

from collections.abc import Callable
from typing import Self

import mujoco
import numpy as np

from push_arm.arm import Position
from push_core import Pose2D, Scene
from push_sim.mujoco.bodies import add_prisms, pose_of, tilt_rad_of
from push_sim.physics import Physics
from push_sim.starts import Start, parked_tip, start_poses
from push_sim.world import STEP_S

_SUBSTEPS = 2
_TIP_MASS_KG = 1e3


class MujocoWorld:
    """A `Simulation` with elliptic friction cones. Feet are not modelled."""

    def __init__(self, scene: Scene, physics: Physics, start: Start) -> None:
        self.scene = scene
        self.time_s = 0.0
        self.on_step: list[Callable[[], None]] = []
        poses = start_poses(scene, start)
        self._tip = parked_tip(scene, poses)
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
        radius_m = scene.pusher.radius
        half_m = 0.0 if scene.pusher.is_ball else radius_m + scene.object.height / 2
        tip.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CYLINDER if half_m else mujoco.mjtGeom.mjGEOM_SPHERE,
            size=[radius_m, half_m, 0],
            pos=[0, 0, max(half_m - radius_m, 0.0)],
            mass=_TIP_MASS_KG,
            priority=2,
            friction=[physics.pusher_friction, 0, 0],
        )
        add_prisms(spec, scene, physics, poses)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._joints = dict(zip(poses, self._data.qpos[3:].reshape(-1, 7), strict=True))  # Views.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def object_pose(self, name: str | None = None) -> Pose2D:
        return pose_of(self._joints[name or next(iter(self._joints))])

    def object_poses(self) -> dict[str, Pose2D]:
        return {name: pose_of(joint) for name, joint in self._joints.items()}

    def object_tilt_rad(self) -> float:
        return max(map(tilt_rad_of, self._joints.values()))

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
