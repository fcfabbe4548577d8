"""Noticing that pushing has stopped helping."""

import math

import numpy as np

from push_controller.goals.goal import Aim
from push_controller.planning.route import Route
from push_core import Footprint, Pose2D

_LEAST_GAIN_SHARE = 0.1
_ENOUGH_GAIN_M = 0.005
_ROUTE_M_PER_PUSH = 0.03
_UNMOVED_M = 0.002
_STUCK_PUSHES = 3
_MAX_FRESH_STARTS = 3


class StallDetector:
    """A goal has stalled after `stall_pushes` with no new best distance, or a few that moved nothing."""

    def __init__(self, stall_pushes: int, footprint: Footprint, creeping_pushes: int) -> None:
        self._creeping_pushes = creeping_pushes
        self.stall_pushes = stall_pushes
        self._footprint = footprint
        self._best_m = math.inf
        self._best_at = 0
        self._unmoved = 0
        self._fresh_starts = 0

    @property
    def is_stuck(self) -> bool:
        return self._unmoved >= _STUCK_PUSHES

    @property
    def futile_pushes(self) -> int:
        """The number of pushes that did not help."""
        return _STUCK_PUSHES if self.is_stuck else self.stall_pushes

    def is_creeping(self, pushes: int) -> bool:
        """Whether the last few pushes brought no clear gain."""
        return pushes - self._best_at >= self._creeping_pushes

    def is_cornered(self, pushes: int) -> bool:
        """Whether half of the pushes that may be made with no gain are used up."""
        return pushes - self._best_at >= max(self.stall_pushes / 2, self._creeping_pushes)

    def may_stall_soon(self, pushes: int) -> bool:
        return self._unmoved > 0 or self.is_cornered(pushes)

    def note_surprise(self, before: Pose2D, after: Pose2D) -> None:
        """A push did not do what pushes do: the object stayed put, or was moved by hand."""
        if self._footprint.shift_m(before, after) < _UNMOVED_M:
            self._unmoved += 1
        elif self._fresh_starts < _MAX_FRESH_STARTS:
            self._unmoved = 0
            self._fresh_starts += 1
            self.start_afresh()

    def is_gaining(self, pushes: int, aim: Aim, pose: Pose2D, route: Route | None) -> bool:
        """Whether a pose is clearly the best so far. It is then the one to beat."""
        distance_m, angle_rad = aim.errors(pose)
        left_m = distance_m + self._footprint.lever_m * angle_rad
        if route:  # A route may lead away from the target for a long time.
            left_m = 0.2 * left_m + _ROUTE_M_PER_PUSH * float(route.pushes(np.array(pose)))
        if is_best := left_m < self._best_m - min(_LEAST_GAIN_SHARE * left_m, _ENOUGH_GAIN_M):
            self._unmoved *= math.isinf(self._best_m)  # A fresh start does not show that the object moves.
            self._best_m, self._best_at = left_m, pushes
        return is_best

    def has_stalled(self, pushes: int) -> bool:
        return self.is_stuck or pushes - self._best_at >= self.stall_pushes

    def start_afresh(self) -> None:
        """Forget the best so far, since the way to the goal has changed."""
        self._best_m = math.inf
