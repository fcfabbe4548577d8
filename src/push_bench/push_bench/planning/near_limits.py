"""Objects that are hard to predict, pushed to goals close to a wall or to the table's edge."""

import math
from functools import partial
from typing import Any

import numpy as np
import shapely

from push_arm.region import WorkingRegion
from push_bench.cases import SHAPES, Case
from push_bench.episodes import Outcome, by_truth, run_in, summary
from push_bench.planning.task_cases import wall
from push_bench.report import Options, Report, Section
from push_controller import PoseGoal
from push_core import Footprint, Pose2D, Scene
from push_core.pose import rotate
from push_core.scene.things import Prism
from push_sim.mujoco.world import MujocoWorld
from push_sim.physics import Physics
from push_sim.world import World
from push_tools.parallel import run_jobs

FAMILIES = ("concave", "Push-T", "lopsided", "tall")
_PUSH_T_CM = [(-10, 0), (-2.5, 0), (-2.5, -15), (2.5, -15), (2.5, 0), (10, 0), (10, 5), (-10, 5)]
_U_CM = [(0, 0), (14, 0), (14, 10), (10.5, 10), (10.5, 4), (3.5, 4), (3.5, 10), (0, 10)]
_WALL_Y_M = 0.22


def _object(family: str, rng: np.random.Generator) -> tuple[Prism, float]:
    """An object of a family, and the most that its mass lies off centre, as a share of the way to its rim."""
    if family == "concave":
        outlines = [*(SHAPES[name].footprint.vertices for name in ("T", "L", "cross")), np.divide(_U_CM, 100)]
        return Prism.of(Footprint.polygon(outlines[rng.integers(4)] * rng.uniform(0.8, 1.2)), 0.03), 0.3
    if family == "Push-T":
        return Prism.of(Footprint.polygon(np.divide(_PUSH_T_CM, 100)), 0.04), 0.1
    if family == "lopsided":
        return Prism(
            box=rng.uniform((0.08, 0.05), (0.22, 0.08)).tolist(), height=rng.uniform(0.03, 0.05)
        ), 0.8
    return Prism(box=rng.uniform((0.07, 0.05), (0.12, 0.07)).tolist(), height=rng.uniform(0.1, 0.2)), 0.3


def limit_case(seed: int, family: str, number: int) -> Case:
    """The goal lies 12 to 20 mm from a wall or, for every other number, from the table's edge."""
    rng = np.random.default_rng([seed, 14, FAMILIES.index(family), number])
    prism, lopsidedness = _object(family, rng)
    footprint, scene = prism.footprint, Scene.example().replace(object=prism, camera=None)
    rim = footprint.shape.convex_hull.exterior.interpolate(rng.uniform(), normalized=True)
    x, y = lopsidedness * rng.uniform(0.5, 1.0) * (shapely.get_coordinates(rim)[0] - footprint.centroid)
    mass_kg, table_friction, tip_friction = rng.uniform([0.1, 0.2, 0.2], [1.0, 0.7, 0.7]).tolist()
    physics = Physics(mass_kg, table_friction, tip_friction, centre_of_mass_m=(x, y))
    limit_m = scene.table.size[1] / 2
    if number % 2:
        limit_m, scene = (
            _WALL_Y_M,
            scene.replace(obstacles=[wall((-0.4, 0.4), (_WALL_Y_M, _WALL_Y_M + 0.03))]),
        )

    def pose(gap_m: float) -> Pose2D:
        yaw = rng.uniform(-math.pi, math.pi)
        return Pose2D(
            rng.uniform(-0.15, 0.15), limit_m - gap_m - rotate(footprint.hull, yaw)[:, 1].max(), yaw
        )

    start, target = pose(rng.uniform(0.06, 0.2)), pose(rng.uniform(0.012, 0.02))
    return Case(scene, physics, start, PoseGoal(target), int(rng.integers(2**31)), family)


def watched(engine: Any, model: str | None, case: Case) -> tuple[Outcome, float, float]:
    """Run a case. Also give the object's least distance from the table's edge, and its greatest tilt."""
    poses, tilts = [case.start], [0.0]
    with engine(case.scene, case.physics, case.start) as world:

        def watch() -> None:
            if world.tip()[2] < case.scene.tip_height_m + 1e-6:
                poses.append(world.object_pose())
                tilts.append(world.object_tilt_rad())

        world.on_step.append(watch)
        outcome = run_in(world, by_truth(world, case), case, model=model)
    return outcome, float(WorkingRegion(case.scene).margins(np.array(poses))["table"].min()), max(tilts)


def near_limits(options: Options) -> Report:
    rows, count = [], options.count or 250
    for name, engine, first in (("PyBullet", World, 0), ("MuJoCo", MujocoWorld, count)):
        for family in FAMILIES:
            cases = [limit_case(options.seed, family, first + number) for number in range(count)]
            runs = run_jobs(partial(watched, engine, options.model), cases, family, options.scheduler)
            outcomes, margins_m, tilts_rad = zip(*runs, strict=True)
            misses = np.concatenate([outcome.misses for outcome in outcomes])
            measures = {
                "least to a wall (mm)": 1000 * min(outcome.least_gap_m for outcome in outcomes),
                "least to the edge (mm)": 1000 * min(margins_m),
                "most tilt (°)": math.degrees(max(tilts_rad)),
                "over 3 sigma (%)": 100 * np.mean(misses > 3),
            }
            rows.append({"physics": name, "objects": family, **summary(outcomes), **measures})
    return Report([Section("Goals 12-20 mm from a wall or the table's edge", rows)])
