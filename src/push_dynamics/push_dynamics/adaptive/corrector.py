"""The network that predicts the limit surface's error along three axes.

It is written once for NumPy and for torch, so that planning need not wait for torch to load.
"""

from collections.abc import Mapping
from itertools import pairwise
from types import ModuleType
from typing import Any

from push_dynamics.adaptive.features import FEATURES
from push_dynamics.adaptive.identify import FITTED

STD_PER_MEAN_ERROR = 1.25
_WIDTH = 64
_CORRECTION_PER_TRAVEL = 0.1
_LEAST_TRAVEL = 0.05
_FEATURE_LIMIT = 5.0
_FEATURES_OF_VERSION_1 = 37
_LAYERS = ("layers.0", "layers.2", "layers.4", "layers.6")


def layer_sizes(version: int) -> list[int]:
    inputs, outputs = (FEATURES, 9) if version > 1 else (_FEATURES_OF_VERSION_1, 6)
    return [inputs, _WIDTH, _WIDTH, _WIDTH, outputs]


def weight_shapes(version: int) -> dict[str, tuple[int, ...]]:
    """What a weights file holds besides the layers is the prior and the features' scales.

    `lopsided` is the prior's share of lopsided objects, and `std_per_tail` turns the predicted tail of the
    error into a calibrated spread. Version 1 has neither, and no tail but the mean error.
    """
    sizes = layer_sizes(version)
    shapes = {"prior": (2, FITTED), "standardise.mean": (sizes[0],), "standardise.std": (sizes[0],)}
    for name, (inputs, outputs) in zip(_LAYERS, pairwise(sizes), strict=True):
        shapes |= {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
    return {**shapes, **dict.fromkeys(("lopsided", "std_per_tail") if version > 1 else (), ())}


def predict_errors(
    xp: ModuleType, weights: Mapping[str, Any], features: Any, engaged: Any
) -> tuple[Any, ...]:
    """The median error, the mean distance from it and that distance's tail, each (M, 3).

    `xp` is numpy or torch, as the arrays are, and `engaged` is (M, 1).
    """
    mean, std = weights["standardise.mean"], weights["standardise.std"]
    out = ((features[:, : len(mean)] - mean) / std).clip(-_FEATURE_LIMIT, _FEATURE_LIMIT)
    for name in _LAYERS:
        out = out @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
        if name != _LAYERS[-1]:  # SiLU, in a form that cannot overflow.
            half = out / 2
            out = half + half * xp.tanh(half)
    spreads = _CORRECTION_PER_TRAVEL * (engaged + _LEAST_TRAVEL) * xp.exp(out[:, 3:].clip(-7, 4))
    return _CORRECTION_PER_TRAVEL * engaged * out[:, :3], spreads[:, :3], spreads[:, -3:]
