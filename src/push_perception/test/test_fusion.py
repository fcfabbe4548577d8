import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from push_core import Estimate, Pose2D, Scene
from push_core.pose import wrap
from push_perception.camera import calibration_covariance
from push_perception.fusion import FRAMES, Fusion

SCENE = Scene.example()
SIGMAS = np.array([0.0002, 0.0002, 0.003])


def frames(count, scene=SCENE, noise=1.0, speed_m_s=0.0, yaw=0.0):
    rng, covariance = np.random.default_rng(1), np.diag(SIGMAS**2) + calibration_covariance(scene)
    for i in range(1, count + 1):
        x, y, turn = noise * rng.normal(0, SIGMAS)
        yield Estimate(Pose2D(x + speed_m_s * i / 30, y, wrap(yaw + turn)), covariance, i / 30)


def fuse(estimates, scene=SCENE, after_s=0.0):
    return next(filter(None, map(Fusion(scene, after_s).add, estimates)), None)


def test_averages_across_the_seam_of_yaw():
    fused = fuse(frames(20, yaw=math.pi))
    assert abs(wrap(fused.pose.yaw - math.pi)) < SIGMAS[2]
    assert fused.stamp_s == FRAMES / 30
    assert np.all(fused.covariance.diagonal() < SIGMAS**2)


def test_ignores_old_repeated_and_broken_frames():
    assert fuse(frames(30), after_s=0.5).stamp_s == pytest.approx(0.5 + FRAMES / 30)
    assert fuse(list(frames(1)) * 30) is None
    assert fuse(frames(30, noise=math.nan)) is None


@pytest.mark.parametrize("speed_m_s", [0.01, 0.08])
def test_waits_while_the_object_moves(speed_m_s):
    assert fuse(frames(60, speed_m_s=speed_m_s)) is None


def test_keeps_error_that_is_common_to_the_frames():
    assert fuse(frames(20, noise=0.0)).covariance.diagonal() == pytest.approx(SIGMAS**2)
    scene = SCENE.replace(camera={**dict(SCENE.camera), "error": 0.001})
    assert np.all(fuse(frames(20, scene), scene).covariance.diagonal()[:2] > 0.001**2)


def test_looks_for_longer_while_that_helps_to_confirm_a_goal():
    finer = Fusion(SCENE, 0.0, yaw_tolerance_rad=4 * SIGMAS[2])
    short, long = fuse(frames(90)), next(filter(None, map(finer.add, frames(90))))
    assert long.stamp_s > 2 * short.stamp_s
    assert long.covariance[2, 2] < (0.7 * SIGMAS[2]) ** 2 < short.covariance[2, 2]


def test_a_look_ends_early_if_its_first_result_is_enough_and_does_not_wait_for_a_lucky_one():
    for answers, is_short in [([True], True), ([False, True], False)]:
        verdicts = iter(answers)
        finer = Fusion(SCENE, 0.0, yaw_tolerance_rad=4 * SIGMAS[2], is_enough=partial(next, verdicts))
        assert (next(filter(None, map(finer.add, frames(90)))).stamp_s == FRAMES / 30) == is_short


def test_a_long_look_does_not_average_out_error_that_never_changes():
    finer = Fusion(SCENE, 0.0, yaw_tolerance_rad=SIGMAS[2])
    fused = next(filter(None, map(finer.add, frames(90, noise=0.2))))
    assert np.all(fused.covariance.diagonal() > (0.95 * SIGMAS) ** 2)


def test_frames_that_a_driver_has_smoothed_count_as_fewer():
    held = [replace(each, stamp_s=each.stamp_s + i / 300) for each in frames(20) for i in range(6)]
    finest = [Fusion(SCENE, 0.0, yaw_tolerance_rad=0.0) for _ in range(2)]
    first = [
        next(filter(None, map(fusion.add, each)))
        for fusion, each in zip(finest, (held, frames(120)), strict=True)
    ]
    assert first[0].covariance[2, 2] > first[1].covariance[2, 2]


def test_a_quick_look_takes_three_frames_at_rest_and_is_no_surer_than_one():
    def quickly(estimates):
        return next(
            filter(None, map(Fusion(SCENE, 0.0, yaw_tolerance_rad=0.0, quick=True).add, estimates)), None
        )

    fused = quickly(frames(20))
    assert (fused.stamp_s, fused.covariance.diagonal()) == (3 / 30, pytest.approx(SIGMAS**2))
    assert quickly(frames(60, speed_m_s=0.03)) is None


def test_a_look_waits_for_the_check_against_the_ball_and_keeps_what_that_adds():
    estimates, doubt = list(frames(30)), np.diag([1e-6, 1e-6, 0])
    estimates[12:] = [replace(each, covariance=each.covariance + doubt) for each in estimates[12:]]
    fused = next(filter(None, map(Fusion(SCENE, 0.0, 0.01, settled_s=10.5 / 30).add, estimates)))
    assert fused.stamp_s == 13 / 30
    assert np.all(fused.covariance.diagonal()[:2] > 0.95e-6)
