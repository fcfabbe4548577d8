"""What the arm must keep clear of, as the planner and the checks both see it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from push_arm.jointed.description import scene_robot
from push_core import Footprint, Obstacle, Pose2D, Scene
from push_core.pose import Array, into_frame

_TABLE_THICKNESS_M = 0.04
_ORIGIN = Pose2D(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Solid:
    """An upright prism. The arm's base may touch `ground`, and a pushing stick what is `pushable`."""

    name: str
    footprint: Footprint
    pose: Pose2D
    bottom_m: float
    top_m: float
    pushable: bool = False
    ground: bool = False

    @classmethod
    def of(cls, name: str, prism: Obstacle, pushable: bool = False) -> "Solid":
        return cls(name, prism.footprint, Pose2D(*prism.pose), 0.0, prism.height, pushable)

    def distances(self, points: Array) -> Array:
        """The distance of each of (..., 3) points from the solid, which is zero inside."""
        return np.hypot(self.distances_aside(points), self.distances_above(points))

    def distances_aside(self, points: Array) -> Array:
        """The horizontal part of `distances`."""
        return np.maximum(self.footprint.distances(into_frame(self.pose, points[..., :2])), 0)

    def distances_above(self, points: Array) -> Array:
        """The vertical part of `distances`, above the top or below the bottom."""
        return np.maximum(np.maximum(self.bottom_m - points[..., 2], points[..., 2] - self.top_m), 0)


def fixed_solids(scene: Scene, obstacles: Sequence[Obstacle]) -> tuple[Solid, ...]:
    """The table, the obstacles and the keep-out boxes."""
    solids = [Solid("the table", scene.table.footprint, _ORIGIN, -_TABLE_THICKNESS_M, 0, ground=True)]
    solids += [Solid.of(f"obstacle {number}", each) for number, each in enumerate(obstacles, 1)]
    for number, box in enumerate(scene_robot(scene).keep_out, 1):
        (length, width, height), (x, y, z) = box.size, box.position
        footprint, pose = Footprint.box(length, width), Pose2D(x, y, 0.0)
        solids.append(Solid(f"keep-out box {number}", footprint, pose, z - height / 2, z + height / 2))
    return tuple(solids)


def object_anywhere(scene: Scene) -> Solid:
    """All the space that any object could take up, for motions made without a look."""
    radius_m = max(prism.footprint.outer_radius_m for prism in scene.prisms.values())
    footprint = Footprint.box(*np.add(scene.table.size, 2 * radius_m))
    return Solid(
        "the space where the object may be", footprint, _ORIGIN, 0.0, scene.object.height, ground=True
    )
