"""Deciding whether a fit is the object or something that resembles it."""

import math

import numpy as np

from push_perception.tracking.fit import Fit
from push_perception.tracking.template import Template

MAX_HEIGHT_ERROR_M = 0.005
_MIN_CONFIRMED = 0.22
_MIN_CONFIRMED_ON_ONE_SIDE = 0.42
_MIN_TOP_SEEN = 0.3
_MAX_MISSING = 0.05
_MAX_DISAGREEMENT = 0.33
_MAX_TOP_EMPTY = 0.08
_MAX_DEVIATION_M = 0.002
_MAX_DEVIATION_RAD = math.radians(1.2)


def objection(template: Template, fit: Fit, expected: bool) -> str | None:
    """Why this is not surely the object, or None. Less of it need show where it is `expected`."""
    evidence = fit.evidence
    if abs(fit.height_m - template.height_m) > min(MAX_HEIGHT_ERROR_M, 0.3 * template.height_m):
        return f"is {fit.height_m * 1000:.0f} mm high, not {template.height_m * 1000:.0f} mm"
    if evidence.missing > _MAX_MISSING or evidence.top_empty > _MAX_TOP_EMPTY:
        return "is smaller or of another shape"
    if evidence.open_ended or evidence.disagreement > _MAX_DISAGREEMENT:
        return "is of another size, or touches something of its height"
    # One corner could be anything's; two opposite sides give a size.
    least = _MIN_CONFIRMED if expected or evidence.gripped else _MIN_CONFIRMED_ON_ONE_SIDE
    if evidence.confirmed < least + 1.5 * evidence.disagreement + evidence.veiled:
        return f"matches only {evidence.confirmed:.0%} of the outline"
    if evidence.top_seen < _MIN_TOP_SEEN and not expected:
        return f"shows only {evidence.top_seen:.0%} of its top"
    vague = np.linalg.eigvalsh(fit.covariance[:2, :2])[-1] > _MAX_DEVIATION_M**2
    if vague or (not template.is_round and fit.covariance[2, 2] > _MAX_DEVIATION_RAD**2):
        return "shows too little to be located"
    return None
