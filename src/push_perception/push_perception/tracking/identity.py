"""Telling which of the things that a search has found is which object, or refusing to guess.

An object may take a thing only if it outranks every other missing object that the thing could be. An object
that has been found is no longer missing, so the last of several look-alikes is known wherever it is.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely

from push_core import ErrorCode, PushError
from push_core.pose import from_frame, rotate, wrap
from push_core.scene.things import Prism
from push_perception.tracking.choice import MAX_JUMP_M, choose, rejection
from push_perception.tracking.fit import Fit
from push_perception.tracking.follower import MAX_EXTRAPOLATION_S, Follower
from push_perception.tracking.height_map import HeightMap

NUDGE_M = 0.015
"""A thing that is this near to where an object was, in place and in yaw, stands in that object's place."""
_HAND_SPEED_M_S = 0.5
_ALIKE_HEIGHTS_M, _ALIKE_OUTLINES_M = 0.010, 0.006
_CLEAR_LEAD = 0.1
_SAME_THING_SHARE = 0.2


def identify(missing: Sequence[Follower], seen: Sequence[Follower], frame: HeightMap, stamp_s: float) -> None:
    """Search for the `missing` objects among those `seen`. Each accepts a fit, or gets its `problem`."""
    taken = [each.region for each in seen]
    fits = {each: each.search(frame, taken) for each in missing}
    while fits:
        found = []
        fits = {each: [fit for fit in fits[each] if not lies_on(each, fit, taken)] for each in fits}
        for each in fits:
            try:
                found.append((each, _own_fit(each, fits, stamp_s)))
            except PushError as problem:
                each.problem = PushError(problem.code, problem.message)
        if not found:
            return
        best, fit = max(found, key=lambda pair: pair[1].match.score)
        best.accept(fit, frame, stamp_s)
        taken = [best.region]
        del fits[best]


def lies_on(follower: Follower, fit: Fit, regions: Sequence[shapely.Geometry]) -> bool:
    """Whether a fit is of a thing that stands in one of the regions."""
    points = from_frame(fit.pose, follower.template.top)
    return any(shapely.contains_xy(each, *points.T).mean() > _SAME_THING_SHARE for each in regions)


@lru_cache(maxsize=400)
def look_alike(a: Prism, b: Prism) -> bool:
    """Whether the camera could take one shape for the other, at any yaw."""
    if abs(a.height - b.height) > _ALIKE_HEIGHTS_M:
        return False
    yaws = np.radians(np.arange(0, 360, 2))[:, None]
    gaps_m = []
    for one, other, turns in ((a.footprint, b.footprint, yaws), (b.footprint, a.footprint, -yaws)):
        points = shapely.get_coordinates(one.shape.segmentize(0.01)) - one.centroid
        gaps_m.append(np.abs(other.distances(rotate(points, turns) + other.centroid)).max(axis=1))
    return bool(np.max(gaps_m, axis=0).min() < _ALIKE_OUTLINES_M + 0.02 * a.footprint.outer_radius_m)


def _own_fit(follower: Follower, fits: dict[Follower, list[Fit]], stamp_s: float) -> Fit:
    """The fit that is this object and can be no other. Raises `OBJECT_LOST` if there is none."""
    own, doubts = [], []
    for fit in fits[follower]:
        rivals = [
            other
            for other in fits
            if other is not follower
            and _could_be(other, fits[other], follower, fit)
            and not _outranks(follower, other, fit, stamp_s)
        ]
        if not rivals:
            own.append(fit)
        elif _is_good(follower, fit) and not any(_outranks(each, follower, fit, stamp_s) for each in rivals):
            doubts.append(_doubt(follower, rivals[0], fit))
    if follower.last is None:  # A thing at its starting place is preferred to any other that looks like it.
        nearest_m = min((_way_m(follower, fit) for fit in own if _is_good(follower, fit)), default=math.inf)
        if nearest_m < MAX_JUMP_M:
            own = [fit for fit in own if _way_m(follower, fit) < 2 * nearest_m + NUDGE_M]
    try:
        return choose(follower.template, own, follower.last)
    except PushError as problem:
        raise (doubts[0] if doubts else problem) from None


def _is_good(follower: Follower, fit: Fit) -> bool:
    return rejection(follower.template, fit, follower.last) is None


def _could_be(other: Follower, its_fits: Sequence[Fit], follower: Follower, fit: Fit) -> bool:
    """Whether the thing under a follower's fit may be the `other` object, for all that shows of it."""
    if look_alike(other.prism, follower.prism):
        return True
    outline = [follower.template.footprint.placed(fit.pose)]
    return any(
        each.match.score > fit.match.score - _CLEAR_LEAD
        and lies_on(other, each, outline)
        and _is_good(other, each)
        for each in its_fits
    )


def _outranks(a: Follower, b: Follower, fit: Fit, stamp_s: float) -> bool:
    """Whether a thing that could be either object must be `a`, by where and when each was last seen."""
    is_nearer = _way_m(a, fit) < _way_m(b, fit) / 2
    if _is_expected(a, fit, stamp_s):
        return is_nearer or (b.has_left and not _is_expected(b, fit, stamp_s))
    if not is_nearer or _is_expected(b, fit, stamp_s):
        return False
    was_pushed = (a.has_left and _way_m(a, fit) < MAX_JUMP_M) or lies_on(a, fit, [a.region])
    is_other_hidden = b.last is not None and not b.has_left
    return _shift_m(a, fit) < NUDGE_M or (was_pushed and is_other_hidden)


def _is_expected(follower: Follower, fit: Fit, stamp_s: float) -> bool:
    """Whether the thing is near the object's start, in its place, or where it can just have gone."""
    if follower.last is None:
        return _way_m(follower, fit) < MAX_JUMP_M
    if 0 <= (elapsed_s := stamp_s - follower.last_s) < MAX_EXTRAPOLATION_S:
        return _shift_m(follower, fit) < NUDGE_M + _HAND_SPEED_M_S * elapsed_s
    return not follower.has_left and _shift_m(follower, fit) < NUDGE_M


def _way_m(follower: Follower, fit: Fit) -> float:
    return math.inf if follower.place is None else math.dist(follower.place[:2], fit.pose[:2])


def _shift_m(follower: Follower, fit: Fit) -> float:
    """A bound on how far any point of the object would have moved to get to the thing."""
    if follower.place is None:
        return math.inf
    footprint = follower.prism.footprint
    turn_rad = wrap((fit.pose[2] - follower.place[2]) * footprint.symmetry) / footprint.symmetry
    return _way_m(follower, fit) + footprint.lever_m * abs(float(turn_rad))


def _doubt(follower: Follower, rival: Follower, fit: Fit) -> PushError:
    thing = f"the thing at ({fit.pose[0]:.3f}, {fit.pose[1]:.3f}) may be {follower.name} or {rival.name}"
    if follower.place is None:
        remedy = "give each its pose in the scene"
    else:
        place = "({:.3f}, {:.3f})".format(*follower.place[:2])
        remedy = (
            f"both were out of sight; uncover them, or put {follower.name} back as it stood at {place}"
            if follower.last
            else f"put {follower.name} at {place}, or correct its pose in the scene"
        )
    return PushError(ErrorCode.OBJECT_LOST, f"{thing}, which look alike: {remedy}")
