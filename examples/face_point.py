"""Keep the object's +x face towards a point."""

from dataclasses import dataclass

import numpy as np

from push_controller import Rollout


@dataclass(frozen=True)
class FacePoint:
    point: tuple[float, float] = (0.45, 0.0)
    pushes_per_rad: float = 6.0

    def __call__(self, rollout: Rollout) -> np.ndarray:
        """One cost for each sequence: how far the face looks away, at worst, after any of its pushes."""
        x, y, yaw = rollout.poses.transpose(2, 0, 1)
        bearing = np.arctan2(self.point[1] - y, self.point[0] - x)
        return self.pushes_per_rad * np.arccos(np.cos(yaw - bearing)).max(axis=1)
