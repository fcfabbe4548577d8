"""A picture of a mesh and the prism that stands for it, to check it by eye."""

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle

from push_tools.outline.shadow import Shadow

_MESH, _PRISM, _CUT = "#c9ced4", "#d62728", "#1f77b4"


def draw(shadow: Shadow) -> Figure:
    """From above with the cuts through the walls, and from two sides."""
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    views = figure.subplot_mosaic([["z", "y"], ["z", "x"]])
    outline_mm, height_mm = 1000 * shadow.prism.footprint.outline, 1000 * shadow.prism.height
    for name, axes in views.items():
        shown = [axis for axis in range(3) if "xyz"[axis] != name]
        faces_mm = list(1000 * shadow.triangles_m[..., shown])
        axes.add_collection(PolyCollection(faces_mm, color=_MESH, lw=0.3, rasterized=True))
        axes.set(xlabel=f"{'xyz'[shown[0]]} (mm)", ylabel=f"{'xyz'[shown[1]]} (mm)", aspect="equal")
        if name != "z":
            across_mm = outline_mm[:, shown[0]]
            axes.add_patch(
                Rectangle((across_mm.min(), 0), np.ptp(across_mm), height_mm, ec=_PRISM, fc="none")
            )
        axes.autoscale()
    above, cuts_mm = views["z"], list(1000 * np.vstack(list(shadow.sections.values())))
    above.add_collection(LineCollection(cuts_mm, color=_CUT, lw=0.7, label="the walls, cut at eight heights"))
    above.add_patch(
        Polygon(outline_mm, ec=_PRISM, fc="none", lw=1.2, zorder=3, label="the object in the scene")
    )
    above.plot(0, 0, "k+", ms=12, label="its origin")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
