"""Finding the table in a cloud of points, with no first guess."""

import math

import numpy as np
import shapely
from scipy import ndimage

from push_core import InputError
from push_core.pose import Array, rotate
from push_perception.tracking.height_map import robust_deviation

_SAMPLES = 6000
_TRIES = 400
_BAND_M = 0.006
_CELL_M = 0.015
_MIN_AREA_M2 = 0.04
_MIN_SHARE = 0.05
_MAX_NOISE_M = 0.008
_FLOOR_BELOW_M = 0.4
_MAX_SHADOW_M = 0.25
_SHRINK_M = 0.005
_OUTLINE_POINTS = 20_000


def _blobs(points: Array, cell_m: float) -> Array:
    """A number for each of (N, 2) points, the same for those in touching cells."""
    cells = ((points - points.min(axis=0)) / cell_m).astype(int)
    grid = np.zeros(cells.max(axis=0) + 1, bool)
    grid[tuple(cells.T)] = True
    return ndimage.label(grid, np.ones((3, 3)))[0][tuple(cells.T)]


def area_m2(points: Array, cell_m: float) -> float:
    """The area of the cells that hold (N, 2) points."""
    return len(np.unique(np.floor(points / cell_m) @ (1, 1e6))) * cell_m**2


def find_table(points: Array) -> tuple[Array, Array, float]:
    """The (4, 4) table-from-camera transform, the size of the visible table, and the noise of its height."""
    rng = np.random.default_rng(0)
    normal, distance_m = _table_plane(rng.choice(points, _SAMPLES), rng)
    on_table, band_m = np.ones(len(points), bool), _BAND_M
    for _ in range(3):
        axes = _axes(normal)
        local = points @ axes.T + (0, 0, distance_m)
        on_table = np.abs(local[:, 2]) < band_m
        if on_table.mean() < _MIN_SHARE:
            raise InputError("no table is in view: no plane holds a twentieth of the points")
        on_table[on_table] = _one_table(local[on_table, :2])
        noise_m = robust_deviation(local[on_table, 2])
        band_m = float(np.clip(3 * noise_m, 0.002, 2 * _MAX_NOISE_M))
        # Depth errs along the rays, so fit inverse depth, which is linear in their directions.
        rays = points[on_table] / points[on_table, 2:]
        plane = np.linalg.lstsq(rays, 1 / points[on_table, 2], rcond=None)[0]
        distance_m = 1 / float(np.linalg.norm(plane))
        normal = -plane * distance_m
    if noise_m > _MAX_NOISE_M or area_m2(local[on_table, :2], _CELL_M) < _MIN_AREA_M2:
        raise InputError(
            f"no table is in view: nothing of {_MIN_AREA_M2:g} m² is flat; is the image raw disparity?"
        )

    axes = _axes(normal)
    local = points @ axes.T + (0, 0, distance_m)
    below = local[local[:, 2] < -max(0.025, 6 * noise_m)]
    beyond = below[:, :2] * distance_m / (distance_m - below[:, 2:])
    rays = _empty_rays(points) @ axes.T
    rays = rays[rays[:, 2] < 0]
    table = local[on_table, :2] * distance_m / (distance_m - local[on_table, 2:])
    beyond = np.vstack(
        [beyond[:: len(table) // _OUTLINE_POINTS + 1], -distance_m * rays[:, :2] / rays[:, 2:]]
    )
    angle_rad, low, high = _rectangle(rng.permutation(table)[:_OUTLINE_POINTS], beyond)
    table_from_camera = np.eye(4)
    table_from_camera[:3, :3] = np.vstack([rotate(axes[:2].T, -angle_rad).T, normal])
    table_from_camera[:3, 3] = (*(-(low + high) / 2), distance_m)
    return table_from_camera, high - low, noise_m


def _one_table(points: Array) -> Array:
    """Which (N, 2) points of a plane are the largest patch, or pieces that shadows have cut off it."""
    numbers = _blobs(points, _CELL_M)
    sizes = np.bincount(numbers)
    hulls = {
        number: shapely.multipoints(points[numbers == number][:: sizes[number] // 500 + 1]).convex_hull
        for number in np.flatnonzero(sizes > sizes.max() / 5)
    }
    near = [number for number, hull in hulls.items() if hull.distance(hulls[sizes.argmax()]) < _MAX_SHADOW_M]
    return np.isin(numbers, near)


def _empty_rays(points: Array) -> Array:
    """(M, 3) directions in which a wide patch of the view has no depth, as past the edge of a table."""
    slopes = np.clip(points[:, :2] / points[:, 2:], -2, 2)
    counts, xs, ys = np.histogram2d(
        slopes[:, 0], slopes[:, 1], bins=min(150, math.isqrt(len(points)) // 3 + 1)
    )
    i, j = np.nonzero(ndimage.binary_opening(counts == 0, iterations=2))
    return np.column_stack([(xs[i] + xs[i + 1]) / 2, (ys[j] + ys[j + 1]) / 2, np.ones(len(i))])


def _axes(normal: Array) -> Array:
    """Rows x, y and z of a frame on a plane, with x towards the image's right."""
    right = np.eye(3)[int(abs(normal[0]) > 0.95)]
    x = right - normal * (right @ normal)
    x /= np.linalg.norm(x)
    return np.array([x, np.cross(normal, x), normal])


def _table_plane(points: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """RANSAC. The table is large, near, central and faces up the image, and may have a floor far below it."""
    a, b, c = rng.choice(points, (3, _TRIES * 4))
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    normals *= -np.sign((normals * a).sum(axis=1, keepdims=True))
    distances_m = -(normals * a).sum(axis=1)
    off_centre = np.hypot(points[:, 0], points[:, 1]) / points[:, 2]
    weights = np.exp(-((off_centre / 0.6) ** 2)) / np.maximum(points[:, 2], 0.8) ** 2
    inliers = np.abs(points @ normals.T + distances_m) < _BAND_M
    votes = weights @ inliers * np.where(normals[:, 1] > 0.3, 0.3, 1.0) * (distances_m > 0.1)
    best = votes.argmax()
    above = (normals @ normals[best] > 0.99) & (distances_m < distances_m[best] - _FLOOR_BELOW_M)
    above &= inliers.mean(axis=0) > 1.5 * _MIN_SHARE
    if (votes * above).any():
        best = (votes * above).argmax()
    if votes[best] == 0:
        raise InputError("no table is in view: the points span no plane in front of the camera")
    return normals[best], float(distances_m[best])


def _rectangle(table: Array, beyond: Array) -> tuple[float, Array, Array]:
    """The turn and the corners of a rectangle over most of `table`, with nothing of `beyond` in it."""
    hull = shapely.get_coordinates(shapely.linestrings(table).convex_hull.simplify(0.003))
    sides = sorted(np.diff(hull, axis=0), key=lambda side: -math.hypot(*side))
    options = []
    for x, y in sides[:8]:
        angle_rad = (math.atan2(y, x) + math.pi / 4) % (math.pi / 2) - math.pi / 4
        good, bad = (np.hstack([turned := rotate(each, -angle_rad), -turned]) for each in (table, beyond))
        bounds = np.quantile(good, 0.999, axis=0)
        while len(bad := bad[(bad < bounds - _SHRINK_M / 2).all(axis=1)]) > 10 + len(table) / 2000:
            good = good[(good <= bounds).all(axis=1)]
            gains = (bad > bounds - _SHRINK_M).sum(axis=0) / (1 + (good > bounds - _SHRINK_M).sum(axis=0))
            if gains.max() == 0:  # What is left is a hole in the table, not its edge.
                break
            bounds[gains.argmax()] -= _SHRINK_M
        covered = (good <= bounds).all(axis=1).sum() / len(table)
        options.append((covered - 0.05 * np.log(np.prod(bounds[:2] + bounds[2:])), angle_rad, bounds))
    _, angle_rad, bounds = max(options, key=lambda option: option[0])
    return angle_rad, -bounds[2:], bounds[:2]
