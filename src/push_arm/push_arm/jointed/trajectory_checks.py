"""Checks by forward kinematics, on the curve that the controller will follow and not just its points."""

import math
from collections.abc import Sequence

import numpy as np

from push_arm.arm import Unplannable
from push_arm.jointed.description import flange_to_tip_m, scene_robot
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.solids import Solid
from push_arm.jointed.trajectory import Trajectory
from push_arm.models import ArmModel
from push_arm.motion.track import Track
from push_core import InputError, Scene
from push_core.pose import Array
from push_core.scene.equipment import TABLE_CLEARANCE_M

MOTION_LIMITS = {"speed": (0.10, "m/s"), "free_speed": (0.25, "m/s"), "acceleration": (1.0, "m/s²")}
"""The most that the scene's `pusher` may ask of a jointed arm."""
JOINT_SPEED_SHARE = 0.5
"""How much of each joint's rated speed a motion may use."""
SAMPLE_S = 0.004
"""The time between checked points, which is a millimetre at the highest speed."""
_RESPONSE_SAMPLES = 12  # An arm smooths out what is shorter than this, so accelerations are averaged over it.
_MAX_TRAIL_M = 0.002
_MAX_SLOWDOWN = 4.0
_RESERVE = 1.002  # Slowing moves the samples to other places of the curve.
_MAX_JOINT_ERROR_RAD = 0.001
_STILL_RAD_S = 0.001
_MAX_STRAY_M = 0.0005
_MAX_TILT_RAD = math.radians(3)
_MIN_GAP_M = 0.0005


def check_motion_limits(scene: Scene) -> None:
    """Raise `InputError` for a scene whose pusher is faster than a jointed arm may be."""
    for key, (most, unit) in MOTION_LIMITS.items():
        if (value := getattr(scene.pusher, key)) > most:
            raise InputError(
                f"pusher.{key} is {value:g} {unit}, and a jointed arm may use at most {most:g}; "
                "lower it in the scene"
            )


def in_contact_at(track: Track, times_s: Array) -> Array:
    """Whether the tip may touch the object at each time."""
    return np.interp(times_s, track.times_s, track.in_contact) > 0


def speeds_m_s(tips: Array) -> Array:
    """The (M - 1,) speeds between (M, 3) positions that lie `SAMPLE_S` apart."""
    return np.linalg.norm(np.diff(tips, axis=0), axis=1) / SAMPLE_S


