"""Predicted push sequences in the table frame, and the costs that judge them.

Shapes use K sequences, H pushes in each and A poses along a push.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from push_core import ErrorCode, Estimate, PushError, Scene
from push_core.pose import Array, Point, compose, rotate, wrap
from push_core.push import pushes_from_frame, stroke_lengths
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
    def poses(self) -> Array:
        """(K, H, 3): the object's x, y, yaw after each push."""
        motions, (x, y, yaw) = self.prediction.motions, self.start.pose
        yaws = yaw + np.cumsum(motions[..., 2], axis=1)
        positions = np.cumsum(rotate(motions[..., :2], yaws - motions[..., 2]), axis=1) + np.array([x, y])
        return np.concatenate([positions, wrap(yaws)[..., None]], axis=-1)

    @cached_property
    def poses_before(self) -> Array:
        """(K, H, 3): likewise before each push."""
        first = np.broadcast_to(self.start.pose, (len(self.poses), 1, 3))
        return np.concatenate([first, self.poses[:, :-1]], axis=1)

    @cached_property
    def sweep(self) -> Array:
        """(K, H, A, 3): poses during each push, ending with the pose after it."""
        return compose(self.poses_before[:, :, None], self.prediction.along)

    @cached_property
    def pushes(self) -> Array:
        """(K, H, 4): the tip's start x, y and end x, y."""
        return pushes_from_frame(self.poses_before, self.local_pushes)


class Cost(Protocol):
    """One term of the objective. For the default preset its unit is one push."""

    def __call__(self, rollout: Rollout) -> Array:
        """The cost of each sequence, (K,)."""


def cost_terms(costs: Iterable[Cost], rollout: Rollout) -> dict[str, Array]:
    """Each term's (K,) values, under the name of its class or function."""
    terms: dict[str, Array] = {}
    for cost in costs:
        name, values = getattr(cost, "__name__", type(cost).__name__), np.asarray(cost(rollout), dtype=float)
        if values.shape != (len(rollout.local_pushes),) or np.isnan(values).any():
            raise PushError(ErrorCode.INVALID_GOAL, f"the cost {name} must give one number for each sequence")
        terms[name] = terms.get(name, 0.0) + np.clip(values, -_HUGE, _HUGE)
    return terms
