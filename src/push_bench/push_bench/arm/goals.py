"""Series of goals at a cell that `real.launch.py` drives."""

import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from push_arm.region import WorkingRegion
from push_core import ErrorCode, Pose2D, Scene
from push_core.pose import pose_errors
from push_tools.output import notes, progress

if TYPE_CHECKING:
    from push_bench.arm.ros.operator import Operator

Row = dict[str, Any]

_DISTANCES_M = (0.05, 0.20)
_MOST_YAW_RAD = math.pi / 2
_EDGE_ROOM_M = 0.01


def new_folder(suite: str) -> Path:
    (folder := Path("out", suite, f"{datetime.now():%Y-%m-%d-%H%M%S}")).mkdir(parents=True)
    notes.print(f"Logs go to {folder}")
    return folder


def targets(scene: Scene, operator: "Operator", seed: int) -> Iterator[Pose2D]:
    """Each lies 5 to 20 cm and up to 90° from where the object then is."""
    rng = np.random.default_rng([seed, 6])
    region, most = WorkingRegion(scene), np.array([*np.divide(scene.table.size, 2), _MOST_YAW_RAD])
    while True:
        pose = operator.truth.pose_now()
        while True:
            target = rng.uniform(-most, most)
            distance_m, angle_rad = pose_errors(pose, target)
            is_near = _DISTANCES_M[0] <= distance_m <= _DISTANCES_M[1] and angle_rad <= _MOST_YAW_RAD
            if is_near and min(map(float, region.margins(target).values())) > _EDGE_ROOM_M:
                break
        yield Pose2D.of(target)


def series(operator: "Operator", goals: Iterator[Pose2D], name: str, count: int) -> list[Row]:
    rows = []
    for _ in progress(range(count), name):
        rows.append(shown({"series": name, **operator.attempt(next(goals))}))
        if rows[-1]["outcome"].startswith(ErrorCode.ARM_FAULT.name):
            operator.run("recover")
    shown(totals(rows))
    return rows


def totals(rows: list[Row]) -> Row:
    """Of one series. The means are over all its goals."""
    errors = ("true error (mm)", "true error (deg)")
    means = [key for key in rows[0] if key not in ("series", "outcome", *errors)]
    return {
        "series": rows[0]["series"],
        "reached": f"{sum(row['outcome'] == 'reached' for row in rows)} of {len(rows)}",
        **{f"worst {key}": max(row[key] for row in rows) for key in errors},
        **{key: float(np.mean([row[key] for row in rows])) for key in means},
    }


def shown(row: Row) -> Row:
    """Print a row at once, so that a later failure does not take it along."""
    notes.print(", ".join(f"{key}: {round(v, 2) if isinstance(v, float) else v}" for key, v in row.items()))
    return row
