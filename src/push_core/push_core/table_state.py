"""What stands on the table at one moment."""

from dataclasses import dataclass

from push_core.pose import Pose2D
from push_core.scene.schema import Scene
from push_core.scene.things import Obstacle, Prism


@dataclass(frozen=True)
class TableState:
    """The object's shape and pose, and the obstacles. A push is planned and checked against one of these."""

    object: Prism
    pose: Pose2D
    obstacles: tuple[Obstacle, ...] = ()

    @classmethod
    def of(cls, scene: Scene, pose: Pose2D) -> "TableState":
        return cls(scene.object, pose, scene.obstacles)

    @property
    def placed_object(self) -> Obstacle:
        """The object as an obstacle, for the motions that must not touch it."""
        return self.object.at(self.pose)
