"""Pushing by the noisy poses of a tag that sits 4 cm off the object's centre."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from push_bench.cases import Case, paper_cases
from push_bench.episodes import run_cases, summary
from push_bench.report import Options, Report, Section
from push_core import Estimate
from push_core.waiting import Clock
from push_perception.observer import PoseStream, StreamObserver, Timeouts
from push_perception.outside.marker import object_estimate
from push_perception.outside.source import OutsideSource
from push_sim.arm.free_tip import Simulation
from push_sim.cell import SimulatedCell

_MARKER = {"topic": "tag_pose", "position": [0.04, 0.0, 0.07]}
_PERIOD_S = 1 / 30
_RAD_PER_M = 5.0  # The noise of each angle, for that of each coordinate.


@dataclass(frozen=True)
class Flaws:
    """The source states none of these, and is watched for `idle_s` before the goal.

    On each axis it drifts by a sine of amplitude `swing_m` and a period of 10 to 120 s, and at random
    with the standard deviation `wander_m` and a time constant of 10 to 100 s.
    """

    noise_m: float
    swing_m: float = 0.0
    wander_m: float = 0.0
    idle_s: float = 0.0


ROWS = {
    "0.3 mm of noise": Flaws(0.0003),
    "2 mm of noise": Flaws(0.002),
    "swings by 1 mm": Flaws(0.0001, swing_m=0.001),
    "wanders by 1 mm": Flaws(0.0001, wander_m=0.001),
    "wanders by 1 mm, watched for 60 s": Flaws(0.0001, wander_m=0.001, idle_s=60.0),
}


class TagObserver:
    """What `pose_relay` and `push_server` make of a simulated tag, on the simulation's clock."""

    def __init__(self, world: Simulation, flaws: Flaws, seed: int) -> None:
        assert world.scene.marker
        self._world, self._flaws, self._marker = world, flaws, world.scene.marker
        self._rng = rng = np.random.default_rng(seed)
        self._periods_s, self._phases_rad = rng.uniform(10, 120, 3), rng.uniform(0, math.tau, 3)
        self._memory_s, self._wander, self._stamp_s = rng.uniform(10, 100), rng.normal(size=3), world.time_s
        self._source = OutsideSource(self._marker.error)
        clock = Clock(lambda: world.time_s, self._next_pose)
        self._stream = PoseStream(clock.now_s, clock=clock)
        while world.time_s < flaws.idle_s:
            self._next_pose()

    def observe(self, after_s: float | None, quick: bool = False) -> Estimate:
        observer = StreamObserver(self._stream, lambda _, hurried: self._source.look(hurried), Timeouts())
        return observer.observe(after_s, quick)

    def sight(self) -> Estimate | None:
        if self._world.time_s - self._stamp_s >= _PERIOD_S:
            self._measure()
        return self._stream.newest

    def _next_pose(self) -> None:
        due_s = self._world.time_s + _PERIOD_S
        while self._world.time_s < due_s - 1e-9:
            self._world.step()
        self._measure()

    def _measure(self) -> None:
        world, flaws, rng = self._world, self._flaws, self._rng
        kept, self._stamp_s = math.exp((self._stamp_s - world.time_s) / self._memory_s), world.time_s
        self._wander = rng.normal(kept * self._wander, math.sqrt(1 - kept**2))
        swing = np.sin(math.tau * world.time_s / self._periods_s + self._phases_rad)
        drift = (flaws.swing_m * swing + flaws.wander_m * self._wander) * [1, 1, _RAD_PER_M]
        *position, yaw = world.object_pose() + drift
        tag, turn = np.eye(4), Rotation.from_euler("z", yaw)
        tag[:2, 3] = position
        tag[:3, 3] += rng.normal(turn.apply(self._marker.position), flaws.noise_m)
        tag[:3, :3] = (Rotation.from_rotvec(rng.normal(0, _RAD_PER_M * flaws.noise_m, 3)) * turn).as_matrix()
        estimate = object_estimate(world.scene, tag, np.zeros((6, 6)), np.eye(4), world.time_s)
        self._stream.add(self._source.watch(estimate))


def by_tag(flaws: Flaws, world: Simulation, case: Case) -> SimulatedCell:
    cell = SimulatedCell(world)
    cell.observer = TagObserver(world, flaws, case.seed)  # type: ignore[assignment]
    return cell


def tagged_cases(seed: int, count: int) -> list[Case]:
    cases = paper_cases(seed, count)
    return [replace(case, scene=case.scene.replace(camera=None, marker=_MARKER)) for case in cases]


def closed_loop(options: Options) -> Report:
    cases, rows = tagged_cases(options.seed, options.count or 100), []
    for name, flaws in ROWS.items():
        outcomes = run_cases(cases, name, options, assemble=partial(by_tag, flaws))
        rows.append({"source": name, **summary(outcomes)})
    return Report([Section("The paper's categories, by a tag 4 cm off centre", rows)])
