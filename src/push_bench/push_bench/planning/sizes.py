"""Objects of every size that the default model serves."""

import math

import numpy as np

from push_bench.cases import Case
from push_bench.episodes import run_cases, summary
from push_bench.report import Options, Report, Section
from push_controller import PoseGoal
from push_core import ErrorCode, Footprint, Pose2D, Scene
from push_core.pose import rotate
from push_core.scene.things import Prism
from push_sim.data.recipes import random_footprint
from push_sim.physics import Physics

LENGTHS_M = (0.02, 0.045, 0.10, 0.28, 0.50)
_LEAST_WIDTH_M = 0.005
_BALL_RADIUS_M = 0.0125


def sized_case(seed: int, number: int) -> Case:
    """An outline from each band of `LENGTHS_M` in turn, to be moved by 5 to 20 cm and turned any way.

    The tip is the example's ball where that suits the object, and a cylinder of 1 cm across elsewhere.
    """
    rng, band = np.random.default_rng([seed, 17, number]), number % (len(LENGTHS_M) - 1)
    least_m, most_m = LENGTHS_M[band : band + 2]
    length_m, drawn = rng.uniform(least_m, most_m), random_footprint(rng)
    while (zoom := length_m / drawn.sides_m[0]) * drawn.sides_m[1] < _LEAST_WIDTH_M:
        drawn = random_footprint(rng)
    footprint = Footprint.disc(length_m / 2)
    if not drawn.is_disc:
        footprint = Footprint.polygon(zoom * (drawn.vertices - drawn.centroid))
    prism = Prism.of(footprint, min(rng.uniform(0.3, 1.0) * footprint.sides_m[1], 0.08))
    table = {"size": [max(side_m, 2 * footprint.outer_radius_m + 0.35) for side_m in (0.9, 0.6)]}
    scene = Scene.example().replace(table=table, object=prism, camera=None)
    if min(scene.tipping_arm_m, prism.height) < _BALL_RADIUS_M:
        scene = scene.replace(pusher={"radius": 0.005, "shape": "cylinder"})
    mass_kg = float(np.clip(rng.uniform(300, 1200) * footprint.shape.area * prism.height, 0.003, 2.0))
    x, y = rng.normal(0, 0.05 * footprint.gyration_radius_m, 2)
    table_friction, tip_friction = rng.uniform(0.2, 0.7, 2).tolist()
    physics = Physics(mass_kg, table_friction, tip_friction, centre_of_mass_m=(x, y))
    half_way = rotate([rng.uniform(0.05, 0.20) / 2, 0.0], rng.uniform(0, math.tau))
    start, target = (Pose2D.of([*sign * half_way, rng.uniform(-math.pi, math.pi)]) for sign in (-1, 1))
    label = f"{100 * least_m:g}-{100 * most_m:g}"
    return Case(scene, physics, start, PoseGoal(target), int(rng.integers(2**31)), label)


def sizes(options: Options) -> Report:
    cases = [sized_case(options.seed, number) for number in range(options.count or 300)]
    outcomes, rows = run_cases(cases, "sizes", options), []
    for label in [*dict.fromkeys(case.label for case in cases), "all"]:
        group = [each for each in outcomes if label in (each.case.label, "all")]
        misses = np.concatenate([each.misses for each in group])
        measures = {
            "refused": sum(each.code is not ErrorCode.NONE and not each.pushes for each in group),
            "over 3 sigma (%)": 100 * np.mean(misses > 3),
        }
        rows.append({"length (cm)": label, **summary(group), **measures})
    return Report([Section("Objects of 2 to 50 cm, turned any way", rows)])
