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

MAX_JUMP_M = 0.12
MAX_TURN_RAD = math.radians(75)
"""How far the object may move between two images and still be recognised by where it was."""
_STILL_M = 0.008
_SAME_M = 0.001
_MAX_HEIGHT_ERROR_M = 0.005
_MAX_SIZE_ERROR_M = 0.0055
_MIN_CONFIRMED = 0.22
_MIN_CONFIRMED_ON_ONE_SIDE = 0.42
_MIN_CONFIRMED_WITH_NO_SIZE = 0.55
_UNSEEN_SIZE_M = 0.008
_MIN_TOP_SEEN = 0.3
_MAX_MISSING = 0.05
_MAX_DISAGREEMENT = 0.33
_CLEAN_DISAGREEMENT = 0.04
_FINE_GRAIN_M = 0.0007
_MAX_TOP_EMPTY = 0.08
_MAX_DEVIATION_M = 0.003
_MAX_DEVIATION_RAD = math.radians(1.2)


def rejection(template: Template, fit: Fit, last: Fit | None) -> str | None:
    """Why a fit is not surely the object, or None. One near the `last` may show less of its outline."""
    match, reachable = fit.match, _is_reachable(template, fit, last)
    allowed_m = np.clip(_MAX_HEIGHT_ERROR_M, 0.03 * template.height_m, 0.3 * template.height_m)
    if abs(fit.height_m - template.height_m) > allowed_m:
        return f"is {fit.height_m * 1000:.0f} mm high, not {template.height_m * 1000:.0f} mm"
    errors_m, deviations_m = fit.seen_size.mean_m, np.minimum(fit.seen_size.deviations_m, 0.003)
    if np.any(np.abs(errors_m) > _MAX_SIZE_ERROR_M + deviations_m / 2):
        return f"measures {template.size_text(errors_m)}, not {template.size_text()}"
    if match.missing > _MAX_MISSING or match.top_empty > _MAX_TOP_EMPTY:
        return "is smaller or of another shape"
    if match.open_ended or match.disagreement > _MAX_DISAGREEMENT:
        return "is of another size, or touches something of its height"
    # One corner could be anything's; two opposite sides give a size.
    least = _MIN_CONFIRMED if reachable or match.opposite_sides else _MIN_CONFIRMED_ON_ONE_SIDE
    # The tip of something large gives no size either, and may well stand within reach.
    is_unseen = fit.seen_size.deviations_m[: 1 if template.footprint.is_disc else 2] > _UNSEEN_SIZE_M
    if is_unseen.all() and (last is None or _apart(template, fit, last)):
        least = _MIN_CONFIRMED_WITH_NO_SIZE
    # Far from where the object has just been, a longer thing of its width is as likely as the object.
    if is_unseen.any() and last and not reachable:
        least = _MIN_CONFIRMED_WITH_NO_SIZE
    if match.confirmed < least + 1.5 * match.disagreement + match.occluded + match.leeway:
        return f"matches only {match.confirmed:.0%} of the outline"
    # The stick's holder may hide the middle of the top, and still leave the whole outline plain to see.
    is_outlined = match.confirmed > _MIN_CONFIRMED_WITH_NO_SIZE and not is_unseen.any()
    if match.top_seen + fit.under_arm * is_outlined < _MIN_TOP_SEEN and not reachable:
        return f"shows only {match.top_seen:.0%} of its top"
    vague = np.linalg.eigvalsh(fit.covariance[:2, :2])[-1] > _MAX_DEVIATION_M**2
    most_rad = max(_MAX_DEVIATION_RAD, _MAX_DEVIATION_M / template.footprint.outer_radius_m)
    if vague or (not template.is_round and fit.covariance[2, 2] > most_rad**2):
        return "shows too little to be located"
    return None


