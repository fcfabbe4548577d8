"""The table and the objects on it, measured from one frame with nothing known beforehand."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial.transform import Rotation

from push_core import InputError, Obstacle, Scene
from push_core.pose import Array
from push_core.scene.schema import Camera, Prism, Table
from push_perception.detection.measure import bounding_box, measure
from push_perception.detection.plane import area_m2, blobs, find_table

MAX_RANGE_M = 6.0
MAX_HEIGHT_M = 0.6
_MAX_POINTS = 500_000
_MIN_HEIGHT_M = 0.006
_MIN_POINTS = 60
_MIN_TOP_M2 = 0.0005
_TOP_BAND_M = 0.005
_OVERHANG_M = 0.02
_MEASURING_ERROR_M = 0.0005


@dataclass(frozen=True)
class Found:
    """One object. Without a `flat_top` it is only bounded by `prism`, and cannot be tracked."""

    prism: Obstacle
    flat_top: bool


@dataclass(frozen=True)
class Detection:
    """`points` are (N, 3) in the table frame. `objects` run from the table's centre outwards."""

    camera: Camera
    table: Table
    objects: list[Found]
    points: Array

    def scene(self, index: int | None = None) -> Scene:
        """A scene that pushes one object, by default the first that can be tracked, among the others."""
        trackable = [i for i, found in enumerate(self.objects) if found.flat_top]
        if not trackable:
            raise InputError("a scene needs an object with a flat top in view, and there is none")
        index = trackable[0] if index is None else index
        if index not in trackable:
            raise InputError(f"object {index} is not one with a flat top; choose from {trackable}")
        return Scene(
            table=self.table,
            object=Prism(**self.objects[index].prism.model_dump(exclude={"pose"})),
            pusher=Scene.example().pusher,
            obstacles=tuple(found.prism for i, found in enumerate(self.objects) if i != index),
            camera=self.camera,
        )


def detect(points: Array) -> Detection:
    """Measure (N, 3) points in the optical frame. Raises `InputError` if they hold no table."""
    slopes = points[:, :2] / points[:, 2:]
    points = points[np.linalg.norm(points, axis=1) < MAX_RANGE_M]
    if len(points) < _MIN_POINTS:
        raise InputError(f"no table is in view: nothing lies within {MAX_RANGE_M:g} m")
    if len(points) > _MAX_POINTS:
        points = np.random.default_rng(0).permutation(points)[:_MAX_POINTS]
    table_from_camera, size_m, noise_m = find_table(points)
    position = table_from_camera[:3, 3]
    if max(*size_m, *np.abs(position)) > 5:
        raise InputError("the plane in view stretches over 5 m: it is a floor or a wall, not a table")
    points = points @ table_from_camera[:3, :3].T + position
    half_angles = np.arctan(np.minimum(slopes.max(axis=0), -slopes.min(axis=0)))
    camera = Camera(
        position=tuple(position.round(5)),
        orientation=tuple(Rotation.from_matrix(table_from_camera[:3, :3]).as_quat().round(6)),
        error=_MEASURING_ERROR_M,
        field_of_view=tuple(np.clip(2 * half_angles, 0.1, 2.9).round(3)),
    )

    over_table = (np.abs(points[:, :2]) < size_m / 2 + 0.15).all(axis=1)
    lowest_m = max(_MIN_HEIGHT_M, 3.5 * noise_m)
    raised = points[over_table & (points[:, 2] > lowest_m) & (points[:, 2] < min(MAX_HEIGHT_M, position[2]))]
    on_table = points[over_table & (np.abs(points[:, 2]) < lowest_m), :2]
    cell_m = float(np.clip(2.5 * math.sqrt(area_m2(on_table, 0.02) / len(on_table)), 0.005, 0.015))
    usual_m = np.median(np.hypot(np.linalg.norm(on_table - position[:2], axis=1), position[2]))

    def stands_out(prism: Obstacle) -> bool:
        """Whether this is more than a ripple of the table, whose noise grows with distance."""
        return prism.height > 1.2 * lowest_m * max(math.dist((*prism.pose[:2], 0), position) / usual_m, 1)

    objects = [
        found
        for cluster in _clusters(raised, cell_m)
        for found in _objects(cluster, position, cell_m, max(_TOP_BAND_M, 2.5 * noise_m))
        if (np.abs(found.prism.pose[:2]) < size_m / 2 + _OVERHANG_M).all() and stands_out(found.prism)
    ]
    objects.sort(key=lambda found: math.hypot(*found.prism.pose[:2]))
    return Detection(camera, Table(size=tuple(size_m.round(3))), objects, points)


