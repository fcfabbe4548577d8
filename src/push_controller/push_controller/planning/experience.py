"""What one goal learned of an object, for the next goal to start from."""

from dataclasses import dataclass

from push_controller.goals.goal import outline_margin_m
from push_core import Estimate, Pose2D, Scene
from push_dynamics import History

_UNTOUCHED_M = 0.005


@dataclass(frozen=True)
class Experience:
    """The pushes that were made on a scene's object, and the pose in which it was last seen."""

    scene: Scene
    history: History
    pose: Pose2D

    def holds_for(self, scene: Scene, seen: Estimate) -> bool:
        """Whether this is the same object, under the same pusher, and lies where it was left.

        One that was handled in between may have been swapped, loaded, or turned into a twin's pose.
        """
        footprint = scene.object.footprint
        is_same = scene.object == self.scene.object and scene.pusher == self.scene.pusher
        return is_same and footprint.shift_m(self.pose, seen.pose) < _UNTOUCHED_M + outline_margin_m(
            footprint, seen
        )
