"""The simulator's free-flying tip as an `Arm`."""

import math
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

    def object_pose(self) -> Pose2D: ...

    def object_tilt_rad(self) -> float: ...

    def tip(self) -> Position: ...

    def step(self, tip: Position | None = None) -> None: ...


@dataclass(frozen=True)
class TipPlan:
    track: Track
    stops_before: int


class FreeTip:
    """A ball with no arm behind it. Executing a plan is what advances the simulation."""

    def __init__(self, world: Simulation) -> None:
        self._world = world
        self._stops = 0

    def plan(self, tracks: Sequence[Track], table: TableState) -> list[TipPlan]:
        return [TipPlan(track, self._stops) for track in tracks]

    def execute(self, plan: TipPlan, watch: Watch) -> None:
        steps = math.ceil(plan.track.duration_s / STEP_S - 1e-6)
        for step, (x, y, z) in enumerate(plan.track.at(np.arange(1, steps + 1) * STEP_S).tolist()):
            if step % _STEPS_PER_WATCH == 0:
                watch(step * STEP_S)
            if self._stops != plan.stops_before:
                raise PushError(ErrorCode.CANCELED, "the tip was stopped")
            self._world.step((x, y, z))

    def stop(self) -> None:
        self._stops += 1

    def tip(self) -> Position:
        return self._world.tip()
