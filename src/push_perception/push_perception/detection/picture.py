"""A picture of a detection, to check it by eye."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from push_core import Footprint
from push_core.pose import Array, from_frame
from push_perception.detection.objects import Detection

_MAX_DOTS = 160_000
_SHADES = 50
_TAG = {"facecolor": "white", "alpha": 0.8, "lw": 0, "pad": 1}


def draw(detection: Detection) -> Figure:
    """The camera's view and the view from above, coloured by height, with the table and numbered objects."""
    figure = Figure(figsize=(13, 5.2), layout="constrained")
    seen, plan = figure.subplots(1, 2)
    table_from_camera, (width_m, length_m) = detection.camera.matrix, detection.table.size

    def in_image(points: Array) -> Array:
        local = (points - table_from_camera[:3, 3]) @ table_from_camera[:3, :3]
        return local[:, :2] / np.where(local[:, 2:] > 0.01, local[:, 2:], np.nan)

    points = detection.points[:: len(detection.points) // _MAX_DOTS + 1]
    tallest_m = max((found.prism.height for found in detection.objects), default=0.05)
    scale = ScalarMappable(Normalize(-0.15 * tallest_m, 1.1 * tallest_m, clip=True), "viridis")
    image, shades = in_image(points), np.rint(np.asarray(scale.norm(points[:, 2])) * _SHADES) / _SHADES
    for shade in np.unique(shades):  # Dots of one colour are drawn many times faster than a scatter.
        style = {"color": scale.cmap(shade), "ms": 1.8, "mew": 0}
        seen.plot(*image[shades == shade].T, "o", **style)
        plan.plot(*points[(shades == shade) & (points[:, 2] > -0.02), :2].T, "o", **style)
    figure.colorbar(scale, ax=plan, label="height (m)", shrink=0.8)

    outlines = [("", Footprint.box(width_m, length_m).outline, 0.0)]
    for number, found in enumerate(detection.objects):
        prism = found.prism
        sizes = " x ".join(f"{size * 1000:.0f}" for size in (*prism.footprint.sides_m, prism.height))
        outlines.append(
            (f"{number}: {sizes} mm", from_frame(prism.pose, prism.footprint.outline), prism.height)
        )
    for label, outline, height_m in outlines:
        ring = np.column_stack([outline, np.full(len(outline), height_m)])[[*range(len(outline)), 0]]
        for axes, line in [(seen, in_image(ring)), (plan, ring[:, :2])]:
            axes.plot(*line.T, color="red" if label else "darkorange", lw=1.2, label=label)
            axes.annotate(label.split(":")[0], line[:-1].mean(axis=0), ha="center", va="center", bbox=_TAG)
    if detection.objects:
        figure.legend(*plan.get_legend_handles_labels(), loc="outside lower center", ncols=5, handlelength=0)

    (left, top), (right, bottom) = np.nanmin(image, axis=0), np.nanmax(image, axis=0)
    title = f"From the camera, {table_from_camera[2, 3]:.3f} m above the table"
    seen.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", title=title, xticks=[], yticks=[])
    x, y = width_m / 2 + 0.05, length_m / 2 + 0.05
    plan.set(xlim=(-x, x), ylim=(-y, y), aspect="equal", title="From above", xlabel="x (m)", ylabel="y (m)")
    return figure
