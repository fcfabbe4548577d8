"""What is compared, on which cases, and the row that each episode gives."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from push_bench.cases import Case
from push_bench.episodes import by_camera, by_truth, run_in
from push_controller import PoseGoal
from push_controller.planning.limits import Limits
from push_core import InputError, Pose2D, Scene
from push_core.pose import rotate, wrap
from push_recording.analysis.statistics import mean
from push_recording.analysis.tables import Row
from push_sim.physics import Physics
from push_sim.world import World

_DISTANCE_M = (0.05, 0.20)
_ROOM_M = 0.01
_DRAWS = 2000


@dataclass(frozen=True)
class Contender:
    """With no `model`, the preset uses its own."""

    name: str
    preset: str
    model: str | None


def contenders_of(presets: Sequence[str], models: Sequence[str]) -> list[Contender]:
    """Every preset with every model. A single one is set against the default."""
    chosen: Sequence[str | None] = models or (None,)
    pairs = list(dict.fromkeys(itertools.product(presets or ["default"], chosen)))
    found = [
        Contender(f"{preset} with {model}" if presets and model else model or preset, preset, model)
        for preset, model in pairs
    ]
    if len(found) > 1:
        return found
    if set(pairs[0]) <= {"default", None}:
        raise InputError("there is nothing to compare with the default; give a --model or a --preset")
    return [Contender("default", "default", None), *found]


def scene_cases(scene: Scene, seed: int, count: int) -> list[Case]:
    """Goals of 5 to 20 cm and any turn, anywhere in the working region, with the paper's physics."""
    limits, cases = Limits(scene), []
    for number in range(count):
        rng = np.random.default_rng([seed, 6, number])
        starts = rng.uniform(-0.5, 0.5, (_DRAWS, 3)) * [*scene.table.size, math.tau]
        shifts = rotate([rng.uniform(*_DISTANCE_M), 0.0], rng.uniform(0, math.tau, _DRAWS))
        pairs = np.stack([starts, starts + np.insert(shifts, 2, rng.uniform(-math.pi, math.pi), axis=1)])
        pairs[..., 2] = wrap(pairs[..., 2])
        fits = np.min(list(limits.room(pairs, 2 * _ROOM_M).values()), axis=(0, 1)) > _ROOM_M
        if not fits.any():
            raise InputError("the scene has no room for goals of 5 to 20 cm; use a larger or a clearer table")
        start, target = map(Pose2D.of, pairs[:, fits.argmax()])
        cases.append(
            Case(scene, Physics.of_paper(rng), start, PoseGoal(target), int(rng.integers(2**31)), "scene")
        )
    return cases


def episode_row(use_camera: bool, job: tuple[int, Case, Contender]) -> Row:
    """`success` and the errors are by the simulator's truth, and `seconds` by its clock."""
    number, case, contender = job
    with World(case.scene, case.physics, case.start) as world:
        cell = (by_camera if use_camera else by_truth)(world, case)
        outcome = run_in(world, cell, case, contender.preset, contender.model)
    return {
        "episode": number,
        "contender": contender.name,
        "category": case.label,
        "success": outcome.succeeded,
        "false_success": outcome.falsely_succeeded,
        "seconds": outcome.seconds,
        "pushes": outcome.pushes,
        "planning_s": mean(outcome.planning_s),
        "position_error": outcome.errors[-1][0],
        "yaw_error": outcome.errors[-1][1],
        "error_code": outcome.code.name,
        "error_msg": outcome.message,
        **{f"start_{axis}": value for axis, value in case.start._asdict().items()},
        "target": case.goal.target._asdict(),
    }