def continues(template: Template, fit: Fit, last: Fit) -> bool:
    """Whether the object has hardly moved and matches as well as it did, so that no search is needed."""
    return (
        not last.ambiguous
        and rejection(template, fit, last) is None
        and fit.match.disagreement < last.match.disagreement + 0.08
        and fit.match.misfit_m < 1.5 * last.match.misfit_m + 0.0002
        and _gap_m(template, fit, last) < _STILL_M
    )


def choose(template: Template, fits: Sequence[Fit], last: Fit | None) -> Fit:
    """The one fit that is the object, which was last seen as `last`. Raises `OBJECT_LOST` otherwise."""
    fits = sorted(fits, key=lambda fit: -fit.match.score)
    reasons = [rejection(template, fit, last) for fit in fits]
    accepted = [fit for fit, reason in zip(fits, reasons, strict=True) if reason is None]
    unbeaten = [fit for fit in accepted if not any(_beats(template, other, fit) for other in accepted)]
    accepted = unbeaten or accepted[:1]
    if not accepted:
        nearest_miss = f"; the best match, at {_place(fits[0])}, {reasons[0]}" if fits else ""
        raise _lost(f"the object is not in view{nearest_miss}")

    accepted = [fit for fit in accepted if _is_reachable(template, fit, last)] or accepted
    unmoved = [fit for fit in accepted if last and _gap_m(template, fit, last) < _STILL_M]
    best = (unmoved or accepted)[0]
    # A thing that matches poorly is no surer than a rejected one that matches better.
    doubtful = best.match.disagreement > _CLEAN_DISAGREEMENT and not _is_reachable(template, best, last)
    for fit in accepted + [fit for fit in fits if doubtful and fit.match.score > best.match.score]:
        if not unmoved and _apart(template, fit, best):
            raise _lost(
                f"two things look like the object, at {_place(best)} and {_place(fit)}; "
                "remove one, or list it as an obstacle"
            )

    spread, spread_m, radius_m = np.zeros(3), 0.0, template.footprint.outer_radius_m
    for rival in fits:
        if rival.match.score < best.match.score - _clear_lead(template, best) or _apart(
            template, rival, best
        ):
            continue
        offset = _offset(rival.pose, best.pose, template.footprint.symmetry)
        travel_m = math.hypot(*offset[:2], offset[2] * radius_m)
        only_turned = template.is_round and math.hypot(*offset[:2]) <= SYMMETRY_TOLERANCE_M
        if travel_m <= 2 * SYMMETRY_TOLERANCE_M or only_turned:
            if travel_m > spread_m:
                spread, spread_m = offset, travel_m
        elif _is_reachable(template, rival, last) >= _is_reachable(template, best, last):
            raise _lost(f"too little of the object at {_place(best)} shows to tell its pose")
    return replace(
        best, covariance=best.covariance + np.outer(spread, spread) / 4, ambiguous=spread_m > _SAME_M
    )


def _is_reachable(template: Template, fit: Fit, last: Fit | None) -> bool:
    """Whether the object could have come here since it was last seen."""
    if last is None:
        return False
    x, y, turn = _offset(fit.pose, last.pose, round(math.tau / template.period_rad))
    return math.hypot(x, y) < MAX_JUMP_M and bool(abs(turn) < MAX_TURN_RAD)


def _beats(template: Template, a: Fit, b: Fit) -> bool:
    """Whether `a` is clearly the better reading of the same thing, or the better of two things."""
    if _apart(template, a, b):
        return b.match.misfit_m > 2 * a.match.misfit_m and b.match.disagreement > a.match.disagreement + 0.1
    return a.match.score > b.match.score + _clear_lead(template, a)


def _clear_lead(template: Template, fit: Fit) -> float:
    """The lead in score that makes a fit clearly the better.

    It is larger if little of the rim is seen, or if the sensor's grain can reshape so small an outline.
    """
    grain_m = max(fit.grain_m - _FINE_GRAIN_M, 0)
    return 0.01 + 0.11 * (1 - fit.match.confirmed) + 4.5 * grain_m / template.footprint.outer_radius_m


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
