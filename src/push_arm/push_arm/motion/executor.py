"""One push as a motion: the way to it, the push and, if one is needed, the retreat."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from push_arm.arm import Arm, TipLimits, Unplannable
from push_arm.motion.checks import (
    MOST_OVERLAP_M,
    check_arrival,
    check_push,
    check_track,
    check_yield,
    push_direction,
)
from push_arm.motion.room import Block, Blocks
from push_arm.motion.standoff import Standoff
from push_arm.motion.stroke import Order, Steer, Stroke
from push_arm.motion.track import Position, Stage, Track
from push_arm.motion.ways import TOUCHING_M, Ways, is_level
from push_core import ErrorCode, Pose2D, Push, PushError, Scene, TableState
from push_core.scene.things import Prism

_ARRIVED_M, _NEAR_M = 0.00035, 0.00075
"""How short the last push may end, and how short one that others will follow."""
_AT_TIP_M = 0.001
_LET_GO_M = 0.0015
_BACK_AWAY_M = 0.01
_LEAST_STEP_M = 0.0015
"""A heavy object does not move until the lag has built up, which smaller steps would take too long to do."""


@dataclass(frozen=True)
class Execution:
    """What the tip did: the measured push, when it came to rest, and its whole travel, lifts included.

    By then it had left the object alone for `clear_for_s`, so a look may begin that much earlier. With a
    camera only time at rest counts, since the camera is checked against the resting tip.
    """

    push: Push
    ended_s: float
    travel_m: float = 0.0
    clear_for_s: float = 0.0

    @property
    def clear_s(self) -> float:
        return self.ended_s - self.clear_for_s


Monitor = Callable[[Stage, float], None]
"""Is told a push's stage, and a time at which the arm was not beyond it. What it raises stops the push."""


class Withdrawn(Exception):
    """The table is no longer as the push was planned for, so another must be planned from a new look."""

    def __init__(self, change: str, remedy: str = "") -> None:
        super().__init__(change)
        self.remedy = remedy


def unmonitored(stage: Stage, stamp_s: float) -> None:
    """The `Monitor` that lets every push run."""


class Executor(Protocol):
    def execute(
        self,
        push: Push,
        table: TableState,
        monitor: Monitor = unmonitored,
        stay: bool = False,
        steer: Steer | None = None,
    ) -> Execution:
        """Make one push. Raises `Unplannable` before any motion, or another error once the tip is at rest.

        With `stay` the tip is left against the object, unless the arm would hide it there. A push that
        starts at the tip needs no way, so one of no length just lets go. An arm that can be steered
        goes on with the pushes that `steer` gives. A tip that rests against an obstacle backs away from it
        first, even if the push is then refused.
        """

    def tip(self) -> Position | None:
        """Where the tip's centre was last known to be. None asks for few pushes, each from 1 cm away."""


