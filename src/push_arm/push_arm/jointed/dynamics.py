"""The torques that a trajectory needs, so that an arm under effort control does not trail it."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

from push_arm.jointed.kinematics import Chain, link_of, origin_of
from push_arm.jointed.trajectory import Trajectory
from push_arm.models import Drivetrain
from push_core import InputError
from push_core.pose import Array

_SLIDING_RAD_S = 0.005
"""Friction is fed forward in full at a few times this speed."""


class InverseDynamics:
    """τ = M(q) q̈ + C(q, q̇) q̇ + rotor q̈ + friction sign(q̇), with the links' inertias from the URDF.

    Gravity is left out, since a robot that takes torques bears its own weight.
    """

    def __init__(self, urdf: str, drivetrain: Drivetrain) -> None:
        self._chain = chain = Chain(urdf)
        self._drivetrain = drivetrain
        robot = ElementTree.fromstring(urdf)
        above = {link_of(joint, "child"): joint for joint in robot.findall("joint")}
        bodies = []
        for link in robot.findall("link"):
            if (inertial := link.find("inertial")) is None:
                continue
            name, frame = link.attrib["name"], origin_of(inertial)
            while name in above and above[name].get("name") not in chain.names:
                name, frame = link_of(above[name], "parent"), origin_of(above[name]) @ frame
            if name in above:
                bodies.append((chain.names.index(above[name].attrib["name"]), frame, *_inertia(inertial)))
        if not bodies or not len(drivetrain.rotor_kg_m2) == len(drivetrain.friction_nm) == len(chain.names):
            raise InputError(
                "a `drivetrain` needs a URDF with inertias, and a value for each of the "
                f"{len(chain.names)} joints; mend that, or leave it out of the arm's file"
            )
        self._joints, self._frames, self._masses_kg, self._inertias = map(np.array, zip(*bodies, strict=True))

    def fed_forward(self, trajectory: Trajectory) -> Trajectory:
        """The trajectory with its efforts. The last is zero, as the controller goes on applying it."""
        times_s, speeds = trajectory.times_s, trajectory.speeds_rad_s
        if speeds is None:
            return trajectory
        efforts_nm = self._of_links_nm(times_s, trajectory.angles_rad, speeds)
        efforts_nm += np.multiply(self._drivetrain.rotor_kg_m2, np.gradient(speeds, times_s, axis=0))
        efforts_nm += np.multiply(self._drivetrain.friction_nm, np.tanh(speeds / _SLIDING_RAD_S))
        efforts_nm[[0, -1]] = 0.0
        return replace(trajectory, efforts_nm=efforts_nm)

    def _of_links_nm(self, times_s: Array, angles_rad: Array, speeds_rad_s: Array) -> Array:
        """τ_j = z_j · (dL/dt - o_j x dp/dt), where p and L are the momenta of all links beyond joint j.

        z_j is the joint's axis and o_j a point on it. L is taken about the table frame's origin.
        """
        frames = self._chain.joint_frames(angles_rad)
        axes, origins = self._chain.joint_axes(frames), frames[..., :3, 3]
        turns = axes * speeds_rad_s[..., None]
        spins = np.cumsum(turns, axis=1)[:, self._joints]
        drifts = np.cumsum(np.cross(origins, turns), axis=1)[:, self._joints]
        bodies = frames[:, self._joints] @ self._frames
        rotations, centres = bodies[..., :3, :3], bodies[..., :3, 3]
        linear = self._masses_kg[:, None] * (drifts + np.cross(spins, centres))
        own = rotations @ self._inertias @ rotations.swapaxes(-1, -2) @ spins[..., None]
        angular = own[..., 0] + np.cross(centres, linear)
        is_beyond = self._joints >= np.arange(axes.shape[1])[:, None]
        forces, torques = (np.gradient(is_beyond @ each, times_s, axis=0) for each in (linear, angular))
        return (axes * (torques - np.cross(origins, forces))).sum(axis=-1)


def _inertia(inertial: ElementTree.Element) -> tuple[float, Array]:
    """A link's mass, and its (3, 3) inertia about its centre."""
    values = {key: value for part in inertial for key, value in part.attrib.items()}
    rows = [[values[f"i{min(a, b)}{max(a, b)}"] for b in "xyz"] for a in "xyz"]
    return float(values["value"]), np.array(rows, dtype=float)
