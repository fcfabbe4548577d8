"""Paths and obstacles, beside the paper's presets, with the camera out of the loop and in it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely

from push_bench.cases import Case
from push_bench.episodes import Outcome, by_camera, run_cases, summary
from push_bench.planning import task_cases
from push_bench.report import Options, Report, Section
from push_controller import PathGoal, PoseGoal, PushPlanner
from push_core import Obstacle, Pose2D, PushError, Scene
from push_core.pose import rotate

_PAPER_PRESETS = ("paper-improved", "paper-basic")
_FEW_SHARE = 0.1
_OVERHEAD_CAMERA = {"position": (0.0, -0.35, 1.25), "orientation": (-0.9907, 0.0, 0.0, 0.1361)}
"""A camera that is high enough to see the whole of the larger tables."""


def _comparisons(
    cases: Sequence[Case], few: Sequence[Case], options: Options
) -> Iterator[tuple[str, list[Outcome]]]:
    """The default preset on all the cases; the slower runs, the paper's and the camera's, on `few`."""
    few = cases if options.thorough else few
    outcomes = run_cases(cases, "default", options)
    yield "default", outcomes
    if len(few) < len(cases):
        yield (
            "default, as few",
            [outcome for outcome in outcomes if outcome.case.seed in {case.seed for case in few}],
        )
    for preset in _PAPER_PRESETS:
        yield preset, run_cases(few, preset, options, preset=preset, model=None)
    overhead = [replace(case, scene=case.scene.replace(camera=_OVERHEAD_CAMERA)) for case in few]
    for preset, model in [("default", options.model), ("paper-improved", None)]:
        name = f"{preset}, camera"
        yield name, run_cases(overhead, name, options, preset=preset, model=model, assemble=by_camera)


def distance_from_path_m(outcome: Outcome) -> float:
    """The mean distance from the path, over every millimetre of the object's true travel."""
    assert isinstance(outcome.case.goal, PathGoal)
    travel = shapely.LineString(outcome.trail[:, :2])
    points = shapely.line_interpolate_point(travel, np.arange(0, travel.length, 0.001))
    return float(shapely.distance(points, shapely.LineString(outcome.case.goal.waypoints[:, :2])).mean())


def _farthest_m(outcome: Outcome) -> float:
    """The Fréchet distance between path and travel, which is large if any part is skipped or out of order."""
    assert isinstance(outcome.case.goal, PathGoal)
    lines = (shapely.LineString(points[:, :2]) for points in (outcome.trail, outcome.case.goal.waypoints))
    return float(shapely.frechet_distance(*(line.simplify(1e-4).segmentize(0.002) for line in lines)))


def paths(options: Options) -> Report:
    repeats, rows = options.count or 3, []
    cases = task_cases.path_cases(options.seed, repeats)
    for name, outcomes in _comparisons(cases, cases[::repeats], options):
        for label in dict.fromkeys(case.label for case in cases):
            chosen = [outcome for outcome in outcomes if outcome.case.label == label]
            distance_mm = 1000 * np.mean([distance_from_path_m(outcome) for outcome in chosen])
            distances = {"mean off (mm)": distance_mm, "most off (mm)": 1000 * max(map(_farthest_m, chosen))}
            rows.append({"path": label, "preset": name, **summary(chosen), **distances})
    return Report([Section("The paper's paths", sorted(rows, key=lambda row: row["path"]))])


