"""The named controllers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from push_controller.mppi.strategy import SequenceMppi
from push_controller.paper.strategies import Basic, Improved
from push_controller.planning.own import OwnStrategy
from push_controller.planning.problem import Strategy
from push_core import InputError
from push_core.plugins import is_class_name

_NARROW_RAD = math.radians(5)


@dataclass(frozen=True)
class Preset:
    """A strategy, its usual model, how many pushes may pass without progress, and whether it plans routes.

    A `fluent` one plans for seconds when it is told where the tip is, and steers a stroke that is under way.
    After `creeping_pushes` with no progress it counts pushes instead.
    """

    strategy: Callable[[], Strategy]
    model: str
    stall_pushes: int = 50
    routes: bool = False
    boxes_only: bool = True
    fluent: bool = False
    creeping_pushes: int = 2


PRESETS = {
    "default": Preset(SequenceMppi, "default", stall_pushes=12, routes=True, boxes_only=False, fluent=True),
    "paper-basic": Preset(Basic, "paper-basic"),
    "paper-basic-eq7": Preset(partial(Basic, robot_travel=True), "paper-basic"),
    "paper-improved": Preset(Improved, "paper-improved"),
    "paper-improved-eq7": Preset(partial(Improved, robot_travel=True), "paper-improved"),
    "paper-improved-narrow": Preset(partial(Improved, cone_rad=_NARROW_RAD), "paper-improved"),
    "paper-improved-narrow-eq7": Preset(
        partial(Improved, robot_travel=True, cone_rad=_NARROW_RAD), "paper-improved"
    ),
}


def preset_named(name: str) -> Preset:
    """One of `PRESETS`, or a strategy of the user's as `module:Class`, with the default model."""
    if is_class_name(name):
        OwnStrategy(name)  # One that cannot be made is refused now, and not at the first goal.
        return Preset(partial(OwnStrategy, name), "default", boxes_only=False)
    if name not in PRESETS:
        raise InputError(
            f"no preset is named {name!r}; give module:Class, or choose from {', '.join(PRESETS)}"
        )
    return PRESETS[name]
