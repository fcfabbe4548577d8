"""The scenes that can be chosen, each with the goals that it opens with."""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from push_controller import PoseGoal
from push_controller.arranging.progress import Arrangement
from push_controller.arranging.sites import check_names
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_controller.planning.limits import check_starts
from push_core import Pose2D, Scene
from push_sim.starts import start_poses
from push_tools.goals_file import read_goals

_TEE = [(-0.015, -0.065), (0.015, -0.065), (0.015, 0.005), (0.05, 0.005), (0.05, 0.035), (-0.05, 0.035)]
_THREE = {
    "box": {"box": (0.09, 0.06), "height": 0.04, "pose": (-0.22, 0.08, 0.4)},
    "lid": {"disc": 0.04, "height": 0.025, "pose": (0.2, 0.12, 0.0)},
    "tee": {"polygon": [*_TEE, (-0.05, 0.005), (-0.015, 0.005)], "height": 0.03, "pose": (0.0, -0.12, 2.0)},
}


class Level(NamedTuple):
    """Without an `arrangement`, each object has its goal where it starts."""

    scene: Scene
    arrangement: Arrangement | None = None


def own_level(scene_file: Path, goals_file: Path | None) -> Level:
    scene, arrangement = Scene.load(scene_file), None
    check_starts(scene, start_poses(scene))
    if goals_file:
        arrangement = read_goals(goals_file, POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD, False, False)
        check_names(scene, *arrangement)
    return Level(scene, arrangement)


def shipped_levels() -> dict[str, Level]:
    three = Scene.example().replace(objects=_THREE)
    return {
        "Box": _level(Scene.example(), (0.22, 0.08, 0.9)),
        "L-shape": _level(_shipped("l_shape"), (-0.22, 0.08, 2.2)),
        "Disc": _level(_shipped("disc"), (0.25, -0.1, 0.0)),
        "Narrow gap": _level(_shipped("narrow_gap"), (0.42, 0.0, 0.0)),
        "Dead end": _level(_shipped("cul_de_sac"), (0.36, 0.0, 0.0)),
        "Three objects": _level(three, (-0.16, -0.1, 0.0), (0.0, 0.1, 0.0), (0.18, -0.08, 0.0)),
    }


def _shipped(stem: str) -> Scene:
    return Scene.parse(files("push_bringup").joinpath(f"scenes/{stem}.yaml").read_bytes())


def _level(scene: Scene, *targets: tuple[float, float, float]) -> Level:
    goals = {name: PoseGoal(Pose2D(*each)) for name, each in zip(scene.prisms, targets, strict=True)}
    return Level(scene, Arrangement(goals))
