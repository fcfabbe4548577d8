"""How long pushes take, with the way to each, for a tip that moves fluently."""

import math
from functools import lru_cache

import numpy as np
import shapely

from push_arm.motion.track import Position
from push_controller.planning.rollout import Rollout
from push_core import Footprint, Pose2D, Scene
from push_core.pose import Array, into_frame

_LOOK_S = 0.15
_JOIN_S = 0.15
_HANDOVER_S = 0.6  # An arm that cannot be steered plans and checks each push before it sets off.
_BACK_OFF_M = 0.016  # Backing off and running up again take as long as going this far from rest to rest.
_ROUND_SHARE = 0.7  # Of the free speed, on average, since the tip slows down for corners.
_JOINED_M = 0.002
_EXACTLY_M = 0.0001
_SHORT_M = 0.016
_TYPICAL_SHARE = 0.2  # Of the way round the object, to a push that mends a miss.
_NEARBY_M = 0.03
_BEARINGS = np.linspace(-math.pi, math.pi, 181)


class Pace:
    """An estimate of the durations of `push_arm`'s tracks, quick enough for thousands of pushes.

    A place is the distance along the loop that the tip would take round the object's hull. Between two
    places the tip goes round or hops, whichever is quicker, and a push that joins the last needs neither.
    """

    def __init__(
        self, scene: Scene, pose: Pose2D, tip: Position, joint: Array | None, is_steered: bool
    ) -> None:
        pusher, footprint = scene.pusher, scene.object.footprint
        self._pusher, self._centroid = pusher, footprint.centroid
        self._radius_m = scene.contact_radius_m
        self._places_m = _places_by_bearing(footprint, self._radius_m)
        self.perimeter_m = float(self._places_m[-1])
        self._tip = into_frame(pose, tip[:2]) if joint is None else joint
        self._above_m = tip[2] - scene.tip_height_m
        gap_m = float(footprint.distances(self._tip)) - self._radius_m
        self._away_m = math.hypot(gap_m, self._above_m) if joint is None else 0.0
        self._back_off_s = 2 * math.sqrt(_BACK_OFF_M / pusher.acceleration)
        stop_s = pusher.speed / pusher.acceleration + _LOOK_S
        self._join_s, self._stop_s = (_JOIN_S, stop_s) if is_steered else (stop_s + _HANDOVER_S, 0.0)
        self._rise_m = scene.object.height + pusher.radius + _NEARBY_M - scene.tip_height_m
        self._hop_m = 2 * (self._rise_m + footprint.gyration_radius_m) if pusher.lifts else math.inf
        self.typical_s = float(
            self.between_s(np.array(_TYPICAL_SHARE * self.perimeter_m)) + self.push_s(0.02)
        )

    def places(self, points: Array) -> Array:
        """The places of (..., 2) points in the object's frame."""
        bearings = np.arctan2(points[..., 1] - self._centroid[1], points[..., 0] - self._centroid[0])
        return np.interp(bearings, _BEARINGS, self._places_m)

    def contacts(self, pushes: Array, engaged_m: Array) -> Array:
        """The (..., 2) points at which (..., 4) pushes first touch the object."""
        strokes = pushes[..., 2:] - pushes[..., :2]
        share = engaged_m / (np.hypot(strokes[..., 0], strokes[..., 1]) + 1e-12)
        return pushes[..., 2:] - share[..., None] * strokes

    def push_s(self, engaged_m: Array | float) -> Array:
        """A push itself, and its joint with the last. The tip stops to look before a short one."""
        stop_s = self._stop_s * np.exp(-np.square(engaged_m / _SHORT_M))
        return np.asarray(engaged_m) / self._pusher.speed + self._join_s + stop_s

    def offsets_m(self, left: Array, met: Array) -> Array:
        """How far round the loop the places where pushes end lie beyond those where the next ones touch."""
        half_m = self.perimeter_m / 2
        return (left - met + half_m) % self.perimeter_m - half_m

    def between_s(self, offsets_m: Array, joined_m: float = _JOINED_M) -> Array:
        """The time from one push to the next. Two that are within about `joined_m` can be made to join."""
        moving_s = np.minimum(np.abs(offsets_m), self._hop_m) / (_ROUND_SHARE * self._pusher.free_speed)
        return (self._back_off_s + self._stop_s + moving_s) * -np.expm1(
            -np.square(np.square(offsets_m / joined_m))
        )

    def first_s(self, contacts: Array) -> Array:
        """From the tip to (..., 2) first contacts."""
        offsets_m = self.offsets_m(self.places(self._tip), self.places(contacts))
        round_s = self.between_s(offsets_m, _EXACTLY_M if self._away_m == 0 else 1e-9)
        if self._away_m < _NEARBY_M:
            return round_s + self._away_m / self._pusher.free_speed
        direct_m = np.sqrt(((contacts - self._tip) ** 2).sum(axis=-1) + self._above_m**2)
        return direct_m / self._pusher.free_speed + round_s * (0.2 if self._above_m > self._rise_m else 0.4)

    def joints(self, rollout: Rollout) -> tuple[Array, Array]:
        """Each sequence's (K, 2) first contact, and the (K, H - 1) offsets between its pushes."""
        pushes = rollout.local_pushes
        contacts = self.contacts(pushes, rollout.engaged_m)
        left = self.places(into_frame(rollout.prediction.motions[:, :-1], pushes[:, :-1, 2:]))
        return contacts[:, 0], self.offsets_m(left, self.places(contacts[:, 1:]))

    def seconds(self, rollout: Rollout, joined_m: float) -> Array:
        """The (K,) durations of sequences."""
        first, offsets_m = self.joints(rollout)
        ways_s = np.column_stack([self.first_s(first), self.between_s(offsets_m, joined_m)])
        return ((ways_s + self.push_s(rollout.engaged_m)) * rollout.active).sum(axis=1)

    def onward_s(self, rollout: Rollout, target: Pose2D) -> Array:
        """(K,): from each sequence's end to the side of the object from which it is pushed to a target."""
        last = np.arange(len(rollout.active)), rollout.active.sum(axis=1) - 1
        left = into_frame(rollout.prediction.motions[last], rollout.local_pushes[last][:, 2:])
        behind = self._centroid - into_frame(rollout.poses[:, -1], target[:2])
        return self.between_s(self.offsets_m(self.places(left), self.places(behind)))


@lru_cache(maxsize=16)
def _places_by_bearing(footprint: Footprint, radius_m: float) -> Array:
    loop = footprint.shape.convex_hull.buffer(radius_m).exterior.segmentize(0.002)
    x, y = (shapely.get_coordinates(loop) - footprint.centroid).T
    radii_m = np.interp(_BEARINGS, np.arctan2(y, x), np.hypot(x, y), period=math.tau)
    return np.append(0.0, np.abs(np.diff(radii_m * np.exp(1j * _BEARINGS))).cumsum())
