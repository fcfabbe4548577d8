"""What a planner decided."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from push_core import Pose2D, Push
from push_core.pose import Array


class Stretch(NamedTuple):
    """The part of a stroke between two sightings: the object's pose before it, and the tip's chord."""

    pose: Pose2D
    push: Push
    is_straight: bool


@dataclass(frozen=True)
class Plan:
    """The next push from `pose`, its predicted outcome, and each cost term's share in choosing it.

    `predicted_std` is (3,) in the object's frame. `later` holds the pushes expected to follow, and
    `sampled` (N, 4) first pushes that were considered, in the table frame, with the (N,) `sampled_costs` of
    their sequences. `route` is the (M, 3) poses of the way round the obstacles, if one is needed.
    """

    pose: Pose2D
    push: Push
    predicted: Pose2D
    predicted_std: Array
    costs: Mapping[str, float]
    later: tuple[Push, ...] = ()
    sampled: Array = field(default_factory=lambda: np.zeros((0, 4)))
    route: Array = field(default_factory=lambda: np.zeros((0, 3)))
    sampled_costs: Array = field(default_factory=lambda: np.zeros(0))
