"""The tracker's accuracy, honesty and speed on simulated frames, beside Open3D's ICP."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import chi2

from push_bench.perception.icp import IcpTracker
from push_bench.perception.views import KINDS, Conditions, random_sight
from push_bench.report import Options, Report, Section
from push_core import Estimate, Footprint, Pose2D, PushError
from push_core.pose import Array, compose, wrap
from push_perception import Tracker
from push_sim.kinect.camera import Flaws
from push_tools.parallel import run_jobs

CONDITIONS = {
    "Kinect": Conditions(Flaws()),
    "Kinect, the shadow hides more": Conditions(Flaws(), shadow_counts=False),
    "Kinect, holes filled": Conditions(Flaws(fills_holes=True)),
    "Kinect, imperfect objects": Conditions(Flaws(), imperfect=True),
    "stereo": Conditions(Flaws(stereo=True)),
    "stereo, holes filled, imperfect objects": Conditions(
        Flaws(stereo=True, fills_holes=True), imperfect=True
    ),
}
_FRAMES = 500
_STEP = np.array([0.002, 0.002, 0.02])
"""The most that the object moves between two frames: a little more than at full pushing speed."""


@dataclass(frozen=True)
class Score:
    """One method on one frame. The errors are NaN where it found nothing, or they do not apply."""

    cpu_s: float
    position_m: float = math.nan
    yaw_rad: float = math.nan
    in_ellipsoid: float = math.nan


@dataclass(frozen=True)
class CellScores:
    kind: str
    hidden: float
    first: Score
    tracked: Score
    icp: Score
    seen_when_absent: bool
    seen_when_removed: bool


def accuracy(options: Options) -> Report:
    methods, kinds, absent = [], [], []
    for name, conditions in CONDITIONS.items():
        jobs = [(options.seed, index, conditions) for index in range(options.count or _FRAMES)]
        cells = run_jobs(score_cell, jobs, name, options.scheduler)
        methods += [
            {"cells": name, "method": "no first guess", **_summary([each.first for each in cells])},
            {"cells": name, "method": "next frame", **_summary([each.tracked for each in cells])},
            {"cells": name, "method": "Open3D ICP", **_summary([each.icp for each in cells])},
        ]
        kinds += [
            {"cells": name, "footprint": kind, **_summary(scores)}
            for kind in KINDS
            if (scores := [each.first for each in cells if each.kind == kind])
        ]
        absent.append(
            {
                "cells": name,
                "mean hidden %": 100 * float(np.mean([each.hidden for each in cells])),
                "frames": len(cells),
                "detections, new tracker": sum(each.seen_when_absent for each in cells),
                "detections, just after removal": sum(each.seen_when_removed for each in cells),
            }
        )
    return Report(
        [
            Section("The hand hides up to a third of the object", methods),
            Section("The same with no first guess, by footprint", kinds),
            Section("The same cells without the object", absent),
        ]
    )


def score_cell(job: tuple[int, int, Conditions]) -> CellScores:
    """Two frames of a slowly moving object, and one without it. ICP starts from the first one's truth."""
    rng = np.random.default_rng(job[:2])
    sight = random_sight(rng, job[2])
    scene, kinect, footprint = sight.scene, sight.kinect, sight.scene.object.footprint
    moved = Pose2D.of(compose(sight.pose, rng.uniform(-_STEP, _STEP)))
    frames = [kinect.render(pose, sight.tip) * np.float32(0.001) for pose in (sight.pose, moved, None)]

    tracker, scores = Tracker(scene, kinect.intrinsics), []
    for frame, truth in zip(frames, (sight.pose, moved), strict=False):
        started_s = time.thread_time()
        estimate = _update(tracker, frame)
        scores.append(_score(footprint, estimate, truth, time.thread_time() - started_s))
    icp = IcpTracker(scene, kinect.intrinsics)
    started_s = time.process_time()  # Open3D may use several threads.
    estimate = Estimate(icp.update(frames[1], sight.pose))
    scores.append(_score(footprint, estimate, moved, time.process_time() - started_s))
    absent, removed = (_update(each, frames[2]) for each in (Tracker(scene, kinect.intrinsics), tracker))
    return CellScores(sight.kind, sight.hidden, scores[0], scores[1], scores[2], bool(absent), bool(removed))


def _update(tracker: Tracker, depth_m: Array) -> Estimate | None:
    """A false camera fault counts as a miss."""
    try:
        return tracker.update(depth_m)
    except PushError:
        return None


def _score(footprint: Footprint, estimate: Estimate | None, truth: Pose2D, cpu_s: float) -> Score:
    if estimate is None:
        return Score(cpu_s)
    errors = estimate.pose - footprint.twins(truth)
    errors[:, 2] = wrap(errors[:, 2])
    size = 2 if footprint.is_disc else 3
    error, covariance = errors[np.abs(errors[:, 2]).argmin(), :size], estimate.covariance[:size, :size]
    inside = math.nan
    if covariance.any():
        inside = float(error @ np.linalg.solve(covariance, error) <= chi2.ppf(0.95, size))
    return Score(cpu_s, math.hypot(*error[:2]), math.nan if footprint.is_disc else abs(error[2]), inside)


def _summary(scores: Sequence[Score]) -> dict[str, Any]:
    position_m, yaw_rad, inside = (
        np.array([value for score in scores if not math.isnan(value := getattr(score, name))])
        for name in ("position_m", "yaw_rad", "in_ellipsoid")
    )
    return {
        "frames": len(scores),
        "found %": 100 * len(position_m) / len(scores),
        "RMS mm": 1000 * math.sqrt(np.mean(position_m**2)) if len(position_m) else None,
        "median mm": 1000 * float(np.median(position_m)) if len(position_m) else None,
        "worst mm": 1000 * float(position_m.max()) if len(position_m) else None,
        "RMS deg": math.degrees(math.sqrt(np.mean(yaw_rad**2))) if len(yaw_rad) else None,
        "in 95% ellipsoid %": 100 * float(inside.mean()) if len(inside) else None,
        "median CPU ms": 1000 * float(np.median([score.cpu_s for score in scores])),
    }
