"""Seeded tasks with several objects."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from push_arm.region import WorkingRegion
from push_bench.cases import SHAPES
from push_controller import PoseGoal
from push_core import Pose2D, Scene
from push_core.pose import compose
from push_core.scene.things import Prism
from push_sim.physics import Physics

_APART_M = 0.03
_EDGE_ROOM_M = 0.02
_ROW_GAP_M = 0.015
BOX = Prism(box=(0.10, 0.07), height=0.05)
MIXED = [
    BOX,
    Scene.example().object,
    *(SHAPES[name] for name in ("T", "L", "cross", "triangle", "disc", "small box")),
]

Poses = dict[str, Pose2D]


@dataclass(frozen=True)
class Task:
    """The scene's `objects` have their starts as their poses."""

    scene: Scene
    physics: Physics
    goals: dict[str, PoseGoal]
    seed: int


Draw = Callable[[Generator, Scene], tuple[Scene, Poses, Poses]]
"""Gives a scene with objects, their starts and their targets."""


def draw_tasks(key: list[int], count: int, draw: Draw, empty: Scene | None = None) -> list[Task]:
    """By default on the paper's table, with no camera."""
    tasks = []
    for number in range(count):
        rng = np.random.default_rng([*key, number])
        scene, starts, targets = draw(rng, empty or Scene.example().replace(camera=None))
        objects = {name: {**dict(prism), "pose": starts[name]} for name, prism in scene.prisms.items()}
        goals = {name: PoseGoal(target) for name, target in targets.items()}
        tasks.append(
            Task(scene.replace(objects=objects), Physics.of_paper(rng), goals, int(rng.integers(2**31)))
        )
    return tasks


def with_objects(scene: Scene, prisms: Iterable[Prism]) -> Scene:
    return scene.replace(objects={chr(ord("a") + i): dict(prism) for i, prism in enumerate(prisms)})


def mixed(rng: Generator, scene: Scene, count: int) -> Scene:
    return with_objects(scene, (MIXED[i] for i in rng.choice(len(MIXED), count, replace=False)))


def fits(scene: Scene, poses: Mapping[str, Pose2D], apart_m: float = _APART_M) -> bool:
    shapes = [scene.prisms[name].footprint.placed(pose) for name, pose in poses.items()]
    return all(one.distance(other) > apart_m for i, one in enumerate(shapes) for other in shapes[:i]) and all(
        min(WorkingRegion(scene.focus(name, {})).margins(np.array(pose)).values()) > _EDGE_ROOM_M
        for name, pose in poses.items()
    )


def scattered(rng: Generator, scene: Scene) -> Poses:
    """Anywhere in the working region, turned any way, and 3 cm apart."""
    half, poses = np.array([*scene.table.size, math.tau]) / 2, Poses()
    while missing := [name for name in scene.prisms if name not in poses]:
        tries = ({**poses, missing[0]: Pose2D.of(rng.uniform(-half, half))} for _ in range(200))
        poses = next((each for each in tries if fits(scene, each)), {})
    return poses


def at_random(count: int, rng: Generator, scene: Scene) -> tuple[Scene, Poses, Poses]:
    scene = mixed(rng, scene, count)
    return scene, scattered(rng, scene), scattered(rng, scene)


def cycle(rng: Generator, scene: Scene) -> tuple[Scene, Poses, Poses]:
    """Each of three objects must take the pose of the next."""
    scene = mixed(rng, scene, 3)
    while True:
        starts = scattered(rng, scene)
        if fits(scene, targets := dict(zip("bca", starts.values(), strict=True))):
            return scene, starts, targets


def row(rng: Generator, scene: Scene) -> tuple[Scene, Poses, Poses]:
    """Four boxes into a row at any angle, with their long sides 15 mm apart."""
    scene, pitch_m = with_objects(scene, [BOX] * 4), BOX.footprint.sides_m[1] + _ROW_GAP_M
    while True:
        middle = rng.uniform([-0.2, -0.1, -math.pi], [0.2, 0.1, math.pi])
        targets = {
            name: Pose2D.of(compose(middle, [0, (i - 1.5) * pitch_m, 0])) for i, name in enumerate("abcd")
        }
        if fits(scene, targets, 0.0):
            return scene, scattered(rng, scene), targets


def occupied(rng: Generator, scene: Scene) -> tuple[Scene, Poses, Poses]:
    """Of three objects only the first has a goal, and the second lies on it."""
    scene = mixed(rng, scene, 3)
    while True:
        starts = scattered(rng, scene)
        target = starts["b"]._replace(yaw=rng.uniform(-math.pi, math.pi))
        if fits(scene, {"a": target, "c": starts["c"]}):
            return scene, starts, {"a": target}
