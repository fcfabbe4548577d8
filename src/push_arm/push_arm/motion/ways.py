"""The tip's way to a push: round the object or over it, running into the push without a stop."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from push_arm.motion.curves import rounded, shortest_corners
from push_arm.motion.room import (
    FAR_M,
    HEADROOM_M,
    Block,
    Blocks,
    low_keep_outs,
    stick_top_m,
    transit_height_m,
)
from push_arm.motion.track import Position, Stage, Track, points_between
from push_core import Push, Scene, TableState
from push_core.pose import Array

TOUCHING_M = 0.0015
_LEVEL_M = 0.004
_WIDEST_START_M = 0.02
_FAST_BEYOND_M = 0.003  # The free speed needs this much more gap than the push's start has.
_SWINGS_M = (0.003, 0.013)  # How much wider than necessary a way may swing, to take its corners faster.
_OPENING = 0.3  # By this much for each metre, the gap must grow with the distance from a way's ends.
_SLACK_M = 0.0003
_CUT_M = 0.0005  # A servo goes straight between its targets, and so cuts curves a little.
_SHUFFLE_M = 0.05  # So short a way may be quicker if it keeps close to the object, and slow.
_STEEP = 0.7
_ABOVE_M = 0.024
_RUN_UPS_M = np.arange(0, 41) * 0.001


def is_level(scene: Scene, tip: Position) -> bool:
    """Whether the tip is at the height at which it pushes."""
    return abs(tip[2] - scene.tip_height_m) < _LEVEL_M


class Ways:
    """The ways from `tip` to a push.

    The push's start is as near to the object as its uncertainty allows, so no way comes nearer, and the tip
    is at the contact speed wherever it is about that near. Obstacles are given the scene's clearance.
    """

    def __init__(self, scene: Scene, table: TableState, tip: Position, push: Push) -> None:
        self._scene, self._pusher, self._tip = scene, scene.pusher, np.array(tip)
        self._start, self._end = (np.array([*point, scene.tip_height_m]) for point in (push.start, push.end))
        self._heading = (self._end - self._start) / max(push.length_m, 1e-9)
        self._pushed = Block.of(table.placed_object, HEADROOM_M)
        others = [Block.of(each, HEADROOM_M) for each in table.obstacles]
        self._object = Blocks([self._pushed], scene.pusher)
        self._obstacles = Blocks(others + low_keep_outs(scene, stick_top_m(scene)), scene.pusher)
        self._highest_m = transit_height_m(scene, table.obstacles) + max(scene.clearance, _WIDEST_START_M)
        self._ends = np.array([self._tip, self._start])
        self._end_gaps_m = self._object.gaps(self._ends), self._obstacles.gaps(self._ends)
        self._near_m = min(max(float(self._end_gaps_m[0][1]), TOUCHING_M), _WIDEST_START_M)
        self._is_level = is_level(scene, tip)

    def tracks(self) -> Iterator[Track]:
        """Tracks that end with the push, the quickest first. The last ones are for an arm that needs room."""
        fast_m, may_lift = self._near_m + _FAST_BEYOND_M, self._pusher.lifts or not self._is_level
        ways = [self._round(fast_m, fast_m + swing_m) for swing_m in _SWINGS_M]
        apart_m = math.dist(*self._ends)
        if apart_m < _SHUFFLE_M or all(way is None for way in ways):
            ways.append(self._round(self._near_m - _SLACK_M, self._near_m + 0.001))
        tracks = [self._timed(way) for way in ways if way is not None]
        height_m = self._hop_height_m()
        least_m = math.hypot(apart_m, 2 * (height_m - self._start[2])) if self._is_level else 0.0
        if may_lift and all(track.length_m - math.dist(self._start, self._end) > least_m for track in tracks):
            hops = (self._over(fast_m, fast_m + swing_m, height_m) for swing_m in _SWINGS_M)
            tracks += [self._timed(way) for way in hops if way is not None]
        yield from sorted(tracks, key=lambda track: track.duration_s)[:2]
        if may_lift and (way := self._over(self._near_m, self._near_m, self._highest_m)) is not None:
            yield self._timed(way)

    def _round(self, gap_m: float, off_m: float) -> Array | None:
        """A way that passes everything at its side. From above it sinks evenly."""
        leaving, entry = self._leaving(off_m), self._entry(off_m)
        radius_m, clearance_m = self._pusher.radius, self._scene.clearance + _CUT_M
        least_m = min(clearance_m, *self._obstacles.gaps(np.array([leaving, entry])) - 1e-6)
        blocks = [(self._pushed, radius_m + gap_m, radius_m + off_m)] + [
            (each, radius_m + least_m, radius_m + clearance_m + (off_m - gap_m) / 2)
            for each in self._obstacles.near(self._ends, math.inf)
        ]
        corners = shortest_corners(leaving[:2], entry[:2], blocks, self._are_over_table)
        if corners is None:
            return None
        line = np.vstack([leaving[:2], corners, entry[:2]])
        gone_m = np.append(0.0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
        heights_m = np.interp(gone_m, gone_m[[0, -1]], [leaving[2], entry[2]])
        heights_m[0] = leaving[2]
        return self._through(np.column_stack([line, heights_m]), gap_m)

    def _over(self, gap_m: float, off_m: float, height_m: float) -> Array | None:
        leaving, entry = self._leaving(off_m), self._entry(off_m)
        rise = [leaving, (*leaving[:2], height_m)] if leaving[2] < height_m else [leaving]
        return self._through(np.array([*rise, (*entry[:2], height_m), entry]), gap_m)

    def _through(self, corners: Array, gap_m: float) -> Array | None:
        """A rounded way from the tip through `corners`, without the first of them if it is not needed."""
        are_clear = partial(self._are_clear, gap_m)
        if are_clear(points_between(self._tip, corners[1])).all():
            corners = corners[1:]
        return rounded(np.vstack([self._tip, corners, self._start]), are_clear)

    def _hop_height_m(self) -> float:
        """A height that clears what stands between the tip and the push."""
        line = points_between(self._tip, self._start)[:, :2]
        crossed = [each for each in self._obstacles.near(line) if each.distances(line).min() < FAR_M]
        return max(each.top_m for each in (self._pushed, *crossed)) + self._pusher.radius + _ABOVE_M

    def _leaving(self, off_m: float) -> Array:
        return self._backed_off(self._tip, self._pushed.outward(self._tip), off_m, end=0)

    def _entry(self, off_m: float) -> Array:
        return self._backed_off(self._start, -self._heading, off_m, end=1)

    def _backed_off(self, point: Array, direction: Array, off_m: float, end: int) -> Array:
        """The first place in a direction that is `off_m` from the object, or the best that has room."""
        if self._end_gaps_m[0][end] >= off_m:
            return point
        places = point + np.outer(_RUN_UPS_M, direction)
        has_room = self._obstacles.gaps(places) >= min(self._scene.clearance, self._end_gaps_m[1][end])
        gaps_m = np.minimum(self._object.gaps(places), off_m)
        has_room &= self._are_over_table(places) & (np.diff(gaps_m, prepend=-1.0) >= 0)
        return places[np.where(np.logical_and.accumulate(has_room), gaps_m, -1.0).argmax()]

    def _are_over_table(self, points: Array) -> Array:
        """Whether points are where the tip may go. One that can be lifted may pass the table's edge."""
        if self._pusher.lifts:
            return np.ones(len(points), bool)
        table = self._scene.table
        return table.margins_m(points[:, :2]) >= min(float(table.margins_m(self._tip[:2])), 0.0) - 1e-9

    def _are_clear(self, gap_m: float, points: Array) -> Array:
        opening_m = _OPENING * np.linalg.norm(points[:, None, :2] - self._ends[:, :2], axis=2)
        clear = self._are_over_table(points)
        for blocks, ends_m, wanted_m, slack_m in (
            (self._object, self._end_gaps_m[0], gap_m, _SLACK_M),
            (self._obstacles, self._end_gaps_m[1], self._scene.clearance + _CUT_M, 1e-6),
        ):
            clear &= blocks.gaps(points) >= np.minimum((ends_m - slack_m + opening_m).min(axis=1), wanted_m)
        return clear

    def _timed(self, way: Array) -> Track:
        pusher, stroke, gaps_m = self._pusher, points_between(self._start, self._end), self._object.gaps(way)
        steps = np.diff(way, axis=0, prepend=way[:1])
        climbs_m = steps[:, 2] / _STEEP
        lengths_m = np.linalg.norm(steps, axis=1) + 1e-12
        stages = np.full(len(way) + len(stroke), Stage.TRANSIT, object)
        stages[: len(way)][climbs_m > lengths_m] = Stage.LIFT
        stages[: len(way)][-climbs_m > lengths_m] = Stage.DESCEND
        stages[: len(way)][np.logical_and.accumulate(gaps_m < min(2 * TOUCHING_M, self._near_m))] = (
            Stage.RELEASE
        )
        stages[len(way) :] = Stage.PUSH
        is_fast = np.append(
            gaps_m >= self._near_m + _FAST_BEYOND_M - 2 * _SLACK_M, np.zeros(len(stroke), bool)
        )
        is_fast[: len(way)] &= np.linalg.norm(way - self._start, axis=1) > TOUCHING_M
        speeds_m_s = np.where(is_fast, pusher.free_speed, min(pusher.speed, pusher.free_speed))
        return Track.along(np.vstack([way, stroke]), speeds_m_s, stages, pusher.acceleration)
