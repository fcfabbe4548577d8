"""Deciding whether a fit is the object or something that resembles it."""

import math

import numpy as np

from push_core.pose import rotate
from push_perception.fit import Fit
from push_perception.template import Template

MAX_HEIGHT_ERROR_M = 0.005
_MIN_CONFIRMED = 0.4
_MIN_CONFIRMED_IF_EXPECTED = 0.2
_MAX_MISSING = 0.06
_MAX_OVERHANG = 0.3
_MAX_TOP_EMPTY = 0.08
_MAX_DEVIATION_M = 0.002
_DIRECTIONS = rotate((1.0, 0.0), np.arange(16) * math.tau / 16)


def objection(template: Template, fit: Fit, expected: bool) -> str | None:
    """Why this is not surely the object, or None. Less of it need show where it is `expected`."""
    if abs(fit.height_m - template.height_m) > min(MAX_HEIGHT_ERROR_M, 0.3 * template.height_m):
        return f"is {fit.height_m * 1000:.0f} mm high, not {template.height_m * 1000:.0f} mm"
    if fit.missing.mean() > _MAX_MISSING or fit.top_empty > _MAX_TOP_EMPTY:
        return "is smaller or of another shape"
    # A neighbour of the same height may touch the object, but each side must end somewhere.
    facing = np.maximum(_DIRECTIONS @ template.rim[:, 2:4].T, 0) ** 4
    overhang, confirmed = facing @ fit.overhang, facing @ fit.confirmed
    if fit.overhang.mean() > _MAX_OVERHANG or np.any(overhang > 2 * confirmed + 0.1 * facing.sum(axis=1) + 2):
        return "is larger, or touches something of its height"
    if fit.confirmed.mean() < (_MIN_CONFIRMED_IF_EXPECTED if expected else _MIN_CONFIRMED):
        return f"shows only {fit.confirmed.mean():.0%} of its outline"
    if np.linalg.eigvalsh(fit.covariance[:2, :2])[-1] > _MAX_DEVIATION_M**2:
        return "shows too few sides to be located"
    return None


def disagreement(fit: Fit) -> float:
    """The share of the visible rim that is not where the fit puts it."""
    wrong = np.count_nonzero(fit.missing | fit.overhang)
    return wrong / max(wrong + np.count_nonzero(fit.confirmed), 1)
