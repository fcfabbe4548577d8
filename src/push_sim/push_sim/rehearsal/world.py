"""The physics of a rehearsal: an arm that is driven by torques, and what it touches."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from push_arm.arm import Position
from push_arm.jointed.description import ROOT_LINK, scene_robot
from push_arm.jointed.kinematics import TIP_LINK
from push_arm.models import arm_model
from push_core import InputError, Pose2D, Scene
from push_core.pose import Array
from push_sim.mujoco.bodies import coordinates_of, pose_of, tilt_rad_of
from push_sim.physics import Physics
from push_sim.rehearsal.model import FRICTION_NM, LOAD, TABLETOP, cell_model
from push_sim.starts import named_object
from push_sim.truth import MAX_TILT_RAD

_JOINTS = len(FRICTION_NM)
_TORQUE_OFFSETS_NM = 0.4 * np.array(FRICTION_NM) * [1, -1, 1, 1, -1, 1, -1]
"""What the robot takes for external torques at rest. They put its force about 1.5 N off."""
_TORQUE_NOISE_NM = 0.05
_HOLD_NM_RAD, _HOLD_NM_S_RAD = 3000.0, 100.0
_OUT_OF_THE_WAY = Pose2D(10.0, 0.0, 0.0)
_JAMMED_INERTIA, _JAMMED_DAMPING = 1e3, 1e8


class Snapshot(NamedTuple):
    """One instant. `poses` leaves out an object that has toppled or left the table."""

    poses: dict[str, Pose2D]
    tip: Position
    angles_rad: Array

    @property
    def pose(self) -> Pose2D | None:
        """The pose of an only object."""
        return next(iter(self.poses.values()), None)


class ForceEstimate(NamedTuple):
    """What a Franka reports of its contacts. Positive forces are those that the arm exerts."""

    base_from_tool: Array
    wrench: Array
    """(6,) force, and torque about the tool's origin, along the base's axes."""
    contact_torques_nm: Array
    motor_torques_nm: Array


class ArmWorld:
    """The arm holds still until it is `release`d to the torques of `step`. Any thread may call."""

    def __init__(self, scene: Scene, urdf: str, flange: str, physics: Physics) -> None:
        self.scene = scene
        self.held = True
        self._lock = threading.RLock()
        self._model = model = cell_model(scene, urdf, flange, physics)
        self._data = data = mujoco.MjData(model)
        self._flange, self._root = model.body(flange).id, model.body(ROOT_LINK).id
        self._base_from_table = np.linalg.inv(scene_robot(scene).base.matrix)
        self._angles, self._speeds = data.qpos[:_JOINTS], data.qvel[:_JOINTS]
        self._coordinates = dict(zip(scene.prisms, data.qpos[_JOINTS:].reshape(-1, 7), strict=True))
        self._velocities = dict(zip(scene.prisms, data.qvel[_JOINTS:].reshape(-1, 6), strict=True))
        self._torques = data.qfrc_applied[:_JOINTS]
        self._most_torque_nm = model.jnt_actfrcrange[:_JOINTS, 1].copy()
        self._free_damping = model.dof_damping[:_JOINTS].copy()
        self._contacts = data.cfrc_ext[self._root : model.body(LOAD).id + 1]
        self._contact_sum, self._contact_count = np.zeros_like(self._contacts), 0
        self._undeclared_kg = scene_robot(scene).stick.mass
        self._rng = np.random.default_rng(0)
        self.guide(np.array(arm_model(scene).home))

    def step(self, torques_nm: Sequence[float], steps: int = 1) -> None:
        with self._lock:
            if not self.held:
                np.minimum(np.maximum(torques_nm, -self._most_torque_nm), self._most_torque_nm, self._torques)
            mujoco.mj_step(self._model, self._data, steps)
            mujoco.mj_rnePostConstraint(self._model, self._data)
            self._contact_sum += self._contacts
            self._contact_count += 1

    def joints(self) -> tuple[list[float], list[float]]:
        """Angles and speeds."""
        with self._lock:
            return self._angles.tolist(), self._speeds.tolist()

    def estimate_forces(self, flange_from_tool: Array) -> ForceEstimate:
        """Contacts are averaged over the steps since the last call, as a Franka filters its estimate."""
        with self._lock:
            model, data, table_from_flange = self._model, self._data, np.eye(4)
            table_from_flange[:3, :3] = data.xmat[self._flange].reshape(3, 3)
            table_from_flange[:3, 3] = data.xpos[self._flange]
            table_from_tool = table_from_flange @ flange_from_tool
            # MuJoCo gives torque, then force, about the arm's centre of mass. A joint bears all beyond it.
            exerted = -self._contact_sum / max(self._contact_count, 1)
            self._contact_sum[:], self._contact_count = 0.0, 0
            beyond = np.cumsum(exerted[::-1], axis=0)[::-1]
            contact_nm = (data.cdof[:_JOINTS] * beyond[model.dof_bodyid[:_JOINTS] - self._root]).sum(axis=1)
            torque, force = beyond[0].reshape(2, 3)
            turning = np.empty(3)
            mujoco.mju_cross(turning, data.subtree_com[self._root] - table_from_tool[:3, 3], force)
            error_nm, error = self._estimate_errors(table_from_tool[:3, 3])
            contact_nm += error_nm
            wrench = (np.array([force, torque + turning]) + error.reshape(2, 3)) @ self._base_from_table[
                :3, :3
            ].T
            motor_nm = self._torques + data.qfrc_passive[:_JOINTS]
            return ForceEstimate(
                self._base_from_table @ table_from_tool, wrench.ravel(), contact_nm, motor_nm
            )

    def snapshot(self) -> Snapshot:
        with self._lock:
            poses = {
                name: pose
                for name, coordinates in self._coordinates.items()
                if tilt_rad_of(coordinates) <= MAX_TILT_RAD and self._on_table(pose := pose_of(coordinates))
            }
            x, y, z = self._data.body(TIP_LINK).xpos.tolist()
            return Snapshot(poses, (x, y, z), self._angles.copy())

    def hold(self) -> None:
        """Stop the arm where it is, as the robot's own controller does between motions."""
        with self._lock:
            self.held, self._torques[:] = True, 0.0
            self._model.qpos_spring[:_JOINTS] = self._angles
            self._model.jnt_stiffness[:_JOINTS] = _HOLD_NM_RAD
            self._model.dof_damping[:_JOINTS] = _HOLD_NM_S_RAD

    def release(self) -> None:
        with self._lock:
            self.held = False
            self._model.jnt_stiffness[:_JOINTS] = 0.0
            self._model.dof_damping[:_JOINTS] = self._free_damping

    def guide(self, angles_rad: Array) -> None:
        """Put the arm somewhere else, as a hand would."""
        with self._lock:
            if not self.held:
                raise InputError("the arm cannot be guided while a controller commands it; deactivate that")
            self._angles[:], self._speeds[:] = angles_rad, 0.0
            self.hold()
            mujoco.mj_forward(self._model, self._data)

    def declare_load(self, mass_kg: float, centre_m: Sequence[float]) -> None:
        """Make the arm lift this weight, at a point in the flange's frame, whether it is there or not."""
        with self._lock:
            load = self._model.body(LOAD)
            load.pos = centre_m
            self._model.body_gravcomp[load.id] = mass_kg / load.mass[0]
            self._undeclared_kg = scene_robot(self.scene).stick.mass - mass_kg

    def place_object(self, pose: Pose2D, name: str = "") -> None:
        if not self._on_table(pose):
            raise InputError(f"{tuple(pose)} is not on the table, which is {self.scene.table}")
        self._put(named_object(self.scene, name), pose)

    def remove_object(self) -> None:
        """Take the first object away."""
        self._put(next(iter(self._coordinates)), _OUT_OF_THE_WAY)

    def _put(self, name: str, pose: Pose2D) -> None:
        with self._lock:
            self._coordinates[name][:], self._velocities[name][:] = coordinates_of(pose), 0.0

    def set_physics(self, mass_kg: float, table_friction: float) -> None:
        """Make the objects heavier or lighter where they lie, and their grip on the table more or less."""
        with self._lock:
            for pushed in map(self._model.body, self._model.dof_bodyid[_JOINTS::6]):
                pushed.inertia, pushed.mass = pushed.inertia * mass_kg / pushed.mass, mass_kg
            self._model.geom(TABLETOP).friction[0] = table_friction
            mujoco.mj_setConst(self._model, mujoco.MjData(self._model))

    def jam(self, jammed: bool) -> None:
        """Hold the objects fast, or let them go."""
        with self._lock:
            self._data.qvel[_JOINTS:] = 0.0
            self._model.dof_armature[_JOINTS:] = _JAMMED_INERTIA * jammed
            self._model.dof_damping[_JOINTS:] = _JAMMED_DAMPING * jammed

    def _estimate_errors(self, tool: Array) -> tuple[Array, Array]:
        """The (J,) torques and the (6,) wrench at `tool` that the robot feels without any contact.

        They are an offset, noise, and the weight of whatever load was not declared.
        """
        model, jacobian = self._model, np.empty((6, self._model.nv))
        mujoco.mj_jac(model, self._data, jacobian[:3], jacobian[3:], tool, self._flange)
        jacobian = jacobian[:, :_JOINTS]
        torques_nm = self._rng.normal(_TORQUE_OFFSETS_NM, _TORQUE_NOISE_NM)
        torques_nm -= self._undeclared_kg * model.opt.gravity @ jacobian[:3]
        return torques_nm, np.linalg.solve(jacobian @ jacobian.T + 1e-6 * np.eye(6), jacobian @ torques_nm)

    def _on_table(self, pose: Pose2D) -> bool:
        return bool(np.isfinite(pose).all() and self.scene.table.margins_m(pose[:2]) > 0)
