"""What a sensor reports of the table."""

from dataclasses import dataclass, field

import numpy as np

from push_core.pose import Array, Pose2D
from push_core.scene.things import Obstacle


@dataclass(frozen=True)
class Estimate:
    """Where the object was at `stamp_s`, with a (3, 3) covariance over x, y, yaw.

    `frame_stamps_s` are the frames that an observer offered to its fusion for this estimate. `unlisted` is
    whatever else the camera has seen standing on the table, which object and arm must avoid too.
    """

    pose: Pose2D
    covariance: Array = field(default_factory=lambda: np.zeros((3, 3)))
    stamp_s: float = 0.0
    frame_stamps_s: tuple[float, ...] = ()
    unlisted: tuple[Obstacle, ...] = ()
