"""A jointed arm in the PyBullet world, following joint trajectories as ros2_control's controller does."""

import itertools
import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from push_arm.jointed.description import ROOT_LINK, STICK_LINK, rigid_with, scene_robot
from push_arm.jointed.kinematics import TIP_LINK, Chain
from push_arm.jointed.trajectory import Trajectory
from push_arm.models import arm_model
from push_core.pose import Array, rotate
from push_sim.bullet import pybullet
from push_sim.world import STEP_S, World

_MAX_FINAL_SPEED_RAD_S = 1.2e-7
_STILL_RAD = 1e-9
_LONGEST_S = 600.0
_STEPS_PER_TOUCH_CHECK = 4
_MASSLESS = '<inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial>'


def check_acceptable(trajectory: Trajectory) -> None:
    """Raise `ValueError` for a trajectory that the controller rejects."""
    times_s, speeds = trajectory.times_s, trajectory.speeds_rad_s
    if times_s[0] < 0 or (np.diff(times_s) <= 0).any() or trajectory.duration_s > _LONGEST_S:
        raise ValueError(f"the points' times must rise, to at most {_LONGEST_S:g} s")
    if not (np.isfinite(trajectory.angles_rad).all() and (speeds is None or np.isfinite(speeds).all())):
        raise ValueError("a point is not finite")
    if speeds is not None and np.abs(speeds[-1]).max() > _MAX_FINAL_SPEED_RAD_S:
        raise ValueError("the last point's velocity is not zero")