def _obstacle_row(scenes: str, preset: str, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    least_mm = 1000 * min(outcome.least_gap_m for outcome in outcomes)
    return {"scenes": scenes, "preset": preset, **summary(outcomes), "least clearance (mm)": least_mm}


def obstacles(options: Options) -> Report:
    cases = task_cases.cluttered_cases(options.seed, options.count or 200)
    runs = _comparisons(cases, cases[: math.ceil(_FEW_SHARE * len(cases))], options)
    return Report([Section("Random obstacles", [_obstacle_row("1-5 obstacles", *run) for run in runs])])


def traps(options: Options) -> Report:
    """The two kinds of scene in which the paper's method fails."""
    from push_sim.mujoco.world import MujocoWorld

    rows = []
    for make in (task_cases.cul_de_sac_cases, task_cases.gap_cases):
        cases = make(options.seed, options.count or 50)
        runs = [*_comparisons(cases, cases[: math.ceil(_FEW_SHARE * len(cases))], options)]
        runs.insert(1, ("default, MuJoCo", run_cases(cases, "MuJoCo", options, engine=MujocoWorld)))
        rows += [_obstacle_row(cases[0].label, *run) for run in runs]
    return Report([Section("A cul-de-sac and a narrow gap", rows)])


def _first_answer(make: Callable[[], PushPlanner], start: Pose2D) -> tuple[float, str]:
    """Seconds from the goal to the first push or the refusal, and which it was."""
    began_s = time.perf_counter()
    try:
        make().next_push(start)
        answer = "a push"
    except PushError as error:
        answer = error.code.name
    return time.perf_counter() - began_s, answer


def routes(options: Options) -> Report:
    """How the time to the first answer grows with the number of obstacles, vertices and waypoints."""
    rng, repeats = np.random.default_rng([options.seed, 10]), options.count or 7
    empty, start = Scene.example().replace(camera=None), Pose2D(-0.33, 0.0, 0.0)
    goal = PoseGoal(Pose2D(0.33, 0.0, 1.0))

    def lobed(radius_m: float, vertices: int) -> dict[str, Any]:
        angles = np.arange(vertices) * math.tau / vertices
        radii_m = radius_m * (0.85 + 0.15 * np.cos(3 * angles))
        return {"polygon": (radii_m[:, None] * rotate([1.0, 0.0], angles)).tolist(), "height": 0.04}

    def among_outlines(vertices: int) -> PushPlanner:
        places = [(0.0, 0.02, 0.0), (-0.15, -0.2, 1.0), (0.15, 0.22, 2.0)]
        things = [Obstacle(**lobed(0.04, vertices), pose=place) for place in places]
        return PushPlanner(empty.replace(object=lobed(0.06, vertices), obstacles=things), goal)

    def among_pegs(count: int, vertices: int = 0) -> PushPlanner:
        """Small obstacles, kept out of a lane along the table's middle so that a route exists."""
        places = rng.uniform([-0.44, 0.13, 0], [0.44, 0.29, 3], (count, 3)) * rng.choice([-1, 1], (count, 1))
        peg = lobed(0.02, vertices) if vertices else {"box": (0.03, 0.03), "height": 0.07}
        scene = empty.replace(object=lobed(0.06, vertices)) if vertices else empty
        return PushPlanner(scene.replace(obstacles=[Obstacle(**peg, pose=place) for place in places]), goal)

    def along_loop(count: int) -> PushPlanner:
        circle = rotate([-0.2, 0.0], np.linspace(0, math.tau, count))
        return PushPlanner(empty, PathGoal(circle - np.array([0.13, 0.0])))

    walled = empty.replace(obstacles=[task_cases.wall((0.0, 0.03), (-0.3, 0.3))])
    problems: dict[str, Callable[[], PushPlanner]] = {
        **{f"{n} obstacles": partial(among_pegs, n) for n in (1, 5, 20, 50)},
        **{f"four outlines of {n} vertices": partial(among_outlines, n) for n in (8, 120)},
        "500 obstacles of 256 vertices": partial(among_pegs, 500, 256),
        "a wall across the table": lambda: PushPlanner(walled, goal),
        "a goal inside an obstacle": lambda: PushPlanner(walled, PoseGoal(Pose2D(0.0, 0.0, 0.0))),
        **{f"a path of {n} points": partial(along_loop, n) for n in (100, 1000, 10_000)},
    }
    _first_answer(problems["1 obstacles"], start)  # Loads the model and the compiled code.
    rows = []
    for name, make in problems.items():
        seconds, answers = zip(*(_first_answer(make, start) for _ in range(repeats)), strict=True)
        rows.append(
            {"problem": name, "answer": ", ".join(sorted(set(answers))), "median (s)": np.median(seconds)}
        )
    return Report([Section("Time to the first answer", rows)])
