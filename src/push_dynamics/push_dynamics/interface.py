"""The seam between a planner and a model of pushing.

Shapes use K sequences, H pushes in each, N earlier pushes and A poses along a push. Every push and
motion is in the object's frame just before that push.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict

from push_core import Footprint
from push_core.pose import Array

MAX_ROLLOUT_PUSHES = 100_000
MAX_ALONG = 32
MAX_HISTORY = 32
"""Models read only this many of the latest pushes."""

Range = tuple[float, float]


@dataclass(frozen=True)
class History:
    """Earlier pushes on this object, oldest first: `pushes` (N, 4) and the `motions` (N, 3) they caused."""

    pushes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    motions: Array = field(default_factory=lambda: np.zeros((0, 3)))

    def after(self, push: Array, motion: Array) -> "History":
        """This history with one more push."""
        return History(
            np.vstack([self.pushes, push])[-MAX_HISTORY:], np.vstack([self.motions, motion])[-MAX_HISTORY:]
        )


@dataclass(frozen=True)
class Query:
    """`pushes` is (K, H, 4); a push of no length moves nothing. `along` asks for A poses during each."""

    footprint: Footprint
    pusher_radius_m: float
    history: History
    pushes: Array
    along: int = 0

    def __post_init__(self) -> None:
        if self.pushes.ndim != 3 or self.pushes.shape[2] != 4:
            raise ValueError(f"pushes must be (K, H, 4), not {self.pushes.shape}")
        if (count := self.pushes.size // 4) > MAX_ROLLOUT_PUSHES:
            raise ValueError(f"{count} pushes in one rollout is over the limit of {MAX_ROLLOUT_PUSHES}")
        if not 0 <= self.along <= MAX_ALONG:
            raise ValueError(f"along must be from 0 to {MAX_ALONG}, not {self.along}")
        parts = (self.pushes, self.history.pushes, self.history.motions)
        if not all(np.isfinite(part).all() for part in parts):
            raise ValueError("pushes and history must be finite")

    @property
    def shares(self) -> Array:
        """(A,): the share of a push's travel at each of the poses along it."""
        return np.linspace(0, 1, self.along + 1)[1:]


@dataclass(frozen=True)
class Prediction:
    """`motions` and their `stds` are (K, H, 3). The hard limits take errors over three `stds` to be rare.

    `along` is (K, H, A, 3): the motion so far at even shares of the travel after first contact, ending
    with the whole motion. Only an `OwnModel` may leave it out.

    A model may say more. `typical_stds` (K, H, 3) is the size of the usual error, which is less than
    `stds` where errors have long tails. `centroid_stds` (K, H) is the spread of the centroid's position. Left
    empty, they are taken from `stds`.
    """

    motions: Array
    stds: Array
    along: Array = field(default_factory=lambda: np.zeros(0))
    typical_stds: Array = field(default_factory=lambda: np.zeros(0))
    centroid_stds: Array = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        for name, values in vars(self).items():
            object.__setattr__(self, name, np.asarray(values, dtype=float))
        shape, stds = self.stds.shape, self.stds
        if shape != self.motions.shape or shape[-1:] != (3,):
            raise ValueError(f"motions and stds must both be (K, H, 3), not {self.motions.shape} and {shape}")
        typical = self.typical_stds if self.typical_stds.size else stds
        of_centroid = self.centroid_stds if self.centroid_stds.size else np.hypot(stds[..., 0], stds[..., 1])
        object.__setattr__(self, "typical_stds", typical.reshape(shape))
        object.__setattr__(self, "centroid_stds", of_centroid.reshape(shape[:-1]))


class Ranges(BaseModel):
    """What a model was trained on. Length and width are those of the rectangle round the object."""

    model_config = ConfigDict(frozen=True)

    boxes_only: bool
    length_m: Range
    width_m: Range
    pusher_radius_m: Range
    push_m: Range


ANY_OBJECT = Ranges(
    boxes_only=False, length_m=(0.005, 1.0), width_m=(0.005, 1.0), pusher_radius_m=(0, 0.1), push_m=(0, 0.5)
)


class ModelInfo(BaseModel):
    """A model's account of itself. `identity` is a hash of its weights."""

    model_config = ConfigDict(frozen=True)

    architecture: str
    identity: str
    ranges: Ranges
    command: str = ""


class Dynamics(Protocol):
    """A stateless model. One that cannot answer raises `PushError` with `DYNAMICS_UNAVAILABLE`."""

    def describe(self) -> ModelInfo: ...

    def rollout(self, query: Query) -> Prediction: ...
