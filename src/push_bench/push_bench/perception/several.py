"""Four objects, two of them identical, arranged through the simulated Kinect; and what a frame costs."""

import math
import time
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from push_bench.arrangements import tasks
from push_bench.arrangements.suite import Outcome, run_task, summary
from push_bench.arrangements.tasks import Poses, Task
from push_bench.report import Options, Report, Section
from push_core import ErrorCode, Estimate, Scene
from push_perception import Tracker
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import FRAME_PERIOD_S, Kinect
from push_sim.mujoco.world import MujocoWorld
from push_sim.world import World
from push_tools.parallel import run_jobs

_MISTAKEN_M = 0.02
_WARM_FRAMES, _TIMED_FRAMES, _TIMED_TASKS = 2, 10, 20


class _ScoredTracker(Tracker):
    """Counts the poses that are far from the named object's, and the frames that report an unlisted thing."""

    def __init__(self, world: Any, kinect: Kinect) -> None:
        super().__init__(world.scene, kinect.intrinsics)
        self._world = world
        self.counts = {"frames": 0, "with an object lost": 0, "mistaken poses": 0, "false alarms": 0}

    def update_all(
        self, depth_m: ArrayLike, stamp_s: float = 0.0, tip: ArrayLike | None = None, settled: bool = True
    ) -> dict[str, Estimate]:
        seen, true = super().update_all(depth_m, stamp_s, tip, settled), self._world.object_poses()
        mistaken = sum(
            prism.footprint.shift_m(seen[name].pose, true[name]) > _MISTAKEN_M
            for name, prism in self.scene.prisms.items()
            if name in seen
        )
        for key, count in zip(
            self.counts, (1, bool(self.problems), mistaken, bool(self.unlisted)), strict=True
        ):
            self.counts[key] += count
        return seen


def with_twins(rng: Generator, scene: Scene) -> tuple[Scene, Poses, Poses]:
    """`a` and `b` are identical. In every third task, on average, they must take each other's poses."""
    first, *rest = tasks.mixed(rng, scene, 3).prisms.values()
    scene, do_trade = tasks.with_objects(scene, [first, first, *rest]), rng.random() < 1 / 3
    while True:
        starts, targets = tasks.scattered(rng, scene), tasks.scattered(rng, scene)
        if tasks.fits(scene, targets := targets | ({"a": starts["b"], "b": starts["a"]} if do_trade else {})):
            return scene, starts, targets


def arrange_by_camera(options: Options) -> Report:
    """The tasks take turns in PyBullet and MuJoCo."""
    drawn = tasks.draw_tasks([options.seed, 23], options.count or 50, with_twins, Scene.example())
    work = partial(run_seen, model=options.model)
    outcomes, counts = zip(
        *run_jobs(work, list(enumerate(drawn)), "arranging", options.scheduler), strict=True
    )
    totals = {key: sum(each[key] for each in counts) for key in counts[0]}
    failures = [
        {"task": number, "code": each.done.error_code.name, "message": each.done.error_msg}
        for number, each in enumerate(outcomes)
        if each.done.error_code is not ErrorCode.NONE
    ]
    return Report(
        [
            Section("Four objects, two of them identical, to 3 mm and 2°", [summary(outcomes)]),
            Section("The tracker in these tasks", [totals]),
            Section(
                "Mean CPU time of a frame",
                [frame_times(drawn[:_TIMED_TASKS], each) for each in (False, True)],
            ),
            *([Section("Tasks that were given up", failures)] if failures else []),
        ]
    )


def run_seen(numbered: tuple[int, Task], model: str | None = None) -> tuple[Outcome, dict[str, int]]:
    trackers = []

    def assemble(world: Any, task: Task) -> SimulatedCell:
        trackers.append(_ScoredTracker(world, kinect := Kinect(task.scene, task.seed)))
        return SimulatedCell(world, kinect, tracker=trackers[0])

    outcome = run_task(numbered[1], MujocoWorld if numbered[0] % 2 else World, assemble, model)
    return outcome, trackers[0].counts


def frame_times(drawn: list[Task], is_pushed: bool) -> dict[str, Any]:
    """Each task's start with all four objects, and with `a` alone, which may slide 1.5 mm in each frame."""
    times_s = np.zeros(2)
    for task in drawn:
        scenes = [task.scene.focus("a", {}), task.scene]
        kinects = [Kinect(scene, task.seed) for scene in scenes]
        trackers = [Tracker(scene, kinects[0].intrinsics) for scene in scenes]
        poses = task.scene.stated_poses
        for frame in range(_WARM_FRAMES + _TIMED_FRAMES):
            poses["a"] = pose = poses["a"]._replace(
                x=poses["a"].x - math.copysign(0.0015, poses["a"].x) * is_pushed
            )
            tip = (pose.x, pose.y, 0.15 + 0.001 * frame)  # A tip at rest would add the check of the ball.
            for which, shown in enumerate([{"object": pose}, poses]):
                depth_m, began_s = kinects[which].render(shown, tip) * 0.001, time.thread_time()
                trackers[which].update_all(depth_m, frame * FRAME_PERIOD_S, tip)
                times_s[which] += (time.thread_time() - began_s) * (frame >= _WARM_FRAMES)
    one_ms, four_ms = 1000 * times_s / (len(drawn) * _TIMED_FRAMES)
    label = "one object moves" if is_pushed else "all rest"
    return {
        "frames": label,
        "one object (ms)": one_ms,
        "four objects (ms)": four_ms,
        "ratio": four_ms / one_ms,
    }
