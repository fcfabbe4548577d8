"""Where the objects are believed to stand, and the scene that this gives the one that moves."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from push_controller.arranging.floor import Move
from push_controller.execution.guard import has_moved
from push_controller.goals.goal import outline_margin_m
from push_controller.planning.sensing import checked_estimate
from push_core import Estimate, Pose2D, PushError, Scene
from push_core.geometry.clearance import StaticObstacles
from push_core.pose import rotate

_UNNOTICED = 0.2, 0.5
"""The shares of the clearance by which a standing object may seem to move: at least, and with any noise."""
_CLEARANCE_PER_MARGIN = 1.5
_PARTED = 0.6  # Of the clearance.
_DIRECTIONS = np.pad(rotate([1.0, 0.0], np.arange(32) * math.tau / 32), [(0, 0), (0, 1)])


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say in a `PushError` which object it is about."""
    try:
        yield
    except PushError as error:
        cause = error.message.removeprefix(f"{name}: ")  # The tracker names the object too.
        raise PushError(error.code, f"{name}: {cause}") from None


class Layout:
    """A scene with `objects`, and the look at each that is believed."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.seen: dict[str, Estimate] = {}
        self._parted: dict[Pose2D, Pose2D] = {}

    @property
    def poses(self) -> dict[str, Pose2D]:
        return {name: each.pose for name, each in self.seen.items()}

    @property
    def cautious(self) -> Scene:
        """The scene, with a clearance that also covers the uncertainty of every object."""
        prisms = self.scene.prisms
        margin_m = max(outline_margin_m(prisms[name].footprint, each) for name, each in self.seen.items())
        clearance_m = max(self.scene.clearance, _CLEARANCE_PER_MARGIN * margin_m * (len(prisms) > 1))
        return self.scene.model_copy(update={"clearance": clearance_m})

    def checked(self, seen: Mapping[str, Estimate]) -> dict[str, Estimate]:
        """A look at every object, or `PushError`."""
        result = {}
        for name in self.scene.prisms:
            with naming(name):
                sound = checked_estimate(self.scene.focus(name, {}), seen[name].pose, seen[name].covariance)
            result[name] = replace(sound, unlisted=seen[name].unlisted)
        return result

    def notice(self, seen: Mapping[str, Estimate], moving: str, is_rough: bool = False) -> bool:
        """Take looks during a move, and say whether an object that should stand has moved.

        One that `is_rough` is a single frame, perhaps half hidden, and must differ by more than its noise.
        """
        prisms, is_disturbed = self.scene.prisms, False
        for name, now in seen.items():
            if name == moving:
                self.seen[name] = now
            elif now.pose != (before := self.seen[name].pose):
                least_m, most_m = np.multiply(_UNNOTICED, self.scene.clearance)
                if has_moved(
                    prisms[name].footprint, Estimate(before), now, least_m, math.inf if is_rough else most_m
                ):
                    self.seen[name], is_disturbed = now, True
        return is_disturbed

    def begin(self, move: Move) -> Scene:
        """The scene of a move. A neighbour that all but touches the object is taken to stand a little off.

        No push could be sure not to brush it, and unlike an obstacle it gives way and is put back.
        """
        prisms, wanted_m = self.scene.prisms, _PARTED * self.scene.clearance
        mover, self._parted = StaticObstacles([(prisms[move.name].footprint, move.start)]), {}
        for name, pose in self.poses.items():
            gap_m = float(mover.gaps_to_footprint(prisms[name].footprint, np.array(pose), wanted_m))
            if name != move.name and gap_m < wanted_m:
                shifted = pose + (wanted_m - max(gap_m, 0.0)) * _DIRECTIONS
                gaps_m = mover.gaps_to_footprint(prisms[name].footprint, shifted, 2 * wanted_m)
                self._parted[pose] = Pose2D.of(shifted[gaps_m.argmax()])
        return self.focus(self.cautious, move.name)

    def focus(self, scene: Scene, moving: str) -> Scene:
        return scene.focus(moving, {name: self._parted.get(pose, pose) for name, pose in self.poses.items()})
