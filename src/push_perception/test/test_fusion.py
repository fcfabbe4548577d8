import math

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
