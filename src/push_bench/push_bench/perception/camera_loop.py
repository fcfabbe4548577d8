"""The paper's episodes seen only through the simulated Kinect, sound and flawed."""

import math
from dataclasses import dataclass, replace
from functools import partial

from push_bench.cases import paper_cases
from push_bench.episodes import by_camera, run_cases, summary
from push_bench.report import Options, Report, Section
from push_core import ErrorCode, Scene
from push_perception.camera import scene_camera
from push_sim.kinect.camera import Flaws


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
        camera = {**dict(scene_camera(Scene.example())), "error": setup.error_m}
        chosen = [replace(case, scene=case.scene.replace(camera=camera)) for case in chosen]
        assemble = partial(by_camera, flaws=setup.flaws, hand=setup.hand)
        outcomes = run_cases(chosen, name, options, assemble=assemble)
        claimed_m = [each.errors[-1][0] for each in outcomes if each.code is ErrorCode.NONE]
        codes = [each.code.name for each in outcomes if each.code is not ErrorCode.NONE]
        rows.append(
            {
                "camera": name,
                **summary(outcomes),
                "worst claimed mm": 1000 * max(claimed_m, default=math.nan),
                "gave up": ", ".join(f"{codes.count(code)} {code}" for code in sorted(set(codes))),
            }
        )
    return Report([Section("The default preset to 3 mm and 2°, by the simulator's truth", rows)])
