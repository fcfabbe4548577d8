"""A stroke that grows while it is made: straight pushes, joined without a stop."""

from collections.abc import Callable
from dataclasses import dataclass

from push_arm.arm import Steerable, Unplannable
from push_arm.motion.checks import check_push, check_track
from push_arm.motion.track import SMOOTHING_S, Stage, Track
from push_core import Push, Scene, TableState


@dataclass(frozen=True)
class Order:
    """A push, the table as it will be when that push begins, and whether the tip is to stay afterwards."""

    push: Push
    table: TableState
    stay: bool


Steer = Callable[[], Order | None]
"""Is asked, just before the tip would brake, for a push that starts where the running one ends."""


class Stroke:
    """The `track` that the arm follows, and the `order` with which it ends.

    Every track ends at rest and has been checked, so the arm stops safely if `steer` has nothing to add.
    """

    def __init__(self, scene: Scene, arm: object, track: Track, order: Order, steer: Steer | None) -> None:
        self.track, self.order = track, order
        self._scene, self._arm, self._steer, self._table = scene, arm, steer, order.table
        self._braking_s = scene.pusher.speed / scene.pusher.acceleration + SMOOTHING_S

    def watch(self, elapsed_s: float) -> None:
        arm, left_s = self._arm, self.track.duration_s - elapsed_s
        if self._steer and isinstance(arm, Steerable) and left_s < self._braking_s + arm.watch_s:
            if order := self._steer():
                self.track, self.order = self._joined(order, left_s), order
                arm.follow(self.track)
            else:
                self._steer = None

    def _joined(self, order: Order, left_s: float) -> Track:
        """The track with one more push. The tip rounds the corner, or stops at one that is too sharp."""
        scene, track, pusher = self._scene, self.track, self._scene.pusher
        end = (*order.push.end, scene.tip_height_m)
        line = Track.line(track.end, end, pusher.speed, pusher.acceleration, Stage.PUSH)
        overlap_s = min(self._braking_s, left_s, line.duration_s / 2) // track.step_s * track.step_s
        check_push(scene, Push(track.end[:2], order.push.end), order.table.pose, is_at_tip=True)
        try:
            check_track(scene, joined := track.then(line, overlap_s), self._table)
        except Unplannable:
            check_track(scene, joined := track.then(line, 0.0), self._table)
        return joined
