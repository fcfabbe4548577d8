"""Finding the pusher's ball in the simulated Kinect's frames."""

import numpy as np
import pytest

from push_core import Pose2D, Scene
from push_perception.calibration.ball import Ball, BallNotSeen, ball_centre
from push_perception.calibration.transforms import transformed
from push_sim.kinect.camera import Kinect

SCENE = Scene.example()
BALL = Ball(0.0125, 0.006)
TIPS = np.array([(x, y, 0.1 + 0.04 * (x > y)) for x in np.linspace(-0.3, 0.3, 5) for y in (0, 0.2)])


def centre(kinect, tip, believed, ball=BALL, frames=5, range_error_m=0.0):
    depths_m = np.array([kinect.render(Pose2D(0, 0, 0), tuple(tip)) for _ in range(frames)]) / 1000
    depths_m[depths_m > 0] += range_error_m
    expected = transformed(np.linalg.inv(kinect.table_from_camera), np.array(believed))
    return ball_centre(depths_m, kinect.intrinsics, expected, kinect.table_from_camera[2, :3], ball)


def test_the_ball_is_found_without_bias_over_the_object_and_with_a_wrong_range():
    kinect, rng, misses_m = Kinect(SCENE, hand="flange"), np.random.default_rng(0), []
    for tip in rng.normal(TIPS, 0.002):
        found = centre(kinect, tip, rng.normal(tip, 0.002), range_error_m=0.004)
        seen = transformed(np.linalg.inv(kinect.table_from_camera), tip)
        misses_m.append(found * np.linalg.norm(seen) / np.linalg.norm(found) - seen)
        assert found[2] - seen[2] == pytest.approx(0.004, abs=0.002)
    assert np.abs(np.mean(misses_m, axis=0)).max() < 0.0002
    assert np.abs(misses_m).max() < 0.0007


def test_a_view_says_why_it_shows_no_ball():
    kinect = Kinect(SCENE, hand="flange")
    for tip, believed, ball, words in [
        ((0.6, 0, 0.1), (0.6, 0, 0.1), BALL, "out of view"),
        ((0, 0, 0.1), (0.1, 0, 0.1), BALL, "not where the arm says"),
        ((0, 0, 0.12), (0, 0, 0.12), Ball(0.008, 0.004), "size of pusher.radius"),
    ]:
        with pytest.raises(BallNotSeen, match=words):
            centre(kinect, tip, believed, ball, frames=2)
    overhead = Kinect(
        SCENE.replace(camera={"position": [0, 0, 1], "orientation": [1, 0, 0, 0]}), hand="flange"
    )
    with pytest.raises(BallNotSeen, match="hidden by the arm"):
        centre(overhead, (0.02, 0, 0.12), (0.02, 0, 0.12), frames=2)
