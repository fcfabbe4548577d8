"""A goal that gets no nearer takes long looks, which alone check the camera, before it gives up."""

from itertools import cycle
from types import SimpleNamespace

import pytest

from push_arm import Execution
from push_controller import PoseGoal, PushPlanner, run_goal
from push_core import ErrorCode, Estimate, Pose2D, PushError, Scene


@pytest.mark.parametrize("moves", [True, False])
@pytest.mark.parametrize("code", [ErrorCode.CAMERA_FAULT, ErrorCode.NO_PROGRESS])
def test_futile_pushes_are_blamed_on_the_model_only_if_the_camera_is_sound(code, moves):
    sides, places = cycle([-1, 1] if moves else [2]), [Pose2D(0.01 if moves else 0.02, 0, 0)]

    def observe(after_s, quick=False):
        if code is ErrorCode.CAMERA_FAULT and not quick:
            raise PushError(code, "the ball is seen aside")
        return Estimate(places[-1])

    def overshoot(push, *_):
        places.append(Pose2D(0.01 * next(sides), 0, 0))
        return Execution(push, 0.0)

    done = run_goal(
        PushPlanner(Scene.example(), PoseGoal(Pose2D(0, 0, 0))),
        SimpleNamespace(observe=observe, sight=lambda: None),
        SimpleNamespace(execute=overshoot, tip=lambda: None),
    )
    assert (done.error_code, done.pushes > (3 if moves else 1)) == (code, True), done.error_msg
