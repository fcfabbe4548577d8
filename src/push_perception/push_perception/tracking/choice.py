"""Choosing the object among the fits to one frame, or refusing to guess."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from push_core import ErrorCode, PushError
from push_core.geometry.footprint import SYMMETRY_TOLERANCE_M
from push_core.pose import Array, from_frame, into_frame, wrap
from push_perception.tracking.fit import Fit
from push_perception.tracking.template import Template
from push_perception.tracking.verdict import objection

MAX_JUMP_M = 0.12
MAX_TURN_RAD = math.radians(75)
"""How far the object may move between two images and still be recognised by where it was."""
_STILL_M = 0.008
_SAME_M = 0.001


def continues(template: Template, fit: Fit, last: Fit) -> bool:
    """Whether the object has hardly moved and matches as well as it did, so that no search is needed."""
    return (
        not last.rivalled
        and objection(template, fit, expected=True) is None
        and fit.evidence.disagreement < last.evidence.disagreement + 0.08
        and fit.evidence.misfit_m < 1.5 * last.evidence.misfit_m + 0.0002
        and _gap_m(template, fit, last) < _STILL_M
    )


def choose(template: Template, fits: Sequence[Fit], last: Fit | None) -> Fit:
    """The one fit that is the object, which was last seen as `last`. Raises `OBJECT_LOST` otherwise."""
    fits = sorted(fits, key=lambda fit: -fit.evidence.score)
    objections = [objection(template, fit, _is_expected(template, fit, last)) for fit in fits]
    sound = [fit for fit, reason in zip(fits, objections, strict=True) if reason is None]
    sound = [fit for fit in sound if not any(_beats(template, other, fit) for other in sound)] or sound[:1]
    if not sound:
        nearest_miss = f"; the best match, at {_place(fits[0])}, {objections[0]}" if fits else ""
        raise _lost(f"the object is not in view{nearest_miss}")

    sound = [fit for fit in sound if _is_expected(template, fit, last)] or sound
    unmoved = [fit for fit in sound if last and _gap_m(template, fit, last) < _STILL_M]
    best = (unmoved or sound)[0]
    for fit in [] if unmoved else sound:
        if _apart(template, fit, best):
            raise _lost(
                f"two things look like the object, at {_place(best)} and {_place(fit)}; "
                "remove one, or list it as an obstacle"
            )

    spread, spread_m, radius_m = np.zeros(3), 0.0, template.footprint.outer_radius_m
    for rival in fits:
        if rival.evidence.score < best.evidence.score - _clear_lead(best) or _apart(template, rival, best):
            continue
        offset = _offset(rival.pose, best.pose, template.footprint.symmetry)
        if (travel_m := math.hypot(*offset[:2], offset[2] * radius_m)) <= 2 * SYMMETRY_TOLERANCE_M or (
            template.is_round and math.hypot(*offset[:2]) <= SYMMETRY_TOLERANCE_M
        ):
            spread, spread_m = (offset, travel_m) if travel_m > spread_m else (spread, spread_m)
        elif _is_expected(template, rival, last) >= _is_expected(template, best, last):
            raise _lost(f"too little of the object at {_place(best)} shows to tell its pose")
    return replace(
        best, covariance=best.covariance + np.outer(spread, spread) / 4, rivalled=spread_m > _SAME_M
    )


def _is_expected(template: Template, fit: Fit, last: Fit | None) -> bool:
    """Whether the object could have come here since it was last seen."""
    if last is None:
        return False
    x, y, turn = _offset(fit.pose, last.pose, round(math.tau / template.period_rad))
    return math.hypot(x, y) < MAX_JUMP_M and bool(abs(turn) < MAX_TURN_RAD)


def _beats(template: Template, a: Fit, b: Fit) -> bool:
    """Whether `a` is clearly the better reading of the same thing, or the better of two things."""
    if _apart(template, a, b):
        return (
            b.evidence.misfit_m > 2 * a.evidence.misfit_m
            and b.evidence.disagreement > a.evidence.disagreement + 0.1
        )
    return a.evidence.score > b.evidence.score + _clear_lead(a)


def _clear_lead(fit: Fit) -> float:
    """By how much a score must beat another reading: more, the less of the rim backs it."""
    return 0.01 + 0.11 * (1 - fit.evidence.confirmed)


def _offset(pose: Array, origin: Array, symmetry: int) -> Array:
    return np.append(pose[:2] - origin[:2], wrap((pose[2] - origin[2]) * symmetry) / symmetry)


def _apart(template: Template, a: Fit, b: Fit) -> bool:
    """Whether two fits are of different things."""
    points = into_frame(a.pose, from_frame(b.pose, template.top))
    return bool(np.mean(template.footprint.distances(points) < 0) < 0.1)


def _gap_m(template: Template, a: Fit, b: Fit) -> float:
    """The widest gap between two fitted outlines."""
    points = into_frame(a.pose, from_frame(b.pose, template.rim[:, :2]))
    return float(np.abs(template.footprint.distances(points)).max())


def _place(fit: Fit) -> str:
    return f"({fit.pose[0]:.3f}, {fit.pose[1]:.3f})"


def _lost(message: str) -> PushError:
    return PushError(ErrorCode.OBJECT_LOST, message)
