"""What the camera must never allow: a touch of an unlisted thing, a false alarm and a false success."""

import math
from collections import Counter, deque
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from push_bench.cases import Case, far_cases, paper_cases, shape_cases
from push_bench.episodes import Outcome, run_in, summary
from push_bench.report import Options, Report, Section
from push_controller import PoseGoal
from push_core import ErrorCode, Estimate, Footprint, Obstacle, Pose2D, Scene
from push_core.pose import rotate
from push_core.scene.things import Prism
from push_perception import Tracker
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import Flaws, Kinect
from push_sim.world import STEP_S, World
from push_tools.parallel import run_jobs

_TIP_LAG_S = 0.03
_FROM_ENDS_M = 0.03
_AHEAD_M = 0.05
"""A thing that comes late is put down at least this far from object and tip."""


@dataclass(frozen=True)
class Episode:
    """`things` are put on the table at `placed_s`. The camera `watches` pushes, or looks between them."""

    case: Case
    things: tuple[Obstacle, ...] = ()
    placed_s: float = 0.0
    flaws: Flaws | None = None
    hand: str = "holder"
    watches: bool = True


class _ScoredTracker(Tracker):
    """Is told the tip late, and notes whether it ever reports a thing where none stands."""

    def __init__(self, world: World, kinect: Kinect) -> None:
        super().__init__(world.scene, kinect.intrinsics, world.object_pose().yaw)
        self.has_erred = False
        self._world, self._late_tips = world, deque([world.tip()], round(_TIP_LAG_S / STEP_S) + 1)
        world.on_step.append(lambda: self._late_tips.append(world.tip()))

    def update_all(
        self, depth_m: ArrayLike, stamp_s: float = 0.0, tip: ArrayLike | None = None, settled: bool = True
    ) -> dict[str, Estimate]:
        estimates = super().update_all(depth_m, stamp_s, self._late_tips[0], settled)
        true = shapely.union_all(list(map(_shape, self._world.scene.obstacles)))
        self.has_erred |= not all(true.intersects(_shape(each)) for each in self.unlisted)
        return estimates


def unlisted(options: Options) -> Report:
    """One to three things near the object's way. In every fourth scene they come while the arm moves."""
    episodes = []
    for number, case in enumerate(_seen(far_cases(options.seed, options.count or 200))):
        rng, things = np.random.default_rng([options.seed, 20, number]), list[Obstacle]()
        while len(things) <= number % 3:
            things.append(_thing(rng, case, things))
        episodes.append(Episode(case, tuple(things), 0.0 if number % 4 else rng.uniform(0.5, 2.0)))
    return _report(options, {"unlisted things": episodes})


def clean_table(options: Options) -> Report:
    """The paper's boxes and other shapes in turn, under a tool holder or a Franka's wrist."""
    count = options.count or 1000
    pairs = zip(_seen(paper_cases(options.seed, count)), _seen(shape_cases(options.seed, count)), strict=True)
    episodes = [Episode(pair[i % 2], hand="flange" if i % 3 else "holder") for i, pair in enumerate(pairs)]
    return _report(options, {"clean table": episodes})


def false_successes(options: Options) -> Report:
    """Squares and hexagons that are seen only between pushes, and two fifths as many moved cameras."""
    count, twins, moved = options.count or 500, [], []
    for number, case in enumerate(_seen(shape_cases(options.seed, count))):
        rng, sides = np.random.default_rng([options.seed, 21, number]), 6 if number % 2 else 4
        radius_m = rng.uniform(0.035, 0.065)
        outline = Footprint.polygon(rotate((radius_m, 0.0), np.arange(sides) * math.tau / sides))
        x, y = rotate((rng.uniform(0, 0.45) * radius_m, 0.0), rng.uniform(0, math.tau))
        scene = case.scene.replace(object=Prism.of(outline, rng.uniform(0.02, 0.05)))
        case = replace(case, scene=scene, physics=replace(case.physics, centre_of_mass_m=(x, y)))
        twins.append(Episode(case, watches=False))
    for number, case in enumerate(_seen(paper_cases(options.seed, math.ceil(0.4 * count)))):
        share = np.random.default_rng([options.seed, 22, number]).random()  # Small errors are the hard ones.
        slid, panned = Flaws(slide_m=0.002 * 5**share), Flaws(pan_rad=math.radians(0.2) * 5**share)
        moved.append(Episode(case, flaws=panned if number % 2 else slid, watches=False))
    return _report(options, {"squares and hexagons": twins, "slid 2-10 mm or panned 0.2-1°": moved})


