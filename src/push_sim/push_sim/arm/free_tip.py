"""The simulator's free-flying tip as an `Arm`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from push_arm import Track
from push_arm.arm import Position, Watch
from push_core import ErrorCode, Pose2D, PushError, Scene, TableState
from push_sim.world import STEP_S

_STEPS_PER_WATCH = 5


class Simulation(Protocol):
    """The part of `World` that pushing needs, so that another physics engine can stand in."""

    scene: Scene
    time_s: float

    def object_pose(self, name: str | None = None) -> Pose2D: ...

    def object_poses(self) -> dict[str, Pose2D]: ...

    def object_tilt_rad(self) -> float: ...

    def tip(self) -> Position: ...

    def step(self, tip: Position | None = None) -> None: ...


@dataclass(frozen=True)
class TipPlan:
    track: Track
    stops_before: int


class FreeTip:
    """A ball with no arm behind it. Executing a plan is what advances the simulation."""

    watch_s = _STEPS_PER_WATCH * STEP_S

    def __init__(self, world: Simulation) -> None:
        self._world = world
        self._stops = 0

    def plan(self, tracks: Sequence[Track], table: TableState | None = None) -> list[TipPlan]:
        return [TipPlan(track, self._stops) for track in tracks]

    def execute(self, plan: TipPlan, watch: Watch) -> None:
        self._track, step = plan.track, 0
        while step * STEP_S < self._track.duration_s - 1e-9:
            watch(step * STEP_S)
            times_s = (step + np.arange(1, _STEPS_PER_WATCH + 1)) * STEP_S
            for x, y, z in self._track.at(
                times_s[times_s < self._track.duration_s + 0.999 * STEP_S]
            ).tolist():
                if self._stops != plan.stops_before:
                    raise PushError(ErrorCode.CANCELED, "the tip was stopped")
                self._world.step((x, y, z))
            step += _STEPS_PER_WATCH

    def follow(self, track: Track) -> None:
        self._track = self.plan([track])[0].track

    def stop(self) -> None:
        self._stops += 1

    def tip(self) -> Position:
        return self._world.tip()