class ArmExecutor:
    """Makes pushes with an `Arm`, checking each track beforehand and the tip after it.

    An arm that yields stops short of its command. It is then sent further by what is missing, and retreats
    from where it is measured. A push that others will follow is sent ahead by the usual lag at once.

    An arm that is to stay does not step aside if `is_in_view` finds that the camera sees past it.
    """

    def __init__(
        self,
        scene: Scene,
        arm: Arm[Any],
        clock: Callable[[], float],
        limits: TipLimits | None = None,
        is_in_view: Callable[[], bool] = lambda: False,
    ) -> None:
        self._is_in_view = is_in_view
        self._scene = scene
        self._arm = arm
        self._clock = clock
        self._limits = limits or TipLimits()
        self._usual_lag_m = 0.0
        self._last: tuple[_Motion, Standoff] | None = None

    def tip(self) -> Position:
        return self._arm.tip()

    def step_aside(self, place: Position, monitor: Monitor) -> None:
        """After a push, clear the view of the object by going towards a place from which it was seen."""
        if self._last:
            (motion, standoff), self._last = self._last, None
            with suppress(Unplannable):
                motion = replace(motion, monitor=monitor)
                motion.run(*motion.plan([standoff.away(self._arm.tip(), place)])[0])

    def execute(
        self,
        push: Push,
        table: TableState,
        monitor: Monitor = unmonitored,
        stay: bool = False,
        steer: Steer | None = None,
    ) -> Execution:
        scene, arm = self._scene.model_copy(update={"object": table.object}), self._arm
        self._last = None
        monitor(Stage.PLAN, self._clock())
        tip = arm.tip()
        is_at_tip = math.dist(tip[:2], push.start) <= _AT_TIP_M and is_level(scene, tip)
        check_push(scene, push, table.pose, is_at_tip)
        motion, standoff = (
            _Motion(scene, table, arm, monitor, self._clock),
            Standoff(scene, table, push, stay),
        )

        if not is_at_tip:
            tip = motion.let_go_of_others()

        # A push that goes on may be under load already, and the last one must be exact.
        lead_m = self._usual_lag_m if stay and not is_at_tip else 0.0
        x, y = (push.end + lead_m * push_direction(push)[:2]).tolist()
        ways = (
            [motion.line(tip, (x, y, scene.tip_height_m))]
            if is_at_tip
            else Ways(scene, table, tip, replace(push, end=(x, y))).tracks()
        )
        refusal = Unplannable("the tip has no way to the push's start")
        for track in ways:
            try:
                plans = motion.plan([track, *standoff.tracks(track.end)])
                break
            except Unplannable as reason:
                refusal = reason
        else:
            raise refusal

        start, stroke = push.start, Stroke(scene, arm, track, Order(push, table, stay), steer)
        motion.run_stroke(stroke, plans[0][1])
        command, retreats = stroke.track.end, plans[1:]
        if is_steered := stroke.track is not track:
            push, motion.table = stroke.order.push, (table := stroke.order.table)
            standoff = Standoff(scene, table, push, stroke.order.stay)
        check_yield(arm.tip(), command, push, table, self._limits)
        if push.length_m and not is_at_tip:
            lag_m = np.clip(np.subtract(command, arm.tip()) @ push_direction(push), 0.0, 2 * _LEAST_STEP_M)
            self._usual_lag_m = min((self._usual_lag_m + float(lag_m)) / 2, _LEAST_STEP_M)
        if is_steered or math.dist(arm.tip(), command) > _ARRIVED_M:
            with suppress(Unplannable):  # The push then ends short, and is reported as it was made.
                self._make_up(motion, push, command, _NEAR_M if stroke.order.stay else _ARRIVED_M)
            try:
                retreats = motion.plan(standoff.tracks(arm.tip()))
            except Unplannable as reason:
                raise PushError(ErrorCode.ARM_FAULT, f"the tip cannot retreat: {reason}") from None
        made, since_s, rested_s = Push(start, arm.tip()[:2]), 0.0, self._clock()
        if stroke.order.stay and retreats and self._is_in_view():
            retreats, since_s = [], self._clock() - rested_s
        for track, plan in retreats:
            motion.run(track, plan)
            check_arrival(arm.tip(), track.end, self._limits)
            is_away = np.linalg.norm(track.positions - track.start, axis=1) > _LET_GO_M
            taken_s = min(track.duration_s, self._clock() - rested_s)  # A simulator may outrun the clock.
            since_s = 0.0 if scene.camera else float(is_away.mean() * taken_s)
        self._last = motion, standoff
        return Execution(made, self._clock(), motion.travel_m, since_s)

    def _make_up(self, motion: "_Motion", push: Push, command: Position, within_m: float) -> None:
        """Send the tip on by what it lacks of the push's end, and by more while the object does not yield.

        The tip advances by no more than the command does, so it passes the end by under `_LEAST_STEP_M`.
        """
        direction, tip, least_m = push_direction(push), self._arm.tip(), 0.0
        while (short_m := np.subtract(push.end, tip[:2]) @ direction[:2]) > within_m:
            step = max(short_m, least_m) * direction
            motion.run(*motion.plan([motion.line(tip, tuple(tip + step))])[0])
            before, tip, command = tip, self._arm.tip(), tuple(command + step)
            check_yield(tip, command, push, motion.table, self._limits)
            least_m = _LEAST_STEP_M if np.subtract(tip, before) @ direction < short_m / 3 else 0.0


@dataclass
class _Motion:
    """The tracks of one push. None is planned without being checked."""

    scene: Scene
    table: TableState
    arm: Arm[Any]
    monitor: Monitor
    clock: Callable[[], float]
    travel_m: float = 0.0

    def line(self, start: Position, end: Position) -> Track:
        return Track.line(start, end, self.scene.pusher.speed, self.scene.pusher.acceleration, Stage.PUSH)

    def let_go_of_others(self) -> Position:
        """Back away from an obstacle that the tip rests against, and give where the tip then is.

        A stop in mid-push leaves it so against one of several objects, which is an obstacle to the next push.
        """
        tip, table, pusher = self.arm.tip(), self.table, self.scene.pusher
        for other in table.obstacles:
            blocks = Blocks([block := Block.of(other)], pusher)
            if is_level(self.scene, tip) and -MOST_OVERLAP_M < blocks.gaps(np.array([tip]))[0] < TOUCHING_M:
                way = np.linspace(tip, tip + _BACK_AWAY_M * block.outward(np.array(tip)), 21)
                gains = np.append(np.diff(blocks.gaps(way)) > 0, False)
                if not gains[0]:
                    break
                end = way[gains.argmin()]  # In a slot, the other side soon comes nearer.
                track = Track.line(tip, end, pusher.speed, pusher.acceleration, Stage.RELEASE)
                rest = (table.placed_object, *(each for each in table.obstacles if each is not other))
                touching = TableState(Prism.of(other.footprint, other.height), Pose2D(*other.pose), rest)
                with suppress(Unplannable):
                    self.run(*replace(self, table=touching).plan([track])[0])
                return self.arm.tip()
        return tip

    def plan(self, tracks: list[Track]) -> list[tuple[Track, Any]]:
        for track in tracks:
            check_track(self.scene, track, self.table)
        return list(zip(tracks, self.arm.plan(tracks, self.table), strict=True)) if tracks else []

    def run(self, track: Track, plan: Any) -> None:
        self.arm.execute(plan, lambda elapsed_s: self.monitor(track.stage_at(elapsed_s), self.clock()))
        self.travel_m += track.length_m

    def run_stroke(self, stroke: Stroke, plan: Any) -> None:
        def watch(elapsed_s: float) -> None:
            self.monitor(stroke.track.stage_at(elapsed_s), self.clock())
            try:
                stroke.watch(elapsed_s)
            except Unplannable as reason:  # That would say that nothing had moved.
                raise Withdrawn(f"the stroke could not go on: {reason}") from None

        self.arm.execute(plan, watch)
        self.travel_m += stroke.track.length_m
