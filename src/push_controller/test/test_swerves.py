"""Pushes in which the object does not go where it was predicted to."""

from contextlib import suppress

import numpy as np
import pytest

from push_arm import Stage
from push_controller.execution.swerves import Swerved, SwerveWatch
from push_controller.planning.limits import Limits
from push_controller.planning.plan import Plan
from push_core import Estimate, Pose2D, Push, Scene

WALL = {"box": (0.6, 0.02), "height": 0.05, "pose": (0.0, -0.21, 0.0)}
SCENE = Scene.example().replace(camera=None, object={"disc": 0.05, "height": 0.03}, obstacles=[WALL])


def last_y(start_y, predicted_y, true_y, late_s=0.0):
    """Where an object that heads for `true_y` at 0.1 m/s is when its push ends."""
    sights, y = [], start_y
    watch = SwerveWatch(SCENE, Limits(SCENE), lambda: sights[-1])
    watch.expect(Plan(Pose2D(0, start_y, 0), Push((0, 0), (0, 0)), Pose2D(0, predicted_y, 0), np.ones(3), {}))
    with suppress(Swerved):
        for now_s in np.arange(0, abs(true_y - start_y) / 0.1 + 1e-6, 0.02):
            speed = 0.1 * np.sign(true_y - start_y)
            y, seen_s = start_y + speed * now_s, max(now_s - late_s, 0.0)
            sights.append(Estimate(Pose2D(0, start_y + speed * seen_s, 0), stamp_s=seen_s))
            watch(Stage.PUSH, now_s)
    return y


@pytest.mark.parametrize("late_s", [0.0, 0.1])
@pytest.mark.parametrize("limit_y", [0.25, -0.14], ids=["edge", "clearance"])
def test_an_object_that_overshoots_towards_a_limit_is_stopped_with_room_to_brake(limit_y, late_s):
    y = last_y(0.4 * limit_y, 0.6 * limit_y, 2 * limit_y, late_s)
    assert 0.005 < abs(limit_y) - abs(y) < 0.02


@pytest.mark.parametrize(
    "ys", [(0.15, 0.248, 0.248), (0.0, 0.02, 0.1), (0.252, 0.1, 0.2)], ids=["docks", "has room", "leaves"]
)
def test_a_push_that_keeps_to_its_plan_or_has_room_is_finished(ys):
    assert last_y(*ys) == pytest.approx(ys[-1], abs=0.0021)
