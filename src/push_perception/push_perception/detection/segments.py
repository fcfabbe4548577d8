"""Dividing the points that stand above the table into things, each of them once.

Level tops that end in a drop are taken first, with what lies under them. The rest is divided, on a map of
heights seen from above, at valleys and at necks.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from push_core.pose import Array
from push_perception.detection.plane import area_m2

MIN_POINTS = 60
_MIN_TOP_M2 = 0.0005
_LARGE_TOP_M2 = 0.004
_MAX_SLOPE = 0.2
"""Of a flat top whose points lie within 5 mm; a noisier sensor makes steeper ripples."""
_SCRAP_SHARE, _SCRAP_M2 = 0.15, 0.002
_NEIGHBOURS = 12
_MIN_COSINE = 0.25
_VALLEY_SHARE, _NECK_SHARE, _MIN_BODY_M = 0.65, 0.5, 0.014
_BRIDGE_SHARE, _MIN_BRIDGE_M = 0.6, 0.025
_SQUARE = np.ones((3, 3), bool)


@dataclass(frozen=True)
class Cluster:
    """The (N, 3) points of one thing, and those of its `top` if that is flat."""

    points: Array
    top: Array | None = None

    @cached_property
    def hull(self) -> shapely.Polygon:
        return shapely.linestrings(self.points[:, :2]).convex_hull.buffer(0.003)

    @cached_property
    def height_m(self) -> float:
        return float(np.quantile(self.points[:, 2], 0.99) if self.top is None else np.median(self.top[:, 2]))


class _Grid:
    """Square cells over (N, 3) points. `heights_m` is the highest point of each, or 0."""

    def __init__(self, points: Array, cell_m: float) -> None:
        self.cell_m, self._origin = cell_m, points[:, :2].min(axis=0) - 5 * cell_m
        self.cells = tuple(((points[:, :2] - self._origin) / cell_m).astype(int).T)
        self.heights_m = np.zeros((self.cells[0].max() + 6, self.cells[1].max() + 6))
        self._levels_m = points[:, 2]
        np.maximum.at(self.heights_m, self.cells, points[:, 2])

    def mask(self, chosen: Array) -> Array:
        """The cells that hold any of the `chosen` points."""
        mask = np.zeros(self.heights_m.shape, bool)
        mask[self.cells[0][chosen], self.cells[1][chosen]] = True
        return mask

    def slopes(self, level_m: float, band_m: float) -> Array:
        """How steep the smoothed surface of the points within `band_m` of a level is in each cell."""
        near, sums = np.abs(self._levels_m - level_m) < band_m, np.zeros((2, *self.heights_m.shape))
        np.add.at(sums[0], self.cells, near * self._levels_m)
        np.add.at(sums[1], self.cells, near)
        total_m, count = ndimage.gaussian_filter(sums, (0, 1, 1))
        return np.hypot(*np.gradient(total_m / np.maximum(count, 1e-9), self.cell_m))

    def centres(self, mask: Array) -> Array:
        return self._origin + (np.argwhere(mask) + 0.5) * self.cell_m


def segments(points: Array, camera: Array, cell_m: float, band_m: float) -> list[Cluster]:
    """The things among (N, 3) points seen from `camera`. A top's points lie within `band_m` of its level."""
    if len(points) < MIN_POINTS or len(points := points[~_is_smear(points, camera)]) < MIN_POINTS:
        return []
    grid, free, tried = _Grid(points, cell_m), np.ones(len(points), bool), np.zeros(len(points), bool)
    prisms = []
    for level_m, patch in _level_patches(points, grid, band_m):
        near = np.abs(points[:, 2] - level_m) < band_m
        clear = ~_grown(grid.heights_m > level_m + 3 * band_m, 1)  # Of the walls of taller neighbours.
        on_top = near & (_grown(patch, 2) & clear)[grid.cells]
        if on_top.sum() < MIN_POINTS or (tried | ~free)[on_top].mean() > 0.3:
            continue
        tried |= on_top
        if _is_top(level_m, patch, grid, camera, band_m):
            outline = _grown(ndimage.binary_fill_holes(grid.mask(on_top)), 2)
            under = free & (outline & clear)[grid.cells]
            prisms.append(Cluster(points[under], points[on_top]))
            free &= ~under
    lumps = [Cluster(lump) for lump in _lumps(points[free], cell_m)] if free.any() else []
    return [
        thing
        for thing in _joined(prisms + lumps, cell_m)
        if thing.top is not None
        or (len(thing.points) >= MIN_POINTS and np.ptp(thing.points[:, 2]) > 2 * band_m)
    ]