def _clusters(points: Array, cell_m: float) -> Iterator[Array]:
    """Groups that stand apart, seen from above, without the stray points that would join them."""
    if len(points) < _MIN_POINTS:
        return
    _, cells, counts = np.unique(
        np.floor(points[:, :2] / cell_m) @ (1, 1e6), return_inverse=True, return_counts=True
    )
    points = points[counts[cells] >= 2]
    if len(points) >= _MIN_POINTS:
        numbers = blobs(points[:, :2], cell_m)
        for number in np.flatnonzero(np.bincount(numbers) >= _MIN_POINTS):
            yield points[numbers == number]


def _objects(points: Array, camera: Array, cell_m: float, band_m: float) -> Iterator[Found]:
    """One object for each flat top in a cluster, or else the cluster as a whole."""
    rest = points
    while len(rest) >= _MIN_POINTS and (on_top := _widest_top(rest, cell_m, band_m)) is not None:
        top = rest[on_top]
        height_m = float(np.median(top[:, 2]))
        # Sliding points along their rays to the top's level takes out the noise of their depth.
        level = camera[:2] + (top[:, :2] - camera[:2]) * (camera[2] - height_m) / (camera[2] - top[:, 2:])
        walls = rest[rest[:, 2] < height_m - 1.3 * band_m, :2]
        prism = measure(level, walls, height_m)
        yield Found(prism, flat_top=True)
        taken = prism.footprint.placed(prism.pose).buffer(2 * cell_m)
        under = shapely.contains_xy(taken, rest[:, 0], rest[:, 1]) & (rest[:, 2] < height_m + 2 * band_m)
        rest = rest[~(under | on_top)]
    for lump in [points] if rest is points else _clusters(rest, cell_m):
        tall = np.ptp(lump[:, 2]) > 3 * band_m
        if tall and (rest is points or area_m2(lump[:, :2], cell_m) > 3 * _MIN_TOP_M2):
            yield Found(bounding_box(lump[:, :2], float(np.quantile(lump[:, 2], 0.99))), flat_top=False)


def _widest_top(points: Array, cell_m: float, band_m: float) -> Array | None:
    """Which points form the largest level patch that is more than a slice through a wall or a dome."""
    cells = tuple(((points[:, :2] - points[:, :2].min(axis=0)) / cell_m).astype(int).T + 1)
    shape = (cells[0].max() + 2, cells[1].max() + 2)

    def core(level_m: float) -> Array:
        grid = np.zeros(shape, bool)
        near = np.abs(points[:, 2] - level_m) < band_m
        grid[cells[0][near], cells[1][near]] = True
        return ndimage.binary_opening(ndimage.binary_closing(grid) | grid, np.ones((3, 3)))

    levels_m = np.arange(points[:, 2].min(), points[:, 2].max() + band_m, band_m / 2)
    level_m = max(levels_m, key=lambda each: core(each).sum())
    for _ in range(2):
        patches, count = ndimage.label(core(level_m))
        if count == 0:
            return None
        patch = patches == np.bincount(patches.ravel())[1:].argmax() + 1
        near = np.abs(points[:, 2] - level_m) < band_m
        on_top = near & ndimage.binary_dilation(patch, np.ones((3, 3)), iterations=2)[cells]
        if patch.sum() * cell_m**2 < _MIN_TOP_M2 or on_top.sum() < _MIN_POINTS:
            return None
        level_m = np.median(points[on_top, 2])
    # A dome or a slope goes on just below the band, outside the patch's walls as well as at them.
    skirt = np.abs(points[:, 2] - level_m + 2 * band_m) < band_m
    return on_top if area_m2(points[skirt, :2], cell_m) < 1.2 * area_m2(points[on_top, :2], cell_m) else None
