"""Predicted push sequences in the table frame, and the costs that judge them.

Shapes use K sequences, H pushes in each and A poses along a push.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numba import njit

from push_core import ErrorCode, Estimate, PushError, Scene
from push_core.pose import Array, Point
from push_core.push import stroke_lengths
from push_dynamics import Prediction

_HUGE = 1e9


@dataclass(frozen=True)
class Rollout:
    """Sequences from the pose `start`, with the tip last at `tip`, or None before the first push.

    A sequence may hold fewer than H pushes: `active` tells which are real, and the pose then stays put.
    """

    scene: Scene
    start: Estimate
    tip: Point | None
    local_pushes: Array
    prediction: Prediction

    @cached_property
    def active(self) -> Array:
        """(K, H) booleans."""
        return self.strokes_m > 0

    @cached_property
    def strokes_m(self) -> Array:
        """(K, H): how far the tip goes in each push, approach included."""
        return stroke_lengths(self.local_pushes)

    @cached_property
    def engaged_m(self) -> Array:
        """(K, H): how far the tip goes in each push after it first touches the object."""
        return self.scene.object.footprint.contact_travels(self.local_pushes, self.scene.contact_radius_m)

    @cached_property
    def _placed(self) -> tuple[Array, Array, Array]:
        parts = (self.start.pose, self.local_pushes, self.prediction.motions, self.prediction.along)
        return _place(*(np.array(part, dtype=float, order="C") for part in parts))

    @property
    def poses(self) -> Array:
        """(K, H, 3): the object's x, y, yaw after each push."""
        return self._placed[0][:, 1:]

    @property
    def poses_before(self) -> Array:
        """(K, H, 3): the object's x, y, yaw before each push."""
        return self._placed[0][:, :-1]

    @property
    def sweep(self) -> Array:
        """(K, H, A, 3): poses during each push, ending with the pose after it."""
        return self._placed[1]

    @property
    def pushes(self) -> Array:
        """(K, H, 4): the tip's start x, y and end x, y."""
        return self._placed[2]


@njit(cache=True)
def _place(start: Array, pushes: Array, motions: Array, along: Array) -> tuple[Array, Array, Array]:
    """Chain the motions from `start`, and carry the pushes and the poses on the way into the table frame."""
    poses = np.empty((motions.shape[0], motions.shape[1] + 1, 3))
    for k in range(motions.shape[0]):
        poses[k, 0, 0], poses[k, 0, 1], poses[k, 0, 2] = start[0], start[1], start[2]
        for h in range(motions.shape[1]):
            yaw, push = poses[k, h, 2], pushes[k, h]
            frame = (poses[k, h, 0], poses[k, h, 1], yaw, math.cos(yaw), math.sin(yaw))
            for i in (0, 2):
                push[i], push[i + 1], _ = _moved(frame, push[i], push[i + 1], 0.0)
            for a in range(along.shape[2]):
                way = along[k, h, a]
                way[0], way[1], way[2] = _moved(frame, way[0], way[1], way[2])
            after = poses[k, h + 1]
            after[0], after[1], after[2] = _moved(frame, motions[k, h, 0], motions[k, h, 1], motions[k, h, 2])
    return poses, along, pushes


@njit(cache=True, inline="always")
def _moved(frame: tuple[float, ...], dx: float, dy: float, turn: float) -> tuple[float, float, float]:
    x, y, yaw, cos, sin = frame
    yaw += turn
    return x + cos * dx - sin * dy, y + sin * dx + cos * dy, yaw - math.tau * np.rint(yaw / math.tau)


class Cost(Protocol):
    """One term of the objective. For the default preset its unit is one push."""

    def __call__(self, rollout: Rollout) -> Array:
        """The cost of each sequence, (K,)."""


def name_of(cost: Cost) -> str:
    return getattr(cost, "__name__", type(cost).__name__)


def cost_terms(costs: Iterable[Cost], rollout: Rollout) -> dict[str, Array]:
    """Each term's (K,) values, under the name of its class or function."""
    terms: dict[str, Array] = {}
    for cost in costs:
        name = name_of(cost)
        try:
            values = np.asarray(cost(rollout), dtype=float)
        except Exception as error:  # A user's code must end the goal with a reason, not the loop without one.
            raise PushError(ErrorCode.INVALID_GOAL, f"the cost {name} failed: {error!r}") from error
        if values.shape != (len(rollout.local_pushes),) or np.isnan(values).any():
            raise PushError(ErrorCode.INVALID_GOAL, f"the cost {name} must give one number for each sequence")
        terms[name] = terms.get(name, 0.0) + np.clip(values, -_HUGE, _HUGE)
    return terms