def _grown(mask: Array, cells: int) -> Array:
    return ndimage.binary_dilation(mask, _SQUARE, iterations=cells)


def _is_smear(points: Array, camera: Array) -> Array:
    """Which points trail off along their rays, as a stereo camera's do between a thing and its background."""
    rays = points - camera
    ranges_m = np.linalg.norm(rays, axis=1)
    directions = rays / ranges_m[:, None]
    angles, neighbours = KDTree(directions).query(directions, _NEIGHBOURS + 1)
    steps_m = np.abs(ranges_m[neighbours[:, 1:]] - ranges_m[:, None])
    return np.median(steps_m - angles[:, 1:] * ranges_m[:, None] * 0.7 / _MIN_COSINE, axis=1) > 0


def _level_patches(points: Array, grid: _Grid, band_m: float) -> list[tuple[float, Array]]:
    """The level and the cells of each patch that is wider than a slice through a wall, the largest first."""

    def patches(level_m: float) -> Array:
        mask = grid.mask(np.abs(points[:, 2] - level_m) < band_m)
        return ndimage.label(ndimage.binary_opening(ndimage.binary_closing(mask) | mask, _SQUARE))[0]

    found = []
    for level_m in np.arange(points[:, 2].min(), points[:, 2].max() + band_m, band_m / 2):
        numbers = patches(level_m)
        near = np.abs(points[:, 2] - level_m) < band_m / 2
        counts = np.bincount(numbers[grid.cells][near], minlength=numbers.max() + 1)
        for number in np.flatnonzero(np.bincount(numbers.ravel()) * grid.cell_m**2 >= _MIN_TOP_M2)[1:]:
            found.append((counts[number], float(level_m), numbers == number))
    return [(level_m, patch) for _, level_m, patch in sorted(found, key=lambda each: -each[0])]


def _is_top(level_m: float, patch: Array, grid: _Grid, camera: Array, band_m: float) -> bool:
    """Whether a level patch tops a prism, and is not part of a dome, a rim, a ledge or a bottle."""
    inner, filled = ndimage.binary_erosion(patch), ndimage.binary_fill_holes(patch)
    ring = _grown(filled, 3) & ~_grown(filled, 2)
    around_m = grid.heights_m[ring]
    is_covered = np.mean(grid.heights_m[patch] > level_m + 2 * band_m) > 0.2
    goes_on = np.mean((around_m > 0) & (np.abs(around_m - level_m) < 3 * band_m)) > 0.3
    slope = np.median(grid.slopes(level_m, 1.5 * band_m)[inner])
    if is_covered or goes_on or slope > _MAX_SLOPE * math.sqrt(band_m / 0.005):
        return False
    ring, centres = _grown(filled, 4) & ~_grown(filled, 3), grid.centres(patch)
    around_m, centre = grid.heights_m[ring], centres.mean(axis=0)
    patch_m2, hull_m2 = patch.sum() * grid.cell_m**2, shapely.linestrings(centres).convex_hull.area
    is_hollow, is_narrow = patch_m2 < hull_m2, inner.sum() < 0.55 * patch.sum()
    if np.mean(around_m > level_m + band_m) > 0.45 or filled.sum() > 2 * patch.sum():
        return False  # It is the floor of a bowl, or the rim of a mug.
    if patch_m2 > _LARGE_TOP_M2 and not is_narrow:
        return True
    if is_hollow or ndimage.distance_transform_edt(patch).max() < 3:  # As an arc of a rim is.
        return bool(np.mean(around_m > 0) < 0.03 and level_m > 2.2 * band_m)
    in_front = (grid.centres(ring) - centre) @ (camera[:2] - centre) >= 0
    return bool(np.mean(around_m[in_front] > 0) < 0.5)


