"""Learning an object from every step in which the tip pushes it."""

import math
from dataclasses import replace

import numpy as np

from push_controller.goals.path import distances_to_polyline
from push_core import Pose2D, Scene
from push_core.pose import Array, into_frame, motion_between
from push_dynamics import Dynamics, History, ModelInfo, Prediction, Query
from push_dynamics.interface import MAX_HISTORY

_TELLING_M = 0.008
_STRAIGHT_M = 0.0005
_ABOUT_TO_TOUCH_M, _TOUCHING_M = 0.002, 0.0005
_RUN_UP_SHARE = 0.01
_MOST_COPIES = 4  # The model expects a sensor's noise, so an exact push counts as several.
_PROBE_M = 1e-6


class Memory:
    """A model that is told of the pushes in `history`, in place of those of one policy.

    A policy learns from a few straight stretches of each stroke. Exact poses show far more than that.
    """

    def __init__(self, scene: Scene, model: Dynamics) -> None:
        self.history = self._seen = History()
        self._footprint, self._radius_m, self._model = scene.object.footprint, scene.contact_radius_m, model
        self._since: list[tuple[Array, Pose2D]] = []

    def describe(self) -> ModelInfo:
        return self._model.describe()

    def rollout(self, query: Query) -> Prediction:
        return self._model.rollout(replace(query, history=self.history))

    def interrupt(self) -> None:
        """Say that the next state does not follow from the last."""
        self._since = []

    def watch(self, tip: Array, pose: Pose2D) -> None:
        """Take the state after a step. A tip that a soft contact lets sink in counts as just touching."""
        probes = into_frame(pose, tip + _PROBE_M * np.eye(3, 2, -1))
        gap_m, *nearby_m = self._footprint.distances(probes) - self._radius_m
        state = tip - min(gap_m, 0.0) * (np.array(nearby_m) - gap_m) / _PROBE_M, pose
        if self._since and gap_m < _TOUCHING_M:
            self._since.append(state)
            if self._footprint.shift_m(self._since[0][1], pose) < _TELLING_M:
                return
            self._keep(np.array([each for each, _ in self._since]), self._since[0][1], pose)
        self._since = [state] if gap_m < _ABOUT_TO_TOUCH_M else []

    def _keep(self, way: Array, before: Pose2D, after: Pose2D) -> None:
        start, end = into_frame(before, way[[0, -1]])
        if math.dist(start, end) > 0 and distances_to_polyline(way, way[[0, -1]]).max() < _STRAIGHT_M:
            push = np.append(start - _RUN_UP_SHARE * (end - start), end)
            self._seen = seen = self._seen.after(push, motion_between(before, after))
            copies = min(MAX_HISTORY // len(seen.pushes), _MOST_COPIES)
            self.history = History(seen.pushes.repeat(copies, axis=0), seen.motions.repeat(copies, axis=0))
