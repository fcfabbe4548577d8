"""An occupancy grid of all that stands on the table but the objects, the listed obstacles and the arm."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from push_core import Estimate, Footprint, Obstacle, Scene
from push_core.pose import Array, from_frame, into_frame
from push_core.scene import equipment, things
from push_perception.tracking.height_map import HeightMap
from push_perception.unlisted.evidence import (
    FLOATING,
    LEAST_HEIGHT_M,
    LOW,
    ON_WALL,
    UNSUPPORTED,
    Grid,
    Stick,
    highest_points,
    seen_towards,
)
from push_perception.unlisted.outlines import TOUCHING, Outlines

_CELL_M = 0.004
_MAX_CELLS = 250_000
_NOISE_SIGMAS, _GRAIN_SIGMAS = 4.0, 1.2
"""How high the bare table may appear. Noise that comes in blobs needs more room, as it forms clusters."""
_MARGIN_M, _MARGIN_SIGMAS = 0.005, 3.0
"""A known thing may appear this much larger than it is, and as many times the sensor's noise again."""
_SIGHTINGS, _MOST_CREDIT = 2, 4
"""A cell is occupied once so many frames in a row show it, and free after at most so many that do not."""
_TIP_FRAMES, _MAX_TIP_LAG_M = 4, 0.04
"""A frame may show the tip wherever it was measured in so many frames, up to this far away."""
_UNDER_HAND_M = 0.03
_ARM_HALF_WIDTH_M = 0.18
_AROUND_FLOATING_M = 0.03
_AROUND_SHADOW_M = 0.04
_MAX_UNSUPPORTED_M = 0.35
_BASE_RADIUS_M = 0.2
_HUNG_M = 0.5  # A higher base hangs over the table, and has no plinth.


class Whereabouts(NamedTuple):
    """An object as it was `last` seen, if it ever was.

    `reach_m` is 0 while it is seen. Otherwise it may be any surface of its height within that reach.
    """

    name: str
    prism: things.Prism
    last: Estimate | None
    reach_m: float


