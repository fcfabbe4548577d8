"""Checks by forward kinematics, on the curve that the controller will follow and not just its points."""

import math
from collections.abc import Sequence

import numpy as np

from push_arm.arm import Segment, Unplannable
from push_arm.jointed.description import flange_to_tip_m, scene_robot
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.solids import Solid
from push_arm.jointed.trajectory import Trajectory
from push_arm.models import arm_model
from push_core import Scene
from push_core.pose import Array

MAX_CONTACT_SPEED_M_S = 0.10
MAX_TRANSIT_SPEED_M_S = 0.25
JOINT_SPEED_SHARE = 0.5
"""How much of each joint's rated speed a motion may use."""
SAMPLE_S = 0.004
"""The time between checked points, which is a millimetre at the transit speed."""
_MAX_JOINT_ERROR_RAD = 0.001
_STILL_RAD_S = 0.001
_MAX_STRAY_M = 0.0005
_MAX_TILT_RAD = math.radians(3)
_MIN_GAP_M = 0.0005


def speed_limit_m_s(contact: bool) -> float:
    return MAX_CONTACT_SPEED_M_S if contact else MAX_TRANSIT_SPEED_M_S


def peak_speed_m_s(tips: Array) -> float:
    """The highest speed along (M, 3) positions that lie `SAMPLE_S` apart."""
    return float(np.linalg.norm(np.diff(tips, axis=0), axis=1).max(initial=0.0)) / SAMPLE_S


class TrajectoryChecks:
    """Each check raises `Unplannable`. Clearance is of the stick and the flange; MoveIt has the links."""

    def __init__(self, scene: Scene, chain: Chain) -> None:
        self._chain = chain
        reach_m, rod_m = flange_to_tip_m(scene_robot(scene)), scene.pusher.rod_radius_m
        flange_m, along_rod_m = arm_model(scene).flange_radius_m, np.arange(rod_m, reach_m, rod_m)
        # The tip, the rod and the flange, as balls at these heights above the tip.
        self._ups_m = np.r_[0.0, along_rod_m, reach_m + flange_m]
        self._radii_m = np.r_[scene.pusher.radius, np.full_like(along_rod_m, rod_m), flange_m]
        self._of_stick = self._ups_m < reach_m

    def line(self, trajectory: Trajectory, start: Array, segment: Segment, solids: Sequence[Solid]) -> None:
        """Check a straight move with the stick upright."""
        frames = self._frames(trajectory, start, segment.contact)
        tips = frames[:, :3, 3]
        if not (short_m := math.dist(tips[-1], segment.end)) <= _MAX_STRAY_M:
            raise Unplannable(f"the plan ends {short_m * 1000:.1f} mm from its target")
        way = tips[-1] - tips[0]
        along = np.clip((tips - tips[0]) @ way / max(way @ way, 1e-18), 0, 1)
        if (stray_m := np.linalg.norm(tips - tips[0] - np.outer(along, way), axis=1).max()) > _MAX_STRAY_M:
            raise Unplannable(f"the plan strays {stray_m * 1000:.1f} mm from the straight line")
        if (tilt_rad := math.acos(min(-frames[:, 2, 2].max(), 1.0))) > _MAX_TILT_RAD:
            raise Unplannable(f"the stick leans by {math.degrees(tilt_rad):.0f}°")
        self._check_clear(frames, solids)

    def free(self, trajectory: Trajectory, start: Array, end: Array, solids: Sequence[Solid]) -> None:
        """Check a move by any way to the angles `end`."""
        frames = self._frames(trajectory, start, contact=False)
        if not (short_rad := np.abs(trajectory.angles_rad[-1] - end).max()) <= _MAX_JOINT_ERROR_RAD:
            raise Unplannable(f"the plan ends {short_rad:.3f} rad from its target")
        self._check_clear(frames, solids)

    def _frames(self, trajectory: Trajectory, start: Array, contact: bool) -> Array:
        """The tip's (M, 4, 4) frames, once start, continuity, joint ranges and speed have passed."""
        angles = trajectory.sampled(SAMPLE_S)
        if not (away_rad := np.abs(angles[0] - start).max()) <= _MAX_JOINT_ERROR_RAD:
            raise Unplannable(f"the plan starts {away_rad:.3f} rad from where the arm will be")
        for joint, track in zip(self._chain.joints, angles.T, strict=True):
            speed, limit = np.abs(np.diff(track)).max() / SAMPLE_S, JOINT_SPEED_SHARE * joint.max_speed_rad_s
            if not speed <= limit:
                raise Unplannable(f"{joint.name} would jump at {speed:.1f} rad/s (max {limit:.1f})")
            if track.min() < joint.range_rad[0] or track.max() > joint.range_rad[1]:
                raise Unplannable(f"{joint.name} would leave its range")
            speeds = np.gradient(track, SAMPLE_S)
            if (
                np.abs(speeds) > JOINT_SPEED_SHARE * joint.speed_limits_rad_s(track, speeds) + _STILL_RAD_S
            ).any():
                raise Unplannable(f"{joint.name} would near the end of its range too fast")
        frames = self._chain.tip_frames(angles)
        if (speed := peak_speed_m_s(frames[:, :3, 3])) > speed_limit_m_s(contact):
            raise Unplannable(f"the tip would reach {speed:.3f} m/s (max {speed_limit_m_s(contact):g})")
        return frames

    def _check_clear(self, frames: Array, solids: Sequence[Solid]) -> None:
        centres = frames[:, None, :3, 3] - self._ups_m[:, None] * frames[:, None, :3, 2]
        middle = centres.mean(axis=(0, 1))
        span_m = np.linalg.norm(centres - middle, axis=-1).max() + self._radii_m.max() + _MIN_GAP_M
        for solid in solids:
            if solid.distances(middle[None])[0] <= span_m:
                near = solid.distances(centres) < self._radii_m + _MIN_GAP_M
                if (near & ~(self._of_stick & solid.pushable)).any():
                    raise Unplannable(f"the stick or the flange would hit {solid.name}")