class ArmBody:
    """Its joints go exactly where they are told, and carry the world's tip. `urdf` has paths to its meshes.

    Only the tip exerts force. Any other contact of the arm is listed in `touches`, as "link: body".
    """

    def __init__(self, world: World, urdf: str) -> None:
        self.world = world
        self.chain = Chain(urdf)
        self.touches: list[str] = []
        self._client = client = world.client
        self.body = load_robot(world, urdf, "collision")
        joints = [client.getJointInfo(self.body, index) for index in range(client.getNumJoints(self.body))]
        self._links = [joint[12].decode() for joint in joints]
        self._joints = [[joint[1].decode() for joint in joints].index(name) for name in self.chain.names]
        self._base_links = rigid_with(urdf, ROOT_LINK)
        self._hulls = {
            index: self._hull(index)
            for index, name in enumerate(self._links)
            if name not in (STICK_LINK, TIP_LINK) and client.getCollisionShapeData(self.body, index)
        }
        self._keep_out = {
            f"keep-out box {number}": self._ghost_box(box.size, box.position)
            for number, box in enumerate(scene_robot(world.scene).keep_out, 1)
        }
        for index in range(-1, len(joints)):
            client.setCollisionFilterGroupMask(self.body, index, 0, 0)
        self._steps = 0
        self._ahead: list[tuple[Array, list[float]]] = []
        self.place(np.array(arm_model(world.scene).home))

    @property
    def moving(self) -> bool:
        return bool(self._ahead)

    def place(self, angles_rad: Array) -> None:
        """Put the joints somewhere without passing through the space between."""
        self.angles_rad = angles_rad
        x, y, z = self.chain.tips(angles_rad).tolist()
        self.world.place_tip((x, y, z))
        self.hold()

    def follow(self, trajectory: Trajectory) -> None:
        """Drop any trajectory before, and start on an acceptable one from where the joints are."""
        times_s, angles, speeds = trajectory.times_s, trajectory.angles_rad, trajectory.speeds_rad_s
        if times_s[0] > 0:
            speeds = None if speeds is None else np.vstack([0 * speeds[0], speeds])
            trajectory = Trajectory(np.append(0.0, times_s), np.vstack([self.angles_rad, angles]), speeds)
        track = trajectory.sampled(STEP_S)[::-1]
        self._ahead = list(zip(track, self.chain.tips(track).tolist(), strict=True))

    def hold(self) -> None:
        self._ahead = []
        self._pose()

    def step(self) -> None:
        """Advance the world by `STEP_S`."""
        if not self._ahead:
            return self.world.step()
        return self._step(*self._ahead.pop())

    def step_to(self, angles_rad: Array) -> None:
        """Advance the world by `STEP_S`, in which the joints go to these angles."""
        if np.abs(angles_rad - self.angles_rad).max() < _STILL_RAD:
            return self.world.step()
        return self._step(angles_rad, self.chain.tips(angles_rad).tolist())

    def triangles(self) -> Array:
        """The (T, 3, 3) faces of the links' convex hulls in the table frame, without the stick."""
        placed = []
        for state, hull in zip(
            self._client.getLinkStates(self.body, list(self._hulls)), self._hulls.values(), strict=True
        ):
            turn = np.reshape(pybullet.getMatrixFromQuaternion(state[1]), (3, 3))
            placed.append(hull @ turn.T + state[0])
        return np.concatenate(placed).reshape(-1, 3, 3)

    def _step(self, angles_rad: Array, tip: list[float]) -> None:
        self.angles_rad, (x, y, z) = angles_rad, tip
        self.world.step((x, y, z))
        self._steps += 1
        if self._steps % _STEPS_PER_TOUCH_CHECK == 0 or not self._ahead:
            self._pose()
        if self._steps % _STEPS_PER_TOUCH_CHECK == 0:
            self.touches += sorted(set(self._contacts()) - set(self.touches))

    def _pose(self) -> None:
        self._client.resetJointStatesMultiDof(self.body, self._joints, self.angles_rad[:, None].tolist())

    def _contacts(self) -> Iterator[str]:
        for name, body in {**self.world.bodies(), **self._keep_out}.items():
            meant = {"object": [STICK_LINK, TIP_LINK], "table": self._base_links}.get(name.split()[0], [])
            links = {self._links[point[3]] for point in self._client.getClosestPoints(self.body, body, 0.0)}
            yield from (f"{link}: {name}" for link in links.difference(meant))

    def _hull(self, link: int) -> Array:
        """The corners of its faces, (3 T, 3) in the link's frame."""
        shapes = self._client.getCollisionShapeData(self.body, link)
        meshes = np.reshape(self._client.getMeshData(self.body, link)[1], (-1, 3))
        corners = np.vstack([meshes, *(_corners(*shape[2:4], *shape[5:7]) for shape in shapes)])
        return corners[ConvexHull(corners).simplices.ravel()]

    def _ghost_box(self, size: tuple[float, ...], position: tuple[float, ...]) -> int:
        shape = self._client.createCollisionShape(pybullet.GEOM_BOX, halfExtents=np.divide(size, 2))
        body = self._client.createMultiBody(0, shape, basePosition=position)
        self._client.setCollisionFilterGroupMask(body, -1, 0, 0)
        return body


def _corners(kind: int, size: Sequence[float], position: Sequence[float], turn: Sequence[float]) -> Array:
    """(N, 3) points whose hull holds a primitive shape of PyBullet's. A mesh has none."""
    if kind == pybullet.GEOM_MESH:
        return np.empty((0, 3))
    if kind == pybullet.GEOM_BOX:
        points = np.array(list(itertools.product(*np.outer(size, [-0.5, 0.5]))))
    else:
        length_m, radius_m = (2 * size[0], size[0]) if kind == pybullet.GEOM_SPHERE else size[:2]
        ring = rotate([radius_m, 0.0], np.linspace(0, math.tau, 16, endpoint=False))
        points = np.vstack([np.insert(ring, 2, z_m, axis=1) for z_m in (-length_m / 2, length_m / 2)])
    return Rotation.from_quat(turn).apply(points) + position


def load_robot(world: World, urdf: str, shapes: Literal["collision", "visual"]) -> int:
    """Load the arm with one kind of shape, and with no mass, so that physics leaves it where it is put."""
    robot = ElementTree.fromstring(urdf)
    for link in robot.findall("link"):
        link[:] = [*link.findall(shapes), ElementTree.fromstring(_MASSLESS)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "robot.urdf")
        path.write_bytes(ElementTree.tostring(robot))
        return world.client.loadURDF(str(path), useFixedBase=True, flags=pybullet.URDF_USE_IMPLICIT_CYLINDER)
