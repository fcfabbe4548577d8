"""The default preset's objective, in units of one push."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from push_controller.goal import Aim, sensing_margins
from push_controller.rollout import Rollout
from push_core import Footprint
from push_core.pose import Array, from_frame, pose_errors, wrap
from push_core.push import APPROACH_GAP_M


@dataclass(frozen=True)
class Remaining:
    """A rough measure of the work between a pose and the aim."""

    aim: Aim
    footprint: Footprint
    max_push_m: float

    @cached_property
    def metres_per_rad(self) -> float:
        """About how far the tip goes to turn the object by a radian."""
        return 1.6 * self.footprint.gyration_radius_m if self.aim.has_yaw else 0.0

    def coordinates(self, poses: Array) -> Array:
        """(..., 3) poses in a space where distance is about the tip's travel, whatever the object's frame."""
        anchor = self.footprint.centroid if self.aim.has_yaw else np.zeros(2)
        return np.concatenate([from_frame(poses, anchor), self.metres_per_rad * poses[..., 2:]], axis=-1)

    def metres(self, poses: Array) -> Array:
        target = np.array(self.aim.target)
        offsets = self.coordinates(poses) - self.coordinates(target)
        turning_m = self.metres_per_rad * wrap(poses[..., 2] - target[2])
        return np.sqrt(offsets[..., 0] ** 2 + offsets[..., 1] ** 2 + turning_m**2)

    def pushes(self, poses: Array) -> Array:
        return self.metres(poses) / min(self.max_push_m, 2.5 * self.footprint.gyration_radius_m)


@dataclass(frozen=True)
class ExpectedPushes:
    """The sequence's pushes, and those that will be needed after it if it misses.

    Every push is planned afresh, so an early push's error reaches the end only as far as the later ones
    are too short to absorb it. `trust` scales the predicted miss, for drafts that are yet to be refined.
    """

    remaining: Remaining
    trust: float = 1.0
    absorbed_per_m: float = 0.2
    near_miss_pushes: float = 1.15
    far_miss_pushes: float = 1.9
    overestimate: float = 1.25

    def __call__(self, rollout: Rollout) -> Array:
        aim, covariance, ends = self.remaining.aim, rollout.start.covariance, rollout.poses[:, -1]
        position_var, yaw_var = self._variances(rollout)
        position_std = np.sqrt(position_var + np.trace(covariance[:2, :2]) / 2 + 1e-8)
        margin_m, margin_rad = sensing_margins(covariance)
        distance_m, angle_rad = (self.trust * errors for errors in pose_errors(ends, aim.target))

        room_m = max(aim.position_tolerance_m - margin_m, 0.1 * aim.position_tolerance_m)
        hit = _chance_within(room_m, distance_m, position_std) * _chance_within(
            room_m, 0.0, 0.6 * position_std
        )
        miss_size = np.hypot(distance_m, position_std) / room_m
        if aim.has_yaw:
            room_rad = max(aim.yaw_tolerance_rad - margin_rad, 0.1 * aim.yaw_tolerance_rad)
            yaw_std = np.sqrt(yaw_var + covariance[2, 2] + 1e-6)
            hit *= _chance_within(room_rad, angle_rad, yaw_std)
            miss_size = np.hypot(miss_size, np.hypot(angle_rad, yaw_std) / room_rad)
        after_miss = self.far_miss_pushes - (self.far_miss_pushes - self.near_miss_pushes) / (
            1 + (miss_size / 4) ** 2
        )
        unfinished = self.trust * self.overestimate * self.remaining.pushes(ends)
        return rollout.active.sum(axis=1) + (1 - hit) * after_miss + unfinished

    def _variances(self, rollout: Rollout) -> tuple[Array, Array]:
        """Of the position, along its worse axis, and of the yaw when the sequence ends; each (K,)."""
        variances = rollout.prediction.stds**2
        position_var, yaw_var = np.zeros((2, len(variances)))
        capacity_m = self.absorbed_per_m * np.maximum(rollout.strokes_m - APPROACH_GAP_M, 0.0)
        for step in range(variances.shape[1]):
            carried = position_var + self.remaining.metres_per_rad**2 * yaw_var + 1e-12
            left = carried / (carried + capacity_m[:, step] ** 2)
            position_var = left * position_var + variances[:, step, 0] + variances[:, step, 1]
            yaw_var = left * yaw_var + variances[:, step, 2]
        return position_var, yaw_var


def _chance_within(room: float, error: Array | float, std: Array) -> Array:
    """Logistic and not normal, because a model's errors have long tails."""
    scale = std * math.sqrt(3) / math.pi
    return expit((room - error) / scale) - expit((-room - error) / scale)


@dataclass(frozen=True)
class TipTravel:
    """The tip's way over the table, between pushes and in them."""

    pushes_per_m: float = 0.25

    def __call__(self, rollout: Rollout) -> Array:
        starts, ends = rollout.pushes[..., :2], rollout.pushes[..., 2:]
        first = starts[:, :1] if rollout.tip is None else np.broadcast_to(rollout.tip, (len(starts), 1, 2))
        hops = starts - np.concatenate([first, ends[:, :-1]], axis=1)
        travel_m = (np.hypot(hops[..., 0], hops[..., 1]) + rollout.strokes_m) * rollout.active
        return self.pushes_per_m * travel_m.sum(axis=1)
