"""How much room the tip has among the things on the table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from push_core import Footprint, Obstacle, Scene
from push_core.pose import Array, Point, from_frame, into_frame, rotate
from push_core.scene.equipment import Pusher

FAR_M = 0.06
"""Gaps are exact up to this."""
HEADROOM_M = 0.01
"""Heights are seldom measured as well as outlines, so the tip passes over things as if they were taller."""


@dataclass(frozen=True)
class Block:
    """A footprint at a pose, from the table up to `top_m`."""

    footprint: Footprint
    pose: tuple[float, float, float]
    top_m: float

    @classmethod
    def of(cls, prism: Obstacle, taller_m: float = 0.0) -> "Block":
        return cls(prism.footprint, prism.pose, prism.height + taller_m)

    def distances(self, points: Array) -> Array:
        """From the outline to (..., 2) points, as seen from above."""
        return self.footprint.distances(into_frame(self.pose, points))

    def outward(self, point: Array | Point) -> Array:
        """The (3,) level direction in which a point leaves this block soonest."""
        around = rotate([1.0, 0.0], np.arange(64) * np.pi / 32)
        return np.append(around[self.distances(point[:2] + 0.003 * around).argmax()], 0.0)


class Blocks:
    """Blocks, as a pusher meets them."""

    def __init__(self, blocks: Sequence[Block], pusher: Pusher) -> None:
        self._blocks = blocks
        # A cylinder is a flat disc at its low end, and a ball is a point grown by its radius.
        self._flat_m = 0.0 if pusher.is_ball else pusher.radius
        self._round_m = pusher.radius - self._flat_m
        self._centres = np.reshape(
            [from_frame(each.pose, each.footprint.centroid) for each in blocks], (-1, 2)
        )
        self._reach_m = np.array([each.footprint.outer_radius_m for each in blocks]) + pusher.radius

    def near(self, points: Array, within_m: float = FAR_M) -> list[Block]:
        """Those that may be within a distance of the rectangle round (N, 2 or 3) points."""
        if not self._blocks:
            return []
        nearest = np.clip(self._centres, points[:, :2].min(axis=0), points[:, :2].max(axis=0))
        is_near = np.linalg.norm(nearest - self._centres, axis=1) < self._reach_m + within_m
        return [self._blocks[index] for index in np.flatnonzero(is_near)]

    def gaps(self, points: Array) -> Array:
        """From the tip at each of (N, 3) points to the nearest block; negative if it touches one."""
        gaps_m = np.full(len(points), FAR_M)
        for block in self.near(points):
            aside_m, above_m = (
                block.distances(points[:, :2]) - self._flat_m,
                points[:, 2] - self._flat_m - block.top_m,
            )
            distances_m = np.hypot(np.maximum(aside_m, 0.0), np.maximum(above_m, 0.0))
            gaps_m = np.minimum(
                gaps_m, distances_m + np.minimum(np.maximum(aside_m, above_m), 0.0) - self._round_m
            )
        return gaps_m


def transit_height_m(scene: Scene, obstacles: Sequence[Obstacle]) -> float:
    """The height at which the tip's centre passes over everything on the table."""
    return max(prism.height for prism in (scene.object, *obstacles)) + scene.pusher.radius + 2 * HEADROOM_M


def low_keep_outs(scene: Scene, up_to_m: float) -> list[Block]:
    """The robot's keep-out boxes that reach down to a height above the table."""
    return [
        Block(Footprint.box(*box.size[:2]), (*box.position[:2], 0.0), box.position[2] + box.size[2] / 2)
        for box in (scene.robot.keep_out if scene.robot else ())
        if -box.size[2] < box.position[2] - box.size[2] / 2 < up_to_m
    ]


def stick_top_m(scene: Scene) -> float:
    """How high the stick reaches while it pushes."""
    return scene.tip_height_m + scene.robot.stick.length if scene.robot else 0.0
