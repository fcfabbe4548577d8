"""Quick geometry for choosing an order: who is in whose way, and how long a move would take."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from push_controller.planning.limits import Limits
from push_core import Pose2D, Scene
from push_core.geometry.clearance import StaticObstacles
from push_core.geometry.contacts import Contacts
from push_core.pose import Array, from_frame, wrap
from push_core.push import pushes_from_frame

ASIDE_TOLERANCE_M = 0.012
_PLACES = 32
_ROOMY_M = 0.08
_SPOTS_APART_M = 0.02
_LEAST_STEP_ASIDE_M = 0.04
_SETTING_OFF_S = 3.0
_DETOUR_S_PER_M = 50.0
_HEMMED_IN_S = 15.0
_DOCKING_S = 40.0
_CROWDING_S_PER_M = 100.0
_TRAVEL_PER_DISTANCE = 1.5


class Thing(NamedTuple):
    """An object at a pose."""

    name: str
    pose: Pose2D


class Move(NamedTuple):
    name: str
    start: Pose2D
    end: Pose2D


class Floor:
    """The table of a scene with `objects`. Every measure is a sum over pairs of things, and is cached."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._alone = {name: scene.focus(name, {}) for name in scene.prisms}
        self._footprints = {name: each.object.footprint for name, each in self._alone.items()}
        half_m = np.array(scene.table.size) / 2
        self._spots = np.stack(
            np.meshgrid(*(np.arange(-h, h, _SPOTS_APART_M) for h in half_m)), axis=-1
        ).reshape(-1, 2)
        for method in (
            "_limits",
            "_solid",
            "_pushes",
            "_ring",
            "_hems",
            "_in_way_m",
            "_spot_gaps",
            "gap_m",
            "is_same",
            "_centre",
        ):
            setattr(self, method, cache(getattr(self, method)))

    def gap_m(self, one: Thing, other: Thing) -> float:
        return float(
            self._solid(other).gaps_to_footprint(self._footprints[one.name], np.array(one.pose), _ROOMY_M)
        )

    def is_same(self, one: Thing, other: Thing) -> bool:
        """Whether these are one object at nearly one pose."""
        return (
            one.name == other.name
            and self._footprints[one.name].shift_m(one.pose, other.pose) < ASIDE_TOLERANCE_M
        )

    def covering(self, thing: Thing, others: Iterable[Thing]) -> list[Thing]:
        """Those that leave no room for `thing`."""
        return [other for other in others if self.gap_m(thing, other) < self.scene.clearance]

    def hemmed_share(self, thing: Thing, others: Iterable[Thing]) -> float:
        """The share of its outline that the tip cannot get at."""
        taken = self._hems(thing, None)
        for other in others:
            taken |= self._hems(thing, other)
        return taken.bit_count() / _PLACES

    def seconds(self, move: Move, others: Sequence[Thing]) -> float:
        """A rough time. The last millimetres are slow where the tip cannot push from every side."""
        start, end, footprint = (
            Thing(move.name, move.start),
            Thing(move.name, move.end),
            self._footprints[move.name],
        )
        turn_m = 2 * footprint.lever_m * abs(math.remainder(move.end.yaw - move.start.yaw, math.tau))
        travel_m = math.hypot(
            _TRAVEL_PER_DISTANCE * math.dist(self._centre(start), self._centre(end)), turn_m
        )
        return (
            _SETTING_OFF_S
            + travel_m / self.scene.pusher.speed
            + _DETOUR_S_PER_M * sum(self._in_way_m(move, other) for other in others)
            + _HEMMED_IN_S * self.hemmed_share(start, others) ** 2
            + _DOCKING_S * self.hemmed_share(end, others) ** 2
        )

    def spot(
        self, thing: Thing, site: Pose2D | None, avoided: Iterable[Thing], barred: Iterable[Pose2D]
    ) -> Pose2D | None:
        """Where to put a thing aside, unturned: clear of the `avoided`, and on the way to its `site`."""
        poses, gaps_m = self._spot_poses(thing), self._spot_gaps(thing.name, thing.pose.yaw, None)
        for other in avoided:
            gaps_m = np.minimum(gaps_m, self._spot_gaps(thing.name, thing.pose.yaw, other))
        there_m, back_m, *to_barred_m = (
            np.hypot(*(self._spots - self._centre(Thing(thing.name, pose))).T)
            for pose in (thing.pose, site or thing.pose, *barred)
        )
        is_free = (gaps_m > self.scene.clearance + ASIDE_TOLERANCE_M) & (there_m > _LEAST_STEP_ASIDE_M)
        for distances_m in to_barred_m:
            is_free &= distances_m > _ROOMY_M
        seconds = (
            _TRAVEL_PER_DISTANCE * (there_m + back_m) / self.scene.pusher.speed - _CROWDING_S_PER_M * gaps_m
        )
        return Pose2D.of(poses[np.where(is_free, seconds, np.inf).argmin()]) if is_free.any() else None

    def _centre(self, thing: Thing) -> tuple[float, float]:
        x, y = from_frame(thing.pose, self._footprints[thing.name].centroid).tolist()
        return x, y

    def _limits(self, name: str) -> Limits:
        return Limits(self._alone[name])

    def _solid(self, thing: Thing) -> StaticObstacles:
        return StaticObstacles([(self._footprints[thing.name], thing.pose)])

    def _pushes(self, name: str) -> Array:
        contacts = Contacts(self._footprints[name], self._alone[name].contact_radius_m)
        return contacts.pushes(np.outer(np.arange(_PLACES) * contacts.perimeter_m / _PLACES, [1, 0, 0]))

    def _ring(self, thing: Thing) -> Array:
        return pushes_from_frame(np.array(thing.pose), self._pushes(thing.name))

    def _hems(self, thing: Thing, other: Thing | None) -> int:
        """A bit for each push round a thing that another rules out, or else that the obstacles do."""
        if other is None:
            room_m = self._limits(thing.name).tip_room(self._ring(thing))
        else:
            gaps_m = self._solid(other).gaps_to_strokes(self._ring(thing), self.scene.pusher.radius, _ROOMY_M)
            room_m = gaps_m - self.scene.clearance
        return int.from_bytes(np.packbits(room_m < 0).tobytes())

    def _in_way_m(self, move: Move, other: Thing) -> float:
        """How far a thing reaches into the straight way."""
        way = np.ravel([self._centre(Thing(move.name, pose)) for pose in (move.start, move.end)])
        width_m = self._footprints[move.name].outer_radius_m + self.scene.clearance + self.scene.pusher.radius
        return width_m - float(self._solid(other).gaps_to_strokes(way, 0.0, width_m))

    def _spot_poses(self, thing: Thing) -> Array:
        offset = from_frame((0.0, 0.0, thing.pose.yaw), self._footprints[thing.name].centroid)
        return np.insert(self._spots - offset, 2, wrap(thing.pose.yaw), axis=1)

    def _spot_gaps(self, name: str, yaw: float, other: Thing | None) -> Array:
        """From an object at every spot to another thing, or else to the nearest limit."""
        poses = self._spot_poses(Thing(name, Pose2D(0.0, 0.0, yaw)))
        if other is None:
            room_m = np.min(list(self._limits(name).room(poses).values()), axis=0)
            return np.minimum(room_m + self.scene.clearance, _ROOMY_M)
        return self._solid(other).gaps_to_footprint(self._footprints[name], poses, _ROOMY_M, depths=False)
