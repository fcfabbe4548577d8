"""The paper's episodes seen only through the simulated Kinect, sound and flawed."""

import math
from dataclasses import dataclass
from functools import partial

from push_bench.cases import paper_cases
from push_bench.episodes import summary
from push_bench.report import Options, Report, Section
from push_core import ErrorCode
from push_sim.kinect.camera import Flaws
from push_tools.parallel import run_jobs


@dataclass(frozen=True)
class Setup:
    """The camera's flaws, the calibration error that the scene owns up to, and the hand in view."""

    flaws: Flaws | None = None
    error_m: float = 0.0
    hand: str = "holder"


_MISPLACED = Flaws(shift_m=0.001, turn_rad=math.radians(0.1))
SETUPS = {
    "sound": Setup(),
    "depth warped by 3 mm": Setup(Flaws(warp_m=0.003)),
    "pose off by 1 mm and 0.1°": Setup(_MISPLACED),
    "the same, camera.error 0.6 mm": Setup(_MISPLACED, 0.0006),
    "sound, under a Franka's wrist": Setup(hand="flange"),
}


def closed_loop(options: Options) -> Report:
    """All episodes with the sound camera, and the first third with each other setup."""
    cases, rows = paper_cases(options.seed, options.count), []
    for name, setup in SETUPS.items():
        chosen = cases if setup == Setup() else cases[: math.ceil(len(cases) / 3)]
        trials = run_jobs(partial(_trial, setup, options.model), chosen, name, options.scheduler)
        claimed_m = [trial.errors[-1][0] for trial in trials if trial.code is ErrorCode.NONE]
        codes = [trial.code.name for trial in trials if trial.code is not ErrorCode.NONE]
        rows.append(
            {
                "camera": name,
                **summary(trials),
                "worst claimed mm": 1000 * max(claimed_m, default=math.nan),
                "gave up": ", ".join(f"{codes.count(code)} {code}" for code in sorted(set(codes))),
            }
        )
    return Report([Section("The default preset to 3 mm and 2°, by the simulator's truth", rows)])
