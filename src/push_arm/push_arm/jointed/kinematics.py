"""The kinematics of a URDF's chain, independent of whatever plans the motion."""

from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from push_core import InputError
from push_core.pose import Array

TIP_LINK = "stick_tip"


@dataclass(frozen=True)
class Braking:
    """A Franka's `position_based_velocity_limits`: at d from a stop, v ≤ √(2 deceleration d) - offset."""

    stops_rad: tuple[float, float]
    deceleration_rad_s2: float
    offset_rad_s: float


@dataclass(frozen=True)
class Joint:
    """A revolute joint. `origin` is (4, 4), from its frame at angle zero to the frame of the one before."""

    name: str
    origin: Array
    axis: Array
    range_rad: tuple[float, float]
    max_speed_rad_s: float
    braking: Braking | None = None

    def speed_limits_rad_s(self, angles_rad: Array, speeds_rad_s: Array) -> Array:
        """The highest speed that is allowed at each angle, in the direction of the speed there."""
        if (braking := self.braking) is None:
            return np.full_like(angles_rad, self.max_speed_rad_s)
        low, high = braking.stops_rad
        room_rad = np.maximum(np.where(speeds_rad_s > 0, high - angles_rad, angles_rad - low), 0.0)
        limits = np.sqrt(2 * braking.deceleration_rad_s2 * room_rad) - braking.offset_rad_s
        return np.clip(limits, 0.0, self.max_speed_rad_s)


class Chain:
    """The J revolute joints between a URDF's root and the stick's tip."""

    def __init__(self, urdf: str) -> None:
        robot = ElementTree.fromstring(urdf)
        above = {link_of(joint, "child"): joint for joint in robot.findall("joint")}
        path, link = list[ElementTree.Element](), TIP_LINK
        while link in above:
            path.insert(0, above[link])
            link = link_of(path[0], "parent")
        self.joints: list[Joint] = []
        origin = np.eye(4)
        for joint in path:
            origin = origin @ origin_of(joint)
            if joint.get("type") != "fixed":
                self.joints.append(_revolute(joint, origin))
                origin = np.eye(4)
        self._last_from_tip = origin
        self.names = [joint.name for joint in self.joints]
        self._axes = np.array([joint.axis for joint in self.joints])
        self._origins = np.array([joint.origin for joint in self.joints])
        self._crosses = np.zeros_like(self._origins)
        self._crosses[:, :3, :3] = np.cross(np.eye(3), self._axes[:, None])

    def joint_frames(self, angles_rad: ArrayLike) -> Array:
        """(..., J, 4, 4) transforms from the link that each joint turns, for (..., J) angles."""
        angles, cross = np.asarray(angles_rad, dtype=float)[..., None, None], self._crosses
        frames = self._origins @ (np.eye(4) + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross))
        for index in range(1, len(self.joints)):
            frames[..., index, :, :] = frames[..., index - 1, :, :] @ frames[..., index, :, :]
        return frames

    def joint_axes(self, joint_frames: Array) -> Array:
        """The (..., J, 3) directions of the joints' axes."""
        return (joint_frames[..., :3, :3] @ self._axes[..., None])[..., 0]

    def tip_frames(self, angles_rad: ArrayLike) -> Array:
        """(..., 4, 4) transforms from the tip, whose z points down the stick, for (..., J) angles."""
        return self.joint_frames(angles_rad)[..., -1, :, :] @ self._last_from_tip

    def stick(self, angles_rad: Array) -> tuple[Array, Array]:
        """The tip's centre and the stick's direction, (..., 6), and their (..., 6, J) Jacobian."""
        frames = self.joint_frames(angles_rad)
        axes, tip = self.joint_axes(frames), frames[..., -1:, :, :] @ self._last_from_tip
        centre, down = tip[..., :3, 3], tip[..., :3, 2]
        rates = np.concatenate([np.cross(axes, centre - frames[..., :3, 3]), np.cross(axes, down)], axis=-1)
        return np.concatenate([centre, down], axis=-1)[..., 0, :], rates.swapaxes(-1, -2)

    def tips(self, angles_rad: ArrayLike) -> Array:
        """(..., 3) centres of the tip."""
        return self.tip_frames(angles_rad)[..., :3, 3]


def link_of(joint: ElementTree.Element, role: str) -> str:
    """The name of a URDF joint's `parent` or `child`."""
    return _attributes(joint, role)["link"]


def _attributes(joint: ElementTree.Element, tag: str) -> dict[str, str]:
    element = joint.find(tag)
    return {} if element is None else element.attrib


def _vector(joint: ElementTree.Element, tag: str, key: str, default: str = "0 0 0") -> Array:
    return np.array(_attributes(joint, tag).get(key, default).split(), dtype=float)


def origin_of(element: ElementTree.Element) -> Array:
    """The (4, 4) transform that a joint's or an inertial's `origin` gives."""
    origin = np.eye(4)
    origin[:3, :3] = Rotation.from_euler("xyz", _vector(element, "origin", "rpy")).as_matrix()
    origin[:3, 3] = _vector(element, "origin", "xyz")
    return origin


def _revolute(joint: ElementTree.Element, origin: Array) -> Joint:
    name = joint.attrib["name"]
    if joint.get("type") != "revolute":
        raise InputError(f"the joint {name} is {joint.get('type')}; an arm's joints must be revolute")
    hard, soft = _attributes(joint, "limit"), _attributes(joint, "safety_controller")
    stops = float(hard["lower"]), float(hard["upper"])
    low = max(stops[0], float(soft.get("soft_lower_limit", stops[0])))
    high = min(stops[1], float(soft.get("soft_upper_limit", stops[1])))
    braking = None
    if near := _attributes(joint, "position_based_velocity_limits"):
        braking = Braking(stops, float(near["deceleration_limit"]), float(near["velocity_offset"]))
    axis = _vector(joint, "axis", "xyz", "1 0 0")
    return Joint(name, origin, axis, (low, high), float(hard["velocity"]), braking)
