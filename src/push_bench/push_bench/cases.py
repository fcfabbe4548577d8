"""The seeded tasks that benchmarks are made of."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from push_arm.region import WorkingRegion
from push_controller import PathGoal, PoseGoal
from push_core import Footprint, Pose2D, Scene
from push_core.pose import rotate, wrap
from push_core.scene.things import Prism
from push_sim.data.recipes import paper_world
from push_sim.physics import Physics

EPISODES = 300
NEAR_M = ((0.05, 0.15), (0.15, 0.20))
FAR_M = ((0.10, 0.20), (0.20, 0.30))
TURNS_DEG = ((0, 30), (30, 60), (60, 90))
_REPEATS = 5
_EDGE_ROOM_M = 0.01

Range = tuple[float, float]


@dataclass(frozen=True)
class Case:
    """One episode. `label` is its category or shape."""

    scene: Scene
    physics: Physics
    start: Pose2D
    goal: PoseGoal | PathGoal
    seed: int
    label: str

    def with_pusher(self, **keys: Any) -> "Case":
        return replace(self, scene=self.scene.replace(pusher={**dict(self.scene.pusher), **keys}))


Task = tuple[Scene, Pose2D, PoseGoal | PathGoal, str]
"""A case's scene, start, goal and label."""


def draw_cases(key: list[int], count: int, draw: Callable[[int, Generator, Scene], Task]) -> list[Case]:
    """Cases with a box from Table 1 and a task from `draw`, each seeded by `key` and its number."""
    cases = []
    for number in range(count):
        rng = np.random.default_rng([*key, number])
        scene, physics = paper_world(rng)
        scene, start, goal, label = draw(number, rng, scene)
        cases.append(Case(scene, physics, start, goal, int(rng.integers(2**31)), label))
    return cases


def paper_cases(seed: int, count: int | None = None, distances_m: Sequence[Range] = NEAR_M) -> list[Case]:
    """Section 4.1: six categories of distance and turn, each task repeated with five boxes from Table 1."""
    categories = [(distance, turn) for distance in distances_m for turn in TURNS_DEG]

    def draw(number: int, _: Generator, scene: Scene) -> Task:
        round_number, category = divmod(number, len(categories))
        rng = np.random.default_rng([seed, 2, category, round_number // _REPEATS])
        return scene, *_start_and_goal(rng, Scene.example(), *categories[category]), str(category + 1)

    return draw_cases([seed, 1], count or EPISODES, draw)


def far_cases(seed: int, count: int | None = None) -> list[Case]:
    """The paper's boxes, 20 to 30 cm from the goal and turned any way."""

    def draw(_: int, rng: Generator, scene: Scene) -> Task:
        return scene, *_start_and_goal(rng, scene, (0.20, 0.30), (0, 180)), "far"

    return draw_cases([seed, 3], count or EPISODES, draw)


def physics_cases(seed: int, count: int | None = None) -> list[Case]:
    """The paper's tasks with the mass off centre and frictions and masses far outside Table 1."""
    cases = []
    for number, case in enumerate(paper_cases(seed, count)):
        rng = np.random.default_rng([seed, 4, number])
        x, y = rotate([0.02 * math.sqrt(rng.uniform()), 0.0], rng.uniform(0, math.tau))
        table, pusher = rng.uniform(0.15, 1.0, 2)
        cases.append(
            replace(case, physics=Physics(rng.uniform(0.1, 1.5), table, pusher, centre_of_mass_m=(x, y)))
        )
    return cases


def _prism(outline_cm: str, height_m: float) -> Prism:
    return Prism.of(Footprint.polygon(np.array(outline_cm.split(), float).reshape(-1, 2) / 100), height_m)


SHAPES = {
    "T": _prism("-2 -9  2 -9  2 2  7 2  7 6  -7 6  -7 2  -2 2", 0.04),
    "L": _prism("0 0  14 0  14 4  4 4  4 11  0 11", 0.04),
    "cross": _prism("-2 -7  2 -7  2 -2  7 -2  7 2  2 2  2 7  -2 7  -2 2  -7 2  -7 -2  -2 -2", 0.03),
    "bar": Prism(box=(0.20, 0.04), height=0.03),
    "triangle": _prism("0 0  15 0  0 12", 0.02),
    "disc": Prism(disc=0.055, height=0.03),
    "small box": Prism(box=(0.06, 0.05), height=0.03),
    "large box": Prism(box=(0.24, 0.18), height=0.08),
}


def shape_cases(seed: int, count: int | None = None) -> list[Case]:
    """`SHAPES` in turn, over the paper's distances and turned any way."""

    def draw(number: int, rng: Generator, scene: Scene) -> Task:
        name = list(SHAPES)[number % len(SHAPES)]
        scene = scene.replace(object=SHAPES[name])
        return scene, *_start_and_goal(rng, scene, NEAR_M[rng.integers(2)], (0, 180)), name

    return draw_cases([seed, 5], count or 38 * len(SHAPES), draw)


def _start_and_goal(
    rng: Generator, scene: Scene, distance_m: Range, turn_deg: Range
) -> tuple[Pose2D, PoseGoal]:
    """A start and a target in the working region. Distance and turn are drawn first, so stay uniform."""
    distance, turn = rng.uniform(*distance_m), math.radians(rng.uniform(*turn_deg)) * rng.choice([-1, 1])
    region = WorkingRegion(scene)
    while True:
        start = rng.uniform([-0.1, -0.1, -math.pi], [0.1, 0.1, math.pi])
        target = [*start[:2] + rotate([distance, 0.0], rng.uniform(0, math.tau)), wrap(start[2] + turn)]
        if np.min(list(region.margins(np.array([start, target])).values())) > _EDGE_ROOM_M:
            return Pose2D.of(start), PoseGoal(Pose2D.of(target))
