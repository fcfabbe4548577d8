"""The simulator's free-flying tip as an `Arm`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from push_arm import Segment
from push_arm.arm import Position
from push_core import ErrorCode, Pose2D, PushError, Scene, TableState
from push_core.pose import Array
from push_sim.world import STEP_S


class Simulation(Protocol):
    """The part of `World` that pushing needs, so that another physics engine can stand in."""

    scene: Scene
    time_s: float

    def object_pose(self) -> Pose2D: ...

    def object_tilt_rad(self) -> float: ...

    def tip(self) -> Position: ...

    def step(self, tip: Position | None = None) -> None: ...


def ramped_track(start: Position, segment: Segment) -> Array:
    """The tip's (N, 3) positions after each step of a move that speeds up, cruises and slows down."""
    distance, acceleration = math.dist(start, segment.end), segment.acceleration_m_s2
    if distance < 1e-9:
        return np.zeros((0, 3))
    speed = min(segment.speed_m_s, math.sqrt(distance * acceleration))
    ramp_s = speed / acceleration
    total_s = distance / speed + ramp_s
    times = np.minimum(np.arange(1, math.ceil(total_s / STEP_S) + 1) * STEP_S, total_s)
    rising, falling = np.minimum(times, ramp_s), np.maximum(times - total_s + ramp_s, 0)
    covered = acceleration * (rising**2 - falling**2) / 2 + speed * (times - rising)
    return start + np.outer(covered / distance, np.subtract(segment.end, start))


@dataclass(frozen=True)
class TipPlan:
    track: Array
    stops_before: int


class FreeTip:
    """A ball with no arm behind it. Executing a plan is what advances the simulation."""

    def __init__(self, world: Simulation) -> None:
        self._world = world
        self._stops = 0

    def plan(self, segments: Sequence[Segment], table: TableState) -> list[TipPlan]:
        stops = self._stops
        starts = [self.tip(), *(segment.end for segment in segments[:-1])]
        return [
            TipPlan(ramped_track(start, segment), stops)
            for start, segment in zip(starts, segments, strict=True)
        ]

    def execute(self, plan: TipPlan) -> None:
        for x, y, z in plan.track.tolist():
            if self._stops != plan.stops_before:
                raise PushError(ErrorCode.CANCELED, "the tip was stopped")
            self._world.step((x, y, z))

    def stop(self) -> None:
        self._stops += 1

    def tip(self) -> Position:
        return self._world.tip()