class TrajectoryChecks:
    """Each check raises `Unplannable`. Clearance is of the stick and the flange; MoveIt has the links."""

    def __init__(self, scene: Scene, chain: Chain, model: ArmModel) -> None:
        self._pusher = scene.pusher
        self._chain = chain
        self._model = model
        reach_m, rod_m = flange_to_tip_m(scene_robot(scene)), scene.pusher.rod_radius_m
        flange_m, along_rod_m = model.flange_radius_m, np.arange(rod_m, reach_m, rod_m)
        # The tip, the rod and the flange, as balls or short cylinders at these heights above the tip.
        self._ups_m = np.r_[0.0, along_rod_m, reach_m + flange_m]
        self._radii_m = np.r_[scene.pusher.radius, np.full_like(along_rod_m, rod_m), flange_m]
        self._of_stick = self._ups_m < reach_m

    def time_scale(self, trajectory: Trajectory, most_m_s: Array | float) -> float:
        """By what factor a trajectory's times must be multiplied for it just to keep every limit.

        An arm under effort control trails its plan by `lag_s2` for each m/s², and overshoots by as much as it
        brakes. That must stay within 2 mm, and within the gap under the ball.
        """
        angles, model = trajectory.sampled(SAMPLE_S), self._model
        tips, rated = self._chain.tips(angles), [joint.max_speed_rad_s for joint in self._chain.joints]
        room_m = np.clip(tips[:, 2].min() - self._pusher.radius, TABLE_CLEARANCE_M, _MAX_TRAIL_M)
        tip_m_s2 = np.linalg.norm(_accelerations(tips), axis=1).max()
        return _RESERVE * max(
            (speeds_m_s(tips) / most_m_s).max(),
            (np.abs(np.diff(angles, axis=0)) / rated).max() / (SAMPLE_S * JOINT_SPEED_SHARE),
            math.sqrt(np.abs(_accelerations(angles)).max() / model.joint_acceleration),
            math.sqrt(tip_m_s2 * max(1 / self._pusher.acceleration, model.lag_s2 / room_m)),
        )

    def slowdown(self, trajectory: Trajectory, track: Track) -> float:
        """The `time_scale` of a trajectory along `track`, from 1 to the most that is worth waiting for."""
        most_m_s = self._speed_limits_m_s(in_contact_at(track, trajectory.sample_times_s(SAMPLE_S)))
        return float(np.clip(np.nan_to_num(self.time_scale(trajectory, most_m_s)), 1.0, _MAX_SLOWDOWN))

    def along(self, trajectory: Trajectory, start: Array, track: Track, solids: Sequence[Solid]) -> None:
        """Check a move that keeps to a track and its timing, with the stick upright."""
        times_s = trajectory.sample_times_s(SAMPLE_S)
        in_contact = in_contact_at(track, times_s)
        frames = self._frames(trajectory, start, in_contact)
        tips = frames[:, :3, 3]
        if not (short_m := math.dist(tips[-1], track.end)) <= _MAX_STRAY_M:
            raise Unplannable(f"the plan ends {short_m * 1000:.1f} mm from its target; is that out of reach?")
        if not (stray_m := np.linalg.norm(tips - track.at(times_s), axis=1).max()) <= _MAX_STRAY_M:
            raise Unplannable(f"the plan strays {stray_m * 1000:.1f} mm from its track")
        if (tilt_rad := math.acos(min(-frames[:, 2, 2].max(), 1.0))) > _MAX_TILT_RAD:
            raise Unplannable(f"the stick leans by {math.degrees(tilt_rad):.0f}°")
        self._check_clear(frames, in_contact, solids)

    def free(self, trajectory: Trajectory, start: Array, end: Array, solids: Sequence[Solid]) -> None:
        """Check a move by any way to the angles `end`."""
        in_contact = np.zeros_like(trajectory.sample_times_s(SAMPLE_S), bool)
        frames = self._frames(trajectory, start, in_contact)
        if not (short_rad := np.abs(trajectory.angles_rad[-1] - end).max()) <= _MAX_JOINT_ERROR_RAD:
            raise Unplannable(f"the plan ends {short_rad:.3f} rad from its target")
        self._check_clear(frames, in_contact, solids)

    def _speed_limits_m_s(self, in_contact: Array) -> Array:
        """The limit between each sample and the next."""
        return np.where(in_contact[:-1] & in_contact[1:], self._pusher.speed, self._pusher.free_speed)

    def _frames(self, trajectory: Trajectory, start: Array, in_contact: Array) -> Array:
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
        speeds, limits = speeds_m_s(frames[:, :3, 3]), self._speed_limits_m_s(in_contact)
        if speeds[worst := (speeds / limits).argmax()] > limits[worst]:
            raise Unplannable(f"the tip would reach {speeds[worst]:.3f} m/s (max {limits[worst]:g})")
        return frames

    def _check_clear(self, frames: Array, in_contact: Array, solids: Sequence[Solid]) -> None:
        centres = frames[:, None, :3, 3] - self._ups_m[:, None] * frames[:, None, :3, 2]
        tips, lean = centres[:, 0], np.linalg.norm(frames[:, :2, 2], axis=1)
        aside_m = lean * self._ups_m.max() + self._radii_m.max() + _MIN_GAP_M
        for solid in solids:
            near = solid.distances_aside(tips) <= aside_m
            level = solid.distances_above(centres[near]) < self._radii_m + _MIN_GAP_M
            level &= ~(self._of_stick & in_contact[near, None] & solid.pushable)
            radii_m = np.broadcast_to(self._radii_m, level.shape)[level]
            distances = solid.distances if self._pusher.is_ball else solid.distances_aside
            if level.any() and (distances(centres[near][level]) < radii_m + _MIN_GAP_M).any():
                raise Unplannable(f"the stick or the flange would hit {solid.name}")


def _accelerations(samples: Array) -> Array:
    """The second derivative of (M, D) samples from rest to rest, averaged over an arm's time of response."""
    span = _RESPONSE_SAMPLES
    padded = np.pad(samples, ((span, span), (0, 0)), mode="edge")
    return (padded[2 * span :] - 2 * padded[span:-span] + padded[: -2 * span]) / (span * SAMPLE_S) ** 2
