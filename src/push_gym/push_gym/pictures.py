"""The table from above, as an image."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from push_core import Footprint, Obstacle, Pose2D, Scene
from push_core.pose import Array, from_frame

_OVERSAMPLING = 3
_FLOOR, _TABLE, _GOAL, _OBSTACLE = "#c9ccd1", "#f4f1ea", "#8fdcb8", "#77808a"
_OBJECT, _TIP = "#f0a020", "#2563d9"


def top_view(
    scene: Scene, others: Iterable[Obstacle], pose: Pose2D, goal: Pose2D, tip: Array, side_px: int
) -> Array:
    """(side_px, side_px, 3) bytes, with x to the right and y up. `others` are drawn as obstacles."""
    size_px, footprint = _OVERSAMPLING * side_px, scene.object.footprint
    image = Image.new("RGB", (size_px, size_px), _FLOOR)
    draw = ImageDraw.Draw(image)

    def fill(points: Array, colour: str) -> None:
        draw.polygon(((0.5 + points * (1, -1) / max(scene.table.size)) * size_px).ravel().tolist(), colour)

    def fill_object(pose: Pose2D, colour: str, mark: str) -> None:
        """One that looks alike at several yaws has a dot towards its x axis."""
        fill(from_frame(pose, footprint.outline), colour)
        if footprint.symmetry > 1:
            radius_m = footprint.inner_hull_radius_m
            dot = footprint.centroid + Footprint.disc(radius_m / 4).outline + (radius_m / 2, 0)
            fill(from_frame(pose, dot), mark)

    fill(scene.table.footprint.outline, _TABLE)
    fill_object(goal, _GOAL, "#1b9e6b")
    for each in others:
        fill(from_frame(each.pose, each.footprint.outline), _OBSTACLE)
    fill_object(pose, _OBJECT, "#8a5200")
    fill(tip + Footprint.disc(scene.pusher.radius).outline, _TIP)
    return np.array(image.reduce(_OVERSAMPLING))
