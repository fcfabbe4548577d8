"""Seeded paths and scenes with obstacles."""

import itertools
import math
from functools import partial

import numpy as np
import shapely
from numpy.random import Generator
from scipy import ndimage

from push_bench.cases import Case, Task, draw_cases
from push_controller import PathGoal, PoseGoal
from push_controller.planning.limits import Limits
from push_core import Obstacle, Pose2D, Scene
from push_core.pose import Array, rotate
from push_core.push import APPROACH_GAP_M

SIZES_M = (0.1, 0.2, 0.3)
_SPACING_M = 0.02
_LARGE_TABLE = {"size": (0.9, 0.9)}
_WALL_M = 0.03
_END_ROOM_M = 0.015


def circle(radius_m: float) -> Array:
    return rotate([radius_m, 0.0], np.linspace(0, math.tau, round(math.tau * radius_m / _SPACING_M) + 1))


def l_shape(side_m: float) -> Array:
    along = np.linspace(0, 2 * side_m, round(2 * side_m / _SPACING_M) + 1)
    return np.column_stack([np.minimum(along, side_m), np.maximum(along - side_m, 0)]) - side_m / 2


_PATHS = {"circle": circle, "L": l_shape}


def path_cases(seed: int, repeats: int) -> list[Case]:
    """The paper's circles and L shapes, each with `repeats` boxes that start on the path at any yaw."""

    def draw(label: str, waypoints: Array, _: int, rng: Generator, scene: Scene) -> Task:
        scene = scene.replace(table=_LARGE_TABLE) if np.abs(waypoints).max() > 0.21 else scene
        return scene, Pose2D.of([*waypoints[0], rng.uniform(-math.pi, math.pi)]), PathGoal(waypoints), label

    cases = []
    for index, (name, size_m) in enumerate(itertools.product(_PATHS, SIZES_M)):
        label, waypoints = f"{name} {size_m * 100:.0f} cm", _PATHS[name](size_m)
        cases += draw_cases([seed, 6, index], repeats, partial(draw, label, waypoints))
    return cases


def cluttered_cases(seed: int, count: int) -> list[Case]:
    """One to five of the paper's square obstacles, of which at least one stands in the straight way."""

    def draw(number: int, rng: Generator, empty: Scene) -> Task:
        half = np.array([*np.array(empty.table.size) / 2 - 0.05, math.pi])
        while True:
            obstacles = [
                Obstacle(box=(side, side), height=0.07, pose=Pose2D.of(rng.uniform(-half, half)))
                for side in rng.choice((0.03, 0.05), number % 5 + 1)
            ]
            start, target = ends = rng.uniform([-0.33, -0.18, -math.pi], [0.33, 0.18, math.pi], (2, 3))
            scene, way = empty.replace(obstacles=obstacles), shapely.LineString(ends[:, :2])
            blocked = any(way.distance(shapely.Point(each.pose[:2])) < 0.06 for each in obstacles)
            if blocked and way.length > 0.2 and _is_solvable(scene, ends):
                return scene, Pose2D.of(start), PoseGoal(Pose2D.of(target)), str(len(obstacles))

    return draw_cases([seed, 7], count, draw)


def _is_solvable(scene: Scene, ends: Array) -> bool:
    """A test that owes nothing to the planner: the object can slide from end to end without turning.

    It needs room to spare on the way, and at each end room to spin on the spot or for the tip all round.
    """
    limits, footprint = Limits(scene), scene.object.footprint
    ring = footprint.shape.buffer(scene.pusher.radius + APPROACH_GAP_M).exterior.segmentize(0.01).coords
    for pose in ends:
        if (limits.tip_room(np.tile(pose[:2] + rotate(ring, pose[2]), 2)) < 0).mean() > 0.25:
            return False
    grid = np.stack(np.meshgrid(np.arange(-45, 46), np.arange(-30, 31), indexing="ij"), axis=-1) / 100
    cells = np.rint(ends[:, :2] * 100).astype(int) + np.array([45, 30])
    reachable = []
    for pose, cell in zip(ends, cells, strict=True):
        poses = np.concatenate([grid, np.full((*grid.shape[:2], 1), pose[2])], axis=-1)
        parts, _ = ndimage.label(np.min(list(limits.room(poses).values()), axis=0) > _END_ROOM_M)
        reachable.append((parts == parts[tuple(cell)]) & (parts > 0))
    spinning = scene.replace(object={"disc": footprint.outer_radius_m, "height": scene.object.height})
    roomy = (
        np.min(list(Limits(spinning).room(poses).values()), axis=0) > _END_ROOM_M + 2 * scene.pusher.radius
    )
    return bool((reachable[0] & reachable[1] & roomy).any())


def wall(x: tuple[float, float], y: tuple[float, float]) -> Obstacle:
    return Obstacle(box=(x[1] - x[0], y[1] - y[0]), pose=(sum(x) / 2, sum(y) / 2, 0.0), height=0.07)


def cul_de_sac_cases(seed: int, count: int) -> list[Case]:
    """The object starts in a pocket that opens away from the target."""
    pocket = [
        wall((0.0, _WALL_M), (-0.13, 0.13)),
        wall((-0.2, 0.0), (0.1, 0.13)),
        wall((-0.2, 0.0), (-0.13, -0.1)),
    ]

    def draw(_: int, rng: Generator, scene: Scene) -> Task:
        start = Pose2D.of(rng.uniform([-0.15, -0.01, -0.2], [-0.13, 0.01, 0.2]))
        goal = PoseGoal(Pose2D.of(rng.uniform([0.2, -0.05, -0.5], [0.25, 0.05, 0.5])))
        return scene.replace(table={"size": (0.9, 0.7)}, obstacles=pocket), start, goal, "cul-de-sac"

    return draw_cases([seed, 8], count, draw)


def gap_cases(seed: int, count: int) -> list[Case]:
    """A wall across the table with a gap 4 cm wider than the box's short side.

    The box, 13 by 9 cm, starts and ends broadside on, where it is as wide as the gap.
    """
    half_m, across = (0.09 + 0.04) / 2, (-_WALL_M / 2, _WALL_M / 2)
    walls = [wall(across, (half_m, 0.3)), wall(across, (-0.3, -half_m))]

    def draw(_: int, rng: Generator, scene: Scene) -> Task:
        scene = scene.replace(object={"box": (0.13, 0.09), "height": 0.07}, obstacles=walls)
        start, target = (rng.uniform([x - 0.02, -0.05, 1.47], [x + 0.02, 0.05, 1.67]) for x in (-0.22, 0.22))
        return scene, Pose2D.of(start), PoseGoal(Pose2D.of(target)), "gap"

    return draw_cases([seed, 9], count, draw)
