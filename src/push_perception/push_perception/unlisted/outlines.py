"""Obstacles round the occupied cells of a grid, which stay the same until the cells truly change."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage

from push_core import Footprint, Obstacle
from push_core.pose import Array
from push_core.scene.values import MAX_VERTICES
from push_perception.unlisted.evidence import Grid

_MIN_CELLS = 6
"""Fewer cells than these in a cluster are noise. A thing of 2 cm covers about twenty."""
_MARGIN, _BRIDGED, _SMOOTHED, _TOLERATED = 1.5, 2.5, 0.4, 0.5
"""In cells: how far an outline lies outside the centres, half the widest gap that it closes, by how much it
is simplified, and how far outside it a new centre is still no news."""
_KEPT_SHARE = 0.6
TOUCHING = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class _Thing:
    """An obstacle, the cells that it covers, and how many of these were occupied when it was outlined."""

    obstacle: Obstacle
    cells: tuple[Array, ...]
    count: int


class Outlines:
    """A new obstacle stops the arm, so each is kept until its thing has grown, risen or largely gone."""

    def __init__(self, grid: Grid) -> None:
        self.obstacles: tuple[Obstacle, ...] = ()
        self._grid = grid
        self._things: list[_Thing] = []

    def update(self, is_occupied: Array, tops_m: Array, slack_m: float) -> None:
        """`tops_m` also holds cells that are in doubt. A top up to `slack_m` over an obstacle's is noise."""
        kept = [each for each in self._things if is_occupied[each.cells].sum() > _KEPT_SHARE * each.count]
        is_new = self._clustered(self._uncovered(kept, is_occupied, tops_m - slack_m))
        if is_new.any() or len(kept) < len(self._things):
            is_near = ndimage.binary_dilation(is_new, TOUCHING, math.ceil(_BRIDGED))
            kept = [each for each in kept if not is_near[each.cells].any()]
            is_left = self._clustered(self._uncovered(kept, is_occupied, tops_m - slack_m))
            is_left |= ndimage.binary_dilation(is_left, TOUCHING) & (tops_m > 0)
            self._things = kept + self._outlined(is_left, is_occupied, tops_m)
            self.obstacles = tuple(each.obstacle for each in self._things)

    @staticmethod
    def _uncovered(things: list[_Thing], is_occupied: Array, tops_m: Array) -> Array:
        is_left = is_occupied.copy()
        for each in things:
            is_left[each.cells] &= tops_m[each.cells] > each.obstacle.height
        return is_left

    @staticmethod
    def _clustered(is_set: Array) -> Array:
        """The cells of clusters that are large enough. A cluster may have gaps of one cell."""
        if np.count_nonzero(is_set) < _MIN_CELLS:
            return np.zeros_like(is_set)
        window = ndimage.find_objects(is_set.view(np.uint8))[0]
        labels = ndimage.label(ndimage.maximum_filter(is_set[window], 2), TOUCHING)[0] * is_set[window]
        clustered = np.zeros_like(is_set)
        clustered[window] = (np.bincount(labels.ravel()) >= _MIN_CELLS)[labels] & is_set[window]
        return clustered

    def _outlined(self, is_left: Array, is_occupied: Array, tops_m: Array) -> list[_Thing]:
        grid, cell_m, things = self._grid, self._grid.cell_m, []
        is_inner = ndimage.binary_erosion(is_left, TOUCHING)
        # Every other inner cell is enough, as the gaps between them are closed.
        is_inner[::2, ::2] = False
        centres = shapely.points(grid.centres(np.argwhere(is_left & ~is_inner)))
        region = shapely.union_all(shapely.buffer(centres, _BRIDGED * cell_m, quad_segs=2))
        for shape in _without_holes(region.buffer((_MARGIN - _BRIDGED) * cell_m, quad_segs=2)):
            indices = grid.near(np.array(shape.bounds), cell_m)
            covers = shapely.contains_xy(shape.buffer(_TOLERATED * cell_m), *grid.centres(indices).T)
            cells = tuple(indices[covers].T)
            if (height_m := float((tops_m[cells] * is_left[cells]).max(initial=0))) > 0:
                obstacle = _prism(shape, _SMOOTHED * cell_m, height_m)
                things.append(_Thing(obstacle, cells, int(is_occupied[cells].sum())))
        return things


def _without_holes(region: shapely.Geometry) -> list[shapely.Polygon]:
    """Simple polygons that make up a region. A ring, such as a fence round the object, is cut in two."""
    shapes = []
    for part in shapely.get_parts(region):
        if not isinstance(part, shapely.Polygon) or part.area < 1e-6:
            continue
        holes = [hole for hole in map(shapely.Polygon, part.interiors) if hole.area > 0.03**2]
        if not holes:
            shapes.append(shapely.Polygon(part.exterior))
            continue
        (x0, y0, x1, y1), x = part.bounds, holes[0].representative_point().x
        for half in (shapely.box(x0, y0, x, y1), shapely.box(x, y0, x1, y1)):
            shapes += _without_holes(part & half)
    return shapes


def _prism(shape: shapely.Polygon, tolerance_m: float, height_m: float) -> Obstacle:
    """An obstacle with its frame at its centroid, so that its pose says where it stands."""
    simple = shape.simplify(tolerance_m)
    while len(simple.exterior.coords) > MAX_VERTICES:
        simple = shapely.Polygon(shape.buffer(tolerance_m).simplify(tolerance_m := 2 * tolerance_m).exterior)
    x, y = shape.centroid.coords[0]
    return Obstacle.of(
        Footprint.polygon(np.subtract(simple.exterior.coords, (x, y))), height_m, pose=(x, y, 0)
    )