class Occupancy:
    """`obstacles` outline the occupied cells. A cell that is hidden stays as it was last seen."""

    def __init__(self, scene: Scene) -> None:
        stick = scene.robot.stick if scene.robot else equipment.Stick()
        lowest_m = min(scene.focus(name, {}).tip_height_m for name in scene.prisms)
        self._hand_m = lowest_m + stick.length - _UNDER_HAND_M
        length_m, width_m = scene.table.size
        cell_m = max(_CELL_M, math.sqrt(length_m * width_m / _MAX_CELLS))
        shape = math.ceil(length_m / cell_m), math.ceil(width_m / cell_m)
        self._grid = Grid(-length_m / 2, -width_m / 2, cell_m, shape)
        self._credit = np.zeros(shape, np.int8)
        self._gain = _SIGHTINGS  # The first frame is believed at once.
        self._tops_m = np.zeros(shape, np.float32)
        self._is_occupied = np.zeros(shape, bool)
        self._outlines = Outlines(self._grid)
        self._tips: deque[Array] = deque(maxlen=_TIP_FRAMES)
        self._covered: dict[str, tuple[Estimate, float, Array, Array]] = {}
        self._listed: tuple[Scene, float, Array] | None = None

    @property
    def obstacles(self) -> tuple[Obstacle, ...]:
        return self._outlines.obstacles

    def update(
        self, frame: HeightMap, scene: Scene, objects: Sequence[Whereabouts], tip: ArrayLike | None
    ) -> None:
        """Take a frame, and where the objects are in it. `tip` is the ball's centre."""
        heights, view = frame.heights_m, frame.view
        noise_m = _NOISE_SIGMAS * frame.noise_m + _GRAIN_SIGMAS * frame.grain_m
        least_m = max(noise_m, LEAST_HEIGHT_M)
        margin_m = _MARGIN_M + _MARGIN_SIGMAS * frame.noise_m
        known = self._listed_heights(scene, margin_m).copy()
        is_explained = (known[0] < self._tops_m) & (self._tops_m < known[1])
        for place in objects:
            self._leave_out(known, is_explained, place, margin_m)
        stick = self._stick(scene, tip, margin_m)
        stride = max(int(_CELL_M * view.focal_px / math.hypot(*view.position)), 1)
        points_m = highest_points(heights, view, self._grid, known, stick, noise_m, stride)
        tops_m = self._standing(points_m, scene, stick)

        indices = self._grid.where((tops_m > 0) | (self._credit > 0))
        if len(indices) or self.obstacles:
            cells = tuple(indices.T)
            now_m, before_m = tops_m[cells], self._tops_m[cells]
            seen_m = seen_towards(heights, view, self._grid.centres(indices), before_m)
            is_free = seen_m < np.maximum(before_m - 1.5 * least_m, before_m / 2)
            is_free |= self._gone_with_the_rest(cells, now_m > 0, is_free, np.isnan(seen_m))
            self._count(cells, now_m > 0, is_free, is_explained[cells])
            # A top that is merely hidden is kept, although the wall under it may still show.
            highest_m = np.where(is_free & (now_m > 0), now_m, np.maximum(now_m, before_m))
            self._tops_m[cells] = highest_m * (self._credit[cells] > 0)
            self._outlines.update(self._is_occupied, self._tops_m, least_m)
        self._gain = 1

    def _gone_with_the_rest(
        self, cells: tuple[Array, ...], is_hit: Array, is_free: Array, has_no_depth: Array
    ) -> Array:
        """The cells with no depth whose thing is mostly seen gone, also near them, where nothing is hit.

        Behind a thing that is taken away there may be the projector's shadow, which never shows it gone.
        """
        was_occupied = self._is_occupied[cells]
        is_open, has_gone = has_no_depth & was_occupied & ~is_hit, is_free & was_occupied & ~is_hit
        if not (is_open.any() and has_gone.any()):
            return np.zeros_like(is_open)
        near, size = np.zeros(self._grid.shape), 2 * round(_AROUND_SHADOW_M / self._grid.cell_m) + 1
        votes = np.where(has_gone, 1, -1) * was_occupied
        near[cells] = np.where(is_hit, -(size**2), votes)
        things = ndimage.label(self._is_occupied, TOUCHING)[0][cells]
        is_thing_gone = np.bincount(things, votes)[things] > 0
        return is_open & is_thing_gone & (ndimage.uniform_filter(near, size)[cells] > 0.5 / size**2)

    def _count(self, cells: tuple[Array, ...], is_hit: Array, is_free: Array, is_explained: Array) -> None:
        """Credit the cells that are hit, and debit those that are seen free or were never confirmed."""
        was_occupied = self._is_occupied[cells]
        change = np.where(is_hit, self._gain, np.where(is_free | ~was_occupied, -1, 0))
        credit = np.minimum(self._credit[cells] + change, _MOST_CREDIT) * (is_hit | ~is_explained)
        self._credit[cells] = credit
        self._is_occupied[cells] = (credit >= _SIGHTINGS) | (was_occupied & (credit > 0))

    def _listed_heights(self, scene: Scene, margin_m: float) -> Array:
        """The (2, I, J) heights between which the scene explains each cell."""
        if self._listed and self._listed[0] is scene and abs(self._listed[1] - margin_m) < _CELL_M / 2:
            return self._listed[2]
        solids = [(each.footprint, each.pose, 0.0, each.height) for each in scene.obstacles]
        if robot := scene.robot:
            x, y, z = robot.base.position
            solids.append(
                (Footprint.disc(_BASE_RADIUS_M), (x, y, 0.0), 0.0 if z < _HUNG_M else z / 2, math.inf)
            )
            for box in robot.keep_out:
                (x, y, z), (length, width, height) = box.position, box.size
                solids.append((Footprint.box(length, width), (x, y, 0.0), z - height / 2, z + height / 2))
        known = np.full((2, *self._grid.shape), [[[np.inf]], [[-np.inf]]], np.float32)
        for footprint, pose, bottom_m, top_m in solids:
            indices, distances_m = self._cells_round(footprint, pose, margin_m)
            i, j = indices[distances_m < margin_m].T
            known[0, i, j] = np.minimum(known[0, i, j], bottom_m - margin_m)
            known[1, i, j] = np.maximum(known[1, i, j], top_m + 2 * margin_m)
        if scene.table.disc:
            indices, distances_m = self._cells_round(scene.table.footprint, (0.0, 0.0, 0.0), 0.0)
            known[:, *indices[distances_m > 0].T] = [[0.0], [np.inf]]
        self._listed = scene, margin_m, known
        return known

    def _leave_out(self, known: Array, is_explained: Array, place: Whereabouts, margin_m: float) -> None:
        """Add an object to the `known` heights. One that is seen also explains the cells under it."""
        (name, prism, last, reach_m), top_m = place, place.prism.height + margin_m
        if last is None:
            known[0], known[1] = 0.0, np.maximum(known[1], top_m)
            return
        if (kept := self._covered.get(name)) is None or kept[0] is not last or kept[1] != reach_m:
            margin_m += reach_m or _MARGIN_SIGMAS * prism.footprint.shift_std_m(last.pose, last.covariance)
            indices, distances_m = self._cells_round(prism.footprint, last.pose, margin_m)
            kept = last, reach_m, indices[distances_m < margin_m].T, indices[distances_m < _CELL_M].T
            self._covered[name] = kept
        _, _, (i, j), under = kept
        known[0, i, j], known[1, i, j] = 0.0, np.maximum(known[1, i, j], top_m) if reach_m else np.inf
        if not reach_m:
            is_explained[tuple(under)] = True

    def _cells_round(self, footprint: Footprint, pose: ArrayLike, margin_m: float) -> tuple[Array, Array]:
        """The (N, 2) indices of the cells about a footprint, and their distances from it."""
        corners = from_frame(pose, footprint.vertices)
        indices = self._grid.near(np.array([corners.min(0), corners.max(0)]), margin_m + footprint.radius_m)
        return indices, footprint.distances(into_frame(pose, self._grid.centres(indices)))

    def _stick(self, scene: Scene, tip: ArrayLike | None, margin_m: float) -> Stick:
        if tip is None:
            return Stick(math.nan, math.nan, math.nan, 0.0, self._hand_m)
        self._tips.append(np.array(tip, float))
        lag_m = min(max(math.dist(each, self._tips[-1]) for each in self._tips), _MAX_TIP_LAG_M)
        x, y, z = self._tips[-1].tolist()
        return Stick(x, y, z, scene.pusher.radius + margin_m + lag_m, self._hand_m)

    def _standing(self, points_m: Array, scene: Scene, stick: Stick) -> Array:
        """The height of what stands in each cell, from its highest points of each kind."""
        tops_m = np.maximum(points_m[LOW], points_m[ON_WALL])
        if math.isnan(stick.x):  # Whatever is under something that floats may be the stick.
            return tops_m * ~self._is_under_arm(points_m, stick) if tops_m.any() else tops_m
        indices = self._grid.where((points_m[UNSUPPORTED] > 0) & (points_m[UNSUPPORTED] < _MAX_UNSUPPORTED_M))
        tip = np.array([stick.x, stick.y])
        arm = scene.robot.base.position[:2] - tip if scene.robot else np.zeros(2)
        offsets = self._grid.centres(indices) - tip
        offsets -= np.outer(np.clip(offsets @ arm / (arm @ arm + 1e-12), 0, 1), arm)
        indices = indices[np.hypot(*offsets.T) > _ARM_HALF_WIDTH_M]
        if len(indices):
            i, j = indices[~self._is_under_arm(points_m, stick)[tuple(indices.T)]].T
            tops_m[i, j] = np.maximum(tops_m[i, j], points_m[UNSUPPORTED, i, j])
        return tops_m

    def _is_under_arm(self, points_m: Array, stick: Stick) -> Array:
        """Whether a good share of the high points round each cell float."""
        size = 2 * round(_AROUND_FLOATING_M / self._grid.cell_m) + 1
        floats = points_m[FLOATING] > stick.hand_m
        votes = np.where(floats, np.float32(3), -np.sign(points_m[ON_WALL] + points_m[UNSUPPORTED]))
        return ndimage.uniform_filter(votes, size) > 1 / size**2
