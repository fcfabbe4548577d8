"""One push as a motion: the way to it, the push and, if one is needed, the retreat."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from push_arm.arm import Arm, TipLimits, Unplannable
from push_arm.motion.checks import check_arrival, check_push, check_track, check_yield, push_direction
from push_arm.motion.standoff import Standoff
from push_arm.motion.track import Position, Stage, Track
from push_arm.motion.ways import Ways
from push_core import ErrorCode, Push, PushError, Scene, TableState

_ARRIVED_M = 0.0005
_AT_TIP_M = 0.001
_LET_GO_M = 0.0015
_LEAST_STEP_M = 0.0015
"""A heavy object does not move until the lag has built up, which smaller steps would take too long to do."""


@dataclass(frozen=True)
class Execution:
    """What the tip did: the measured push, when it came to rest, and its whole travel, lifts included.

    `tip` is where it rests, if that is known. By then it had been clear of the object for `clear_for_s`.
    """

    push: Push
    ended_s: float
    travel_m: float = 0.0
    tip: Position | None = None
    clear_for_s: float = 0.0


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
        self, push: Push, table: TableState, monitor: Monitor = unmonitored, stay: bool = False
    ) -> Execution:
        """Make one push. Raises `Unplannable` before any motion, or another error once the tip is at rest.

        With `stay` the tip is left against the object, unless the arm would hide it there. A push that
        starts at the tip needs no way, so one of no length just lets go.
        """


class ArmExecutor:
    """Makes pushes with an `Arm`, checking each track beforehand and the tip after it.

    An arm that yields stops short of the push's end. It is then sent further by what is missing, until
    the measured tip is there, and retreats from where that is.
    """

    def __init__(
        self, scene: Scene, arm: Arm[Any], clock: Callable[[], float], limits: TipLimits | None = None
    ) -> None:
        self._scene = scene
        self._arm = arm
        self._clock = clock
        self._limits = limits or TipLimits()

    def execute(
        self, push: Push, table: TableState, monitor: Monitor = unmonitored, stay: bool = False
    ) -> Execution:
        scene, arm = self._scene.model_copy(update={"object": table.object}), self._arm
        monitor(Stage.PLAN, self._clock())
        tip = arm.tip()
        is_at_tip = math.dist(tip[:2], push.start) <= _AT_TIP_M
        is_at_tip &= abs(tip[2] - scene.tip_height_m) <= self._limits.max_tip_error_m
        check_push(scene, push, table.pose, is_at_tip)
        motion, standoff = (
            _Motion(scene, table, arm, monitor, self._clock),
            Standoff(scene, table, push, stay),
        )

        ways = (
            [motion.line(tip, (*push.end, scene.tip_height_m))]
            if is_at_tip
            else Ways(scene, table, tip, push).tracks()
        )
        refusal = Unplannable("the tip has no way to the push's start")
        for stroke in ways:
            try:
                plans = motion.plan([stroke, *standoff.tracks(stroke.end)])
                break
            except Unplannable as reason:
                refusal = reason
        else:
            raise refusal

        motion.run(*plans[0])
        command, retreats = stroke.end, plans[1:]
        check_yield(arm.tip(), command, push, table, self._limits)
        if math.dist(arm.tip(), command) > _ARRIVED_M:
            with suppress(Unplannable):  # The push then ends short, and is reported as it was made.
                while (step := _further(push, arm.tip())).any():
                    motion.run(*motion.plan([motion.line(arm.tip(), arm.tip() + step)])[0])
                    check_yield(arm.tip(), command := tuple(command + step), push, table, self._limits)
            try:
                retreats = motion.plan(standoff.tracks(arm.tip()))
            except Unplannable as reason:
                raise PushError(ErrorCode.ARM_FAULT, f"the tip cannot retreat: {reason}") from None
        made, since_s = replace(push, end=arm.tip()[:2]), 0.0
        for track, plan in retreats:
            motion.run(track, plan)
            check_arrival(arm.tip(), track.end, self._limits)
            is_away = np.linalg.norm(track.positions - track.start, axis=1) > _LET_GO_M
            since_s = 0.0 if standoff.steps_aside else float(is_away.sum() * track.step_s)
        return Execution(made, self._clock(), motion.travel_m, arm.tip(), since_s)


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

    def plan(self, tracks: list[Track]) -> list[tuple[Track, Any]]:
        for track in tracks:
            check_track(self.scene, track, self.table)
        return list(zip(tracks, self.arm.plan(tracks, self.table), strict=True)) if tracks else []

    def run(self, track: Track, plan: Any) -> None:
        self.arm.execute(
            plan, lambda elapsed_s: self.monitor(Stage(str(track.stages_at(elapsed_s))), self.clock())
        )
        self.travel_m += track.length_m


def _further(push: Push, tip: Position) -> Any:
    """The (3,) step that the tip still lacks of the push's end; zero once it is there.

    The tip advances by no more than the command does, so it passes the end by at most `_LEAST_STEP_M`.
    """
    direction = push_direction(push)
    short_m = np.subtract(push.end, tip[:2]) @ direction[:2]
    return max(short_m, _LEAST_STEP_M) * direction * (short_m > _ARRIVED_M)
