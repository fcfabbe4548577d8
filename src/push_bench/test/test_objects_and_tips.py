import math
from dataclasses import replace

import numpy as np
import pytest

from push_arm.region import WorkingRegion
from push_bench.cases import Case
from push_bench.episodes import by_camera, run_case
from push_bench.planning.sizes import sized_case
from push_controller import PoseGoal
from push_core import ErrorCode, InputError, Pose2D, PushError, Scene
from push_perception import Tracker
from push_sim.kinect.camera import Kinect
from push_sim.mujoco.world import MujocoWorld
from push_sim.physics import Physics
from push_sim.world import World

CYLINDER = {"radius": 0.0125, "shape": "cylinder"}
ROUND = Scene.example().replace(table={"disc": 0.3})


def case_with(**sections):
    scene = Scene.example().replace(**{"camera": None, **sections})
    return Case(scene, Physics(), Pose2D(-0.04, 0, 0), PoseGoal(Pose2D(0.08, 0.04, 0.6)), 0, "")


@pytest.mark.parametrize(
    "prism",
    [
        {"box": [0.03, 0.03], "height": 0.03},
        {"box": [0.30, 0.21], "height": 0.03},
        {"disc": 0.14, "height": 0.02},
        {"box": [0.50, 0.06], "height": 0.04},
    ],
)
def test_the_default_model_pushes_small_and_large_objects(prism):
    assert run_case(case_with(object=prism)).succeeded


def test_the_benchmark_of_sizes_spans_them():
    cases = [sized_case(0, number) for number in range(40)]
    lengths_m = [case.scene.object.footprint.sides_m[0] for case in cases]
    assert 0.02 <= min(lengths_m) < 0.03 < 0.45 < max(lengths_m) <= 0.5
    assert run_case(cases[int(np.argmin(lengths_m))]).succeeded


@pytest.mark.parametrize("sides_m", [[0.015, 0.015], [0.55, 0.1]])
def test_an_object_beyond_the_models_sizes_is_refused(sides_m):
    outcome = run_case(case_with(object={"box": sides_m, "height": 0.015}, pusher=CYLINDER))
    assert (outcome.code, outcome.pushes) == (ErrorCode.UNSUPPORTED_OBJECT, 0)
    assert "0.017 to 0.5 m" in outcome.message


@pytest.mark.parametrize("engine", [World, MujocoWorld])
@pytest.mark.parametrize(
    "prism", [{"box": [0.1, 0.07], "height": 0.004}, {"box": [0.1, 0.03], "height": 0.15}]
)
def test_a_cylinder_pushes_what_a_ball_would_ride_over_or_topple(engine, prism):
    assert run_case(case_with(object=prism)).code is ErrorCode.UNSUPPORTED_OBJECT
    assert run_case(case_with(object=prism, pusher=CYLINDER), engine=engine).succeeded


def test_a_cylinder_that_would_pass_over_the_object_is_refused():
    case = case_with(object={"box": [0.1, 0.07], "height": 0.01}, pusher={**CYLINDER, "height": 0.022})
    assert "ride over" in run_case(case).message


def test_the_camera_follows_a_cylinder_on_a_round_table():
    case = replace(case_with(), scene=ROUND.replace(pusher=CYLINDER))
    assert run_case(case, assemble=by_camera).succeeded


def test_the_corners_of_a_round_table_are_not_there():
    margin_m = WorkingRegion(ROUND).margins(np.array([0.2, 0.2, 0.0]))["table"]
    assert margin_m == pytest.approx(0.3 - math.hypot(0.26, 0.25))
    outcome = run_case(replace(case_with(table={"disc": 0.3}), goal=PoseGoal(Pose2D(0.2, 0.2, 0))))
    assert outcome.code is ErrorCode.UNREACHABLE
    assert "0.6 m across" in outcome.message


def test_a_round_table_that_is_smaller_than_the_scenes_is_noticed():
    kinect = Kinect(ROUND.replace(table={"disc": 0.25}))
    with pytest.raises(PushError, match="the table ends"):
        Tracker(ROUND, kinect.intrinsics).update(kinect.render(Pose2D(0, 0, 0), None) * 0.001, 1.0)


def test_a_round_table_is_written_and_read_again():
    assert Scene.parse(ROUND.to_yaml()) == ROUND
    for table in ({}, {"disc": 0.3, "size": [0.9, 0.6]}):
        with pytest.raises(InputError, match="give either size"):
            ROUND.replace(table=table)
    with pytest.raises(InputError, match=r"^scene: table.disc: 300 is over the limit[^\n]*$"):
        ROUND.replace(table={"disc": 300})
    assert "does not fit" in next(ROUND.replace(object={"box": [0.5, 0.5], "height": 0.1}).contradictions())
