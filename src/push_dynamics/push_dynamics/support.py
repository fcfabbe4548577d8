"""Refusing objects that a model cannot speak for."""

import numpy as np

from push_core import ErrorCode, PushError, Scene
from push_dynamics.interface import Ranges

_SLACK = 0.02
_HIGHEST_FRICTION = 0.8
_OFF_CENTRE_PER_HEIGHT = 0.1  # Of the height by which an object exceeds its width.
_LEAST_CONTACT_SHARE = 0.75  # Of the ball's radius: it then presses down at 41 degrees.


def check_trained_on(ranges: Ranges, scene: Scene) -> None:
    """Raise `UNSUPPORTED_OBJECT` if the scene's object or pusher lies outside a model's ranges."""
    footprint = scene.object.footprint
    if ranges.boxes_only and not (footprint.is_box and np.allclose(footprint.centroid, 0, atol=1e-4)):
        _refuse("this model knows only boxes with their frame at the centre; use the default model")
    for name, value_m, (low_m, high_m) in [
        ("the object's length", footprint.sides_m[0], ranges.length_m),
        ("the object's width", footprint.sides_m[1], ranges.width_m),
        ("the pusher's radius", scene.pusher.radius, ranges.pusher_radius_m),
    ]:
        if not low_m * (1 - _SLACK) <= value_m <= high_m * (1 + _SLACK):
            _refuse(f"{name}, {value_m:.4g} m, is outside the model's range of {low_m:g} to {high_m:g} m")


def check_slides(scene: Scene) -> None:
    """Raise `UNSUPPORTED_OBJECT` unless a push slides the object, instead of tipping it or riding over it."""
    if scene.contact_radius_m < _LEAST_CONTACT_SHARE * scene.pusher.radius:
        _refuse(
            f"a tip centred {scene.tip_height_m:.3g} m up would ride over an object"
            f" {scene.object.height:g} m high; use a lower or smaller tip, or pusher.shape: cylinder"
        )
    # A squat object only rocks, but a tall one falls, so its mass is taken to lie up to halfway to the edge.
    arm_m, contact_m = scene.tipping_arm_m, scene.contact_height_m
    off_centre_m = np.clip(_OFF_CENTRE_PER_HEIGHT * (scene.object.height - 2 * arm_m), 0.0, arm_m / 2)
    highest_m = (arm_m - off_centre_m) / _HIGHEST_FRICTION
    if contact_m > highest_m:
        _refuse(
            f"the object would topple if pushed {contact_m:.3g} m up; it is so narrow for its height that"
            f" it needs {highest_m:.3g} m or less, so lower pusher.height, use a smaller tip or a cylinder,"
            " or lay it flat"
        )


def _refuse(reason: str) -> None:
    raise PushError(ErrorCode.UNSUPPORTED_OBJECT, reason)