def run_episode(episode: Episode, model: str | None = None) -> tuple[Outcome, bool]:
    """The outcome, with the least gap to an unlisted thing, and whether there was a false alarm."""
    case, gaps_m = episode.case, [math.inf]
    with World(case.scene, case.physics, case.start) as world:
        kinect = Kinect(case.scene, case.seed, flaws=episode.flaws, hand=episode.hand)
        tracker = _ScoredTracker(world, kinect)

        def follow() -> None:
            if world.scene.obstacles:
                gaps_m.append(_gap_m(world, episode.things))
            elif world.time_s >= episode.placed_s and _gap_m(world, episode.things) > _AHEAD_M:
                world.set_obstacles(episode.things)

        cell = SimulatedCell(world, kinect, tracker=tracker, watches=episode.watches)
        if episode.things:
            world.set_obstacles(() if episode.placed_s else episode.things)
            world.on_step.append(follow)
        outcome = run_in(world, cell, case, model=model)
    return replace(outcome, least_gap_m=min(gaps_m)), tracker.has_erred


def _seen(cases: list[Case]) -> list[Case]:
    return [replace(case, scene=case.scene.replace(camera=Scene.example().camera)) for case in cases]


def _report(options: Options, groups: dict[str, list[Episode]]) -> Report:
    rows = []
    for name, episodes in groups.items():
        runs = run_jobs(partial(run_episode, model=options.model), episodes, name, options.scheduler)
        outcomes = [outcome for outcome, _ in runs]
        codes = Counter(each.code.name for each in outcomes if each.code is not ErrorCode.NONE)
        row: dict[str, Any] = {"episodes of": name, **summary(outcomes)}
        if gaps_m := [each.least_gap_m for each in outcomes if each.least_gap_m < math.inf]:
            row |= {"with things": len(gaps_m), "touched": sum(gap_m <= 0 for gap_m in gaps_m)}
            row["least gap mm"] = 1000 * min(gaps_m)
        row["false alarms"] = sum(has_erred for _, has_erred in runs)
        rows.append(row | {"gave up": ", ".join(f"{count} {code}" for code, count in sorted(codes.items()))})
    return Report([Section("To 3 mm and 2°, by the simulator's truth", rows)])


def _thing(rng: np.random.Generator, case: Case, others: list[Obstacle]) -> Obstacle:
    """A disc or a box in the camera's view. Half are as small as promised: 2 cm across and 1.5 cm high."""
    assert isinstance(case.goal, PoseGoal)
    ends, kinect = np.array([case.start, case.goal.target]), Kinect(case.scene)
    taken = shapely.union_all([case.scene.object.footprint.placed(each) for each in ends])
    bare_m = kinect.ideal(None, None)
    kinect.set_clutter(others)
    is_hidden = kinect.ideal(case.start, None) < bare_m
    side_m, height_m = (0.02, 0.015) if rng.random() < 0.5 else rng.uniform((0.02, 0.015), (0.08, 0.14))
    footprint = Footprint.disc(side_m / 2) if rng.random() < 0.5 else Footprint.box(side_m, side_m)
    spread_m = 0.02
    while True:
        place, spread_m = rng.normal(ends[:, :2].mean(axis=0), spread_m), min(1.05 * spread_m, 0.15)
        thing = Obstacle.of(footprint, height_m, pose=Pose2D.of([*place, rng.uniform(0, math.pi)]))
        if taken.distance(_shape(thing)) > _FROM_ENDS_M and case.scene.table.margins_m(place) > 0.07:
            kinect.set_clutter([thing])
            if not (is_hidden & (kinect.ideal(None, None) < bare_m)).any():
                return thing


def _gap_m(world: World, things: tuple[Obstacle, ...]) -> float:
    """The least gap between the things and the object or the ball."""
    (x, y, z), body = world.tip(), world.scene.object.footprint.placed(world.object_pose())
    shapes, above_m = list(map(_shape, things)), np.maximum([z - each.height for each in things], 0)
    from_ball_m = np.hypot(shapely.distance(shapes, shapely.Point(x, y)), above_m) - world.scene.pusher.radius
    return float(min(from_ball_m.min(), shapely.distance(shapes, body).min()))


def _shape(thing: Obstacle) -> shapely.Polygon:
    return thing.footprint.placed(thing.pose)
