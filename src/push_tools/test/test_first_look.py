"""A goal that begins with the arm where it spoils the camera's view."""

from types import SimpleNamespace

import numpy as np
import pytest

from push_controller import PoseGoal, PushPlanner, run_goal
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
    done, cleared = _run(Scene.example(), target_x, before_m, after_m)
    assert (done.error_code, cleared, done.pushes > 0) == (code, clearings, code is ErrorCode.NONE)


def test_the_arm_stays_if_the_calibration_is_too_rough_for_any_view():
    scene = Scene.example()
    done, cleared = _run(scene.replace(camera={**dict(scene.camera), "error": 0.001}), 0.05, 0.0002, 0.0002)
    assert (done.error_code, cleared) == (ErrorCode.INVALID_GOAL, 0)


def _run(scene, target_x, before_m, after_m):
    """The result and the number of parkings, if looks have these deviations before and after the first."""
    cleared = []
    with World(scene, start=Pose2D(0, 0, 0)) as world:

        def observe(after_s):
            return Estimate(world.object_pose(), np.diag([1, 1, 0]) * (after_m if cleared else before_m) ** 2)

        done = run_goal(
            PushPlanner(scene, PoseGoal(Pose2D(target_x, 0, 0))),
            SimpleNamespace(observe=observe),
            SimulatedCell(world).executor,
            clear_view=lambda: not cleared.append(1),
        )
    return done, len(cleared)
