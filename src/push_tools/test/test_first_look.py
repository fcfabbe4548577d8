"""A goal that begins with the arm where it spoils the camera's view."""

from types import SimpleNamespace

import numpy as np
import pytest

from push_controller import Arranger, PoseGoal, PushPlanner, run_arrangement, run_goal
from push_core import ErrorCode, Estimate, Pose2D, Scene
from push_sim.cell import SimulatedCell
from push_sim.world import World


@pytest.mark.parametrize(
    ("target_x", "before_m", "after_m", "clearings", "code"),
    [
        pytest.param(0.05, 0.001, 0.0002, 1, ErrorCode.NONE, id="parking helps"),
        pytest.param(0.05, 0.001, 0.001, 1, ErrorCode.INVALID_GOAL, id="in vain"),
        pytest.param(0.05, 0.0002, 0.0002, 0, ErrorCode.NONE, id="sharp at once"),
        pytest.param(0.05, 0.002, 0.0002, 0, ErrorCode.INVALID_GOAL, id="far too vague"),
        pytest.param(0.002, 0.001, 0.0002, 0, ErrorCode.INVALID_GOAL, id="seems met"),
        pytest.param(0.004, 0.001, 0.0002, 0, ErrorCode.INVALID_GOAL, id="may be met"),
    ],
)
def test_the_arm_parks_once_if_that_may_save_the_goal(target_x, before_m, after_m, clearings, code):
    done, cleared = _run(Scene.example(), PoseGoal(Pose2D(target_x, 0, 0)), before_m, after_m)
    assert (done.error_code, cleared, done.pushes > 0) == (code, clearings, code is ErrorCode.NONE)


def test_the_arm_stays_if_the_calibration_is_too_rough_for_any_view():
    scene = Scene.example()
    scene = scene.replace(camera={**dict(scene.camera), "error": 0.001})
    done, cleared = _run(scene, PoseGoal(Pose2D(0.05, 0, 0)), 0.0002, 0.0002)
    assert (done.error_code, cleared) == (ErrorCode.INVALID_GOAL, 0)


def test_a_turn_within_its_tolerance_does_not_make_a_goal_unmet():
    goal = PoseGoal(Pose2D(0.0031, 0, 0.1), yaw_tolerance_rad=0.2)
    done, cleared = _run(Scene.example(), goal, 0.00085, 0.0002)
    assert (done.error_code, cleared) == (ErrorCode.INVALID_GOAL, 0)


def test_a_wide_tolerance_is_saved_too():
    done, cleared = _run(Scene.example(), PoseGoal(Pose2D(0.1, 0, 0), 0.01), 0.003, 0.0002)
    assert (done.reached, cleared) == (True, 1)


@pytest.mark.parametrize(
    ("box_x", "lid_std_m", "clearings"),
    [
        pytest.param(-0.05, 0.001, 1, id="another object is yet to be pushed"),
        pytest.param(-0.1, 0.001, 0, id="all may be met"),
        pytest.param(-0.05, 0.002, 0, id="far too vague"),
    ],
)
def test_an_arrangement_parks_on_the_same_terms(box_x, lid_std_m, clearings):
    lid = {"disc": 0.04, "height": 0.02, "pose": [0.1, 0, 0]}
    box = {"box": [0.08, 0.06], "height": 0.04, "pose": [-0.1, 0, 0]}
    scene = Scene(table={"size": [0.9, 0.6]}, pusher={"radius": 0.0125}, objects={"lid": lid, "box": box})
    cleared = []
    with World(scene) as world:

        def observe(after_s):
            return Estimate(world.object_pose("lid"), np.diag([1, 1, 0]) * (0 if cleared else lid_std_m**2))

        cell = SimulatedCell(world)
        done = run_arrangement(
            Arranger(scene, {"box": PoseGoal((box_x, 0, 0)), "lid": PoseGoal((0.1, 0, 0))}),
            {**cell.observers, "lid": SimpleNamespace(observe=observe)},
            cell.executor,
            clear_view=lambda: not cleared.append(1),
        )
    assert len(cleared) == clearings
    assert done.error_code is (ErrorCode.NONE if clearings else ErrorCode.INVALID_GOAL)


def _run(scene, goal, before_m, after_m):
    """The result and the number of parkings, if looks have these deviations before and after the first."""
    cleared = []
    with World(scene, start=Pose2D(0, 0, 0)) as world:

        def observe(after_s):
            return Estimate(world.object_pose(), np.diag([1, 1, 0]) * (after_m if cleared else before_m) ** 2)

        done = run_goal(
            PushPlanner(scene, goal),
            SimpleNamespace(observe=observe),
            SimulatedCell(world).executor,
            clear_view=lambda: not cleared.append(1),
        )
    return done, len(cleared)
