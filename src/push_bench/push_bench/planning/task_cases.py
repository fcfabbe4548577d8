"""Seeded paths and scenes with obstacles."""

import math

import numpy as np
import shapely
from scipy import ndimage

from push_bench.cases import Case
from push_controller import PathGoal, PoseGoal
from push_controller.planning.limits import Limits
from push_core import Obstacle, Pose2D, Scene
from push_core.pose import Array, rotate
from push_core.push import APPROACH_GAP_M
from push_sim.data.recipes import paper_world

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


def path_cases(seed: int, repeats: int) -> list[Case]:
    """The paper's circles and L shapes, each with `repeats` boxes that start on the path at any yaw."""
    paths = {
        f"{name} {size * 100:.0f} cm": make(size)
        for name, make in [("circle", circle), ("L", l_shape)]
        for size in SIZES_M
    }
    cases = []
    for index, (label, waypoints) in enumerate(paths.items()):
        for repeat in range(repeats):
            rng = np.random.default_rng([seed, 6, index, repeat])
            scene, physics = paper_world(rng)
            scene = scene.replace(table=_LARGE_TABLE) if np.abs(waypoints).max() > 0.21 else scene
            start = Pose2D.of([*waypoints[0], rng.uniform(-math.pi, math.pi)])
            cases.append(Case(scene, physics, start, PathGoal(waypoints), int(rng.integers(2**31)), label))
    return cases


def scattered(
    rng: np.random.Generator, scene: Scene, count: int, sides_m: tuple[float, ...] = (0.03, 0.05)
) -> Scene:
    """The scene with the paper's square obstacles anywhere on the table."""
    half = np.array([*np.array(scene.table.size) / 2 - 0.05, math.pi])
    obstacles = [
        Obstacle(box=(side, side), height=0.07, pose=Pose2D.of(rng.uniform(-half, half)))
        for side in rng.choice(sides_m, count)
    ]
    return scene.replace(obstacles=obstacles)


def cluttered_cases(seed: int, count: int) -> list[Case]:
    """One to five obstacles, of which at least one stands in the straight way to the target."""
    cases = []
    for number in range(count):
        rng = np.random.default_rng([seed, 7, number])
        empty, physics = paper_world(rng)
        while True:
            scene = scattered(rng, empty, number % 5 + 1)
            start, target = ends = rng.uniform([-0.33, -0.18, -math.pi], [0.33, 0.18, math.pi], (2, 3))
            way = shapely.LineString(ends[:, :2])
            blocked = any(
                way.distance(shapely.Point(obstacle.pose[:2])) < 0.06 for obstacle in scene.obstacles
            )
            if blocked and way.length > 0.2 and _is_solvable(scene, ends):
                break
        goal = PoseGoal(Pose2D.of(target))
        cases.append(
            Case(scene, physics, Pose2D.of(start), goal, int(rng.integers(2**31)), str(number % 5 + 1))
        )
    return cases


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
    cases = []
    for number in range(count):
        rng = np.random.default_rng([seed, 8, number])
        scene, physics = paper_world(rng)
        scene = scene.replace(table={"size": (0.9, 0.7)}, obstacles=pocket)
        start = Pose2D.of(rng.uniform([-0.15, -0.01, -0.2], [-0.13, 0.01, 0.2]))
        goal = PoseGoal(Pose2D.of(rng.uniform([0.2, -0.05, -0.5], [0.25, 0.05, 0.5])))
        cases.append(Case(scene, physics, start, goal, int(rng.integers(2**31)), "cul-de-sac"))
    return cases


def gap_cases(seed: int, count: int) -> list[Case]:
    """A wall across the table with a gap 4 cm wider than the box's short side.

    The box, 13 by 9 cm, starts and ends broadside on, where it is as wide as the gap.
    """
    cases = []
    for number in range(count):
        rng = np.random.default_rng([seed, 9, number])
        scene, physics = paper_world(rng)
        half_m, across = (0.09 + 0.04) / 2, (-_WALL_M / 2, _WALL_M / 2)
        walls = [wall(across, (half_m, 0.3)), wall(across, (-0.3, -half_m))]
        scene = scene.replace(object={"box": (0.13, 0.09), "height": 0.07}, obstacles=walls)
        start, target = (rng.uniform([x - 0.02, -0.05, 1.47], [x + 0.02, 0.05, 1.67]) for x in (-0.22, 0.22))
        goal = PoseGoal(Pose2D.of(target))
        cases.append(Case(scene, physics, Pose2D.of(start), goal, int(rng.integers(2**31)), "gap"))
    return cases