def _lumps(points: Array, cell_m: float) -> list[Array]:
    """Points divided at deep valleys of their heights, and at narrow necks of the area that they cover."""
    grid = _Grid(points, cell_m)
    heights_m = ndimage.grey_closing(grid.heights_m, 2)
    widths_m = ndimage.distance_transform_edt(ndimage.binary_fill_holes(heights_m)) * cell_m
    hills, bodies = _watershed(heights_m, _VALLEY_SHARE, 0.0), _watershed(widths_m, _NECK_SHARE, _MIN_BODY_M)
    labels = (hills * (bodies.max() + 1) + bodies)[grid.cells]
    return [points[labels == label] for label in np.flatnonzero(np.bincount(labels) >= MIN_POINTS // 3)]


def _watershed(values: Array, share: float, least: float) -> Array:
    """A number for each cell: from the highest down, each joins its highest neighbour.

    A peak keeps its number only if it is over `least`, and the saddle to a higher one under `share` of it.
    """
    numbers, owners, peaks = np.zeros(values.shape, int), [0], [0.0]

    def owner(number: int) -> int:
        while owners[number] != number:
            number = owners[number]
        return number

    for i, j in np.argwhere(values)[np.argsort(-values[values > 0], kind="stable")]:
        window = np.s_[i - 1 : i + 2, j - 1 : j + 2]
        touching = sorted({owner(number) for number in numbers[window].ravel().tolist() if number})
        if not touching:
            numbers[i, j] = len(owners)
            owners.append(len(owners))
            peaks.append(values[i, j])
            continue
        numbers[i, j] = numbers[window].ravel()[(values[window] * (numbers[window] > 0)).argmax()]
        for number in touching[1:]:
            if values[i, j] > share * peaks[number] or peaks[number] < least:
                owners[number] = touching[0]
    return np.array([owner(number) for number in range(len(owners))])[numbers]


def _joined(parts: list[Cluster], cell_m: float) -> list[Cluster]:
    """Merge the parts of one thing: the two sides of a bowl, a mug and its handle, a box and its fringe."""
    parts = sorted(parts, key=lambda part: -len(part.points))
    things: list[Cluster] = []
    for part in parts:
        owner = next((i for i, thing in enumerate(things) if _belongs(part, thing, cell_m)), None)
        if owner is None:
            things.append(part)
        elif things[owner].top is None or part.height_m > things[owner].height_m + 2 * cell_m:
            things[owner] = Cluster(np.vstack([things[owner].points, part.points]))
    return things if len(things) == len(parts) else _joined(things, cell_m)


def _belongs(part: Cluster, larger: Cluster, cell_m: float) -> bool:
    if not shapely.dwithin(part.hull, larger.hull, 2 * cell_m) or (
        part.top is not None and larger.top is not None
    ):
        return False
    if (
        part.top is not None
        and part.hull.area > _LARGE_TOP_M2
        and part.hull.area < 1.3 * area_m2(part.top[:, :2], cell_m)
    ):
        return False
    gaps_m = KDTree(larger.points[:, :2]).query(part.points[:, :2], distance_upper_bound=4 * cell_m)[0]
    is_scrap = (
        len(part.points) < _SCRAP_SHARE * len(larger.points)
        and area_m2(part.points[:, :2], cell_m) < _SCRAP_M2
    )
    if is_scrap and part.top is None and gaps_m.min() < cell_m:
        return larger.top is None or part.height_m < larger.height_m
    if larger.top is not None:  # Its hull may reach round a neighbour.
        return bool(np.mean(gaps_m < 2 * cell_m) > 0.7)
    overlap_m2 = part.hull.intersection(larger.hull).area
    return overlap_m2 > 0.3 * min(part.hull.area, larger.hull.area) or _is_bridged(part, larger, cell_m)


def _is_bridged(part: Cluster, larger: Cluster, cell_m: float) -> bool:
    """Whether two lumps meet broadly and high up, as a mug and its handle or the two ends of a drill do."""
    gaps_m = KDTree(larger.points).query(part.points, distance_upper_bound=2 * cell_m)[0]
    bridge = part.points[np.isfinite(gaps_m)]
    if part.top is not None or not len(bridge):
        return False
    is_high = np.median(bridge[:, 2]) > _BRIDGE_SHARE * max(part.height_m, larger.height_m)
    return bool(is_high and math.hypot(*np.ptp(bridge[:, :2], axis=0)) > _MIN_BRIDGE_M)
