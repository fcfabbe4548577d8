"""and tracking from the detected scene, on real Kinect frames.

The folder holds `depth/NAME.png` and `expected.json`: {NAME: {camera_height, lone_box_heights}} in metres.
"""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, RootModel
from scipy.optimize import linear_sum_assignment

from push_bench.report import Options, Report, Section
from push_core import InputError
from push_core.files.documents import parse_yaml, read_limited
from push_perception.detection.frame_files import read_frame
from push_perception.detection.objects import detect
from push_tools.parallel import run_jobs

_HEIGHT_TOLERANCE_M = 0.005
_MAX_EXPECTED_BYTES = 1_000_000


class Expected(BaseModel):
    camera_height: float
    lone_box_heights: list[float]


def detection(options: Options) -> Report:
    if options.data is None:
        raise InputError("this suite needs --data, a folder with depth/*.png and expected.json")
    path = options.data / "expected.json"
    expected = parse_yaml(
        RootModel[dict[str, Expected]], read_limited(path, _MAX_EXPECTED_BYTES), str(path)
    ).root
    if not expected:
        raise InputError(f"{path} lists no frames")
    jobs = [(options.data / "depth" / f"{name}.png", each) for name, each in expected.items()][
        : options.count
    ]
    rows = run_jobs(_frame, jobs, "Detecting", options.scheduler)
    totals = {"frames": len(rows), "worst camera error mm": max(abs(row["camera error mm"]) for row in rows)}
    totals |= {
        key: sum(row[key] for row in rows) for key in ("objects", "lone boxes", "within 5 mm", "tracked")
    }
    return Report([Section("Each frame", rows), Section("All frames", [totals])])


def _frame(job: tuple[Path, Expected]) -> dict[str, Any]:
    path, expected = job
    frame = read_frame(path)
    found = detect(frame.points)
    heights_m = [each.prism.height for each in found.objects]
    errors_m = np.abs(np.subtract.outer(heights_m, expected.lone_box_heights))
    pairs = linear_sum_assignment(np.minimum(errors_m, 2 * _HEIGHT_TOLERANCE_M))
    matched = pairs[0][errors_m[pairs] <= _HEIGHT_TOLERANCE_M]
    return {
        "frame": path.stem,
        "camera error mm": 1000 * (found.camera.position[2] - expected.camera_height),
        "objects": len(found.objects),
        "lone boxes": len(expected.lone_box_heights),
        "within 5 mm": len(matched),
        "worst height error mm": 1000 * float(errors_m[pairs].max(initial=0)),
        "tracked": sum(
            not found.tracking_problems([int(i)], frame) for i in matched if found.objects[i].flat_top
        ),
    }
