"""The planner's latest decision, drawn on the table."""

from typing import Any

import numpy as np
import viser
from matplotlib.colors import LinearSegmentedColormap
from scipy.stats import rankdata

from push_controller import Plan
from push_core.pose import Array, compose, from_frame
from push_core.scene.things import Prism
from push_tools.play import colours
from push_tools.play.colours import rgb
from push_tools.play.shapes import arrow, chain, loop, raised, slab

_MOST_CANDIDATES = 60
_BY_RANK = LinearSegmentedColormap.from_list("cost", colours.COSTS)
_GAMMA = 2.2  # viser takes the colours of single segments as linear.
_MISSES = np.kron([[1], [-1]], np.random.default_rng(0).standard_normal((16, 3)))
_CLOUD_M = (0.001, 0.0024)


class Overlay:
    """Strokes are drawn above the object, since most of their length lies within it."""

    def __init__(self, scene: viser.SceneApi) -> None:
        self._scene = scene
        self._plan: Plan | None = None

    def show(self, plan: Plan | None, prism: Prism) -> None:
        if plan is self._plan:
            return
        self._plan = plan
        if plan is None:
            self._scene.remove_by_name("/plan")
            return
        self._draw_candidates(plan, prism.height + 0.002)
        self._lines("chosen", arrow(plan.push, prism.height + 0.005), rgb(colours.CHOSEN), 4.5)
        self._draw_spread(plan, prism)
        self._lines("route", chain(plan.route[:, :2], _CLOUD_M[1]), rgb(colours.ROUTE), 3)

    def _draw_candidates(self, plan: Plan, z: float) -> None:
        """Coloured by rank, since a few cost far more than the rest. The cheapest lie on top."""
        count = len(plan.sampled_costs)
        shown = np.arange(0, count, count // _MOST_CANDIDATES + 1)
        ranks = rankdata(plan.sampled_costs[shown]) / max(len(shown), 1)
        segments = raised(plan.sampled[shown].reshape(-1, 2, 2), z) - np.outer(ranks, (0, 0, 0.001))[:, None]
        inks = (255 * _BY_RANK(ranks)[:, None, :3] ** _GAMMA).astype(np.uint8)
        self._lines("candidates", segments, inks.repeat(2, axis=1), 2)

    def _draw_spread(self, plan: Plan, prism: Prism) -> None:
        """The predicted outline, in a cloud of faint footprints that are drawn from the model's spread."""
        top = slab(prism.footprint.shape, 0, 0)["vertices"][:, :2]
        poses = compose(plan.predicted, plan.predicted_std * _MISSES)
        heights_m = np.linspace(*_CLOUD_M, len(poses))
        cloud = np.vstack(
            [raised(from_frame(pose, top), z) for pose, z in zip(poses, heights_m, strict=True)]
        )
        look: dict[str, Any] = {"color": rgb(colours.TIP), "opacity": 0.03, "cast_shadow": False}
        self._scene.add_mesh_simple("/plan/spread", cloud, np.arange(len(cloud)).reshape(-1, 3), **look)
        outline = from_frame(plan.predicted, prism.footprint.outline)
        self._lines("predicted", loop(outline, _CLOUD_M[1] + 0.0003), rgb(colours.TIP), 2)

    def _lines(self, name: str, segments: Array, inks: Any, width_px: float) -> None:
        self._scene.add_line_segments(
            f"/plan/{name}", segments, inks, thickness=width_px, thickness_units="screen"
        )
