import math

import numpy as np
import pytest
from scipy.signal import butter, lfilter
from scipy.spatial.transform import Rotation

from push_core import Estimate, Pose2D, PushError, Scene
from push_core.scene.equipment import MARKER_ERROR_M
from push_perception.outside.marker import object_estimate
from push_perception.outside.source import OutsideSource

TRUE = np.array([0.1, -0.05, 3.141])


def fuse(offsets, rate_hz=30, stated=0.0, source=None, quick=False):
    fuser = (source or OutsideSource(bias_m=0.0)).look(quick)
    estimates = (
        Estimate(Pose2D.of(TRUE + each), stated * np.eye(3), i / rate_hz) for i, each in enumerate(offsets)
    )
    return next(filter(None, map(fuser.add, estimates)), None)


def test_exact_poses_are_taken_as_soon_as_they_rest():
    fused = fuse([(0.002, 0, 0), (0.001, 0, 0), *np.zeros((9, 3))], rate_hz=1)
    assert (fused.pose, fused.stamp_s, fused.covariance.any()) == (tuple(TRUE), 4, False)


@pytest.mark.parametrize(("noise_m", "smoothing"), [(0.0003, 0), (0.001, 0), (0.002, 0), (0.0005, 0.6)])
def test_noise_that_nobody_stated_is_measured(noise_m, smoothing):
    rng, sigmas, errors = np.random.default_rng(0), [], []
    for _ in range(40):
        noise = rng.normal(0, [noise_m, noise_m, 5 * noise_m], (300, 3))
        fused = fuse(lfilter([(1 - smoothing**2) ** 0.5], [1, -smoothing], noise, axis=0))
        sigmas.append(np.sqrt(fused.covariance.diagonal()[:2]))
        errors.append(fused.pose[:2] - TRUE[:2])
    assert np.mean(np.abs(errors) > 3 * np.array(sigmas)) < 0.02
    assert np.max(sigmas) < 0.0005


@pytest.mark.parametrize("noise_m", [0.0, 0.001])
def test_an_object_that_creeps_is_not_at_rest(noise_m):
    noise = np.random.default_rng(0).normal(0, noise_m, (300, 3))
    assert fuse(noise + np.outer(np.arange(300) / 30, [0.005, 0, 0])) is None


def test_a_source_that_has_proved_exact_needs_only_three_poses():
    source, at_rest = OutsideSource(), np.zeros((99, 3))
    assert fuse([(0.005, 0, 0), *at_rest], source=source).stamp_s > 1.5
    fused = fuse(at_rest, source=source)
    assert (fused.stamp_s, fused.covariance.any()) == (2 / 30, False)


@pytest.mark.parametrize("repeats", [3, 6])
def test_noisy_poses_that_are_repeated_are_not_taken_for_exact(repeats):
    rng = np.random.default_rng(0)
    for _ in range(10):
        fused = fuse(np.repeat(rng.normal(0, 0.001, (200, 3)), repeats, axis=0), rate_hz=60)
        assert (np.abs(fused.pose[:2] - TRUE[:2]) < 3.5 * np.sqrt(fused.covariance.diagonal()[:2])).all()


def test_a_noisy_source_that_holds_its_last_pose_keeps_its_noise():
    source, noise = OutsideSource(0.0), np.random.default_rng(0).normal(0, 0.001, (300, 3))
    fuse(noise, source=source)
    assert np.sqrt(fuse([noise[-1]] * 300, source=source).covariance[0, 0]) == pytest.approx(0.001, rel=0.2)


def test_a_fast_source_is_watched_for_long_enough_to_see_a_creep():
    noise = np.random.default_rng(0).normal(0, 0.0002, (1000, 3))
    assert fuse(noise + np.outer(np.arange(1000) / 240, [0.002, 0, 0]), rate_hz=240) is None


def test_a_fine_source_that_drifts_a_little_is_at_rest_with_that_error():
    noise = np.random.default_rng(0).normal(0, 0.00002, (300, 3))
    fused = fuse(noise + np.outer(np.arange(300) / 30, [0.0001, 0, 0]))
    assert abs(fused.pose.x - TRUE[0]) < 3 * np.sqrt(fused.covariance[0, 0]) < 0.001


def test_noise_along_a_diagonal_keeps_its_direction():
    fused = fuse(np.outer(np.random.default_rng(0).normal(0, 0.001, 300), [1, 1, 0]))
    assert fused.covariance[0, 1] == pytest.approx(fused.covariance[0, 0], rel=0.01)


def test_a_stated_error_that_does_not_show_as_scatter_is_kept():
    noise = np.random.default_rng(0).normal(0, 0.0002, (300, 3))
    assert np.sqrt(fuse(noise, stated=0.001**2).covariance[0, 0]) > 0.00095


def watched(offsets, source=None):
    source = source or OutsideSource()
    estimates = [Estimate(Pose2D.of(TRUE + each), stamp_s=i / 30) for i, each in enumerate(offsets)]
    seen = list(map(source.watch, estimates))[-1]
    return np.sqrt(source.bias(seen).diagonal())


def test_a_noisy_source_that_freezes_is_refused_and_one_that_rounds_or_moves_may_rest():
    noise = np.random.default_rng(0).normal(0, 0.0003, (300, 3))
    watched(noise, noisy := OutsideSource())
    watched(np.repeat(noise, 6, axis=0), noisy)
    with pytest.raises(ValueError, match="repeats one pose"):
        watched([noise[0]] * 20, noisy)
    watched(noise, noisy)

    creep = np.outer(np.arange(300) / 30, [0.0001, 0, 0])
    chattering_push, held_by_hand = 500 * creep + noise * (0, 1, 1), noise[:30]
    for offsets in (0.0001 * (noise > 0), creep, chattering_push, 100 * noise, held_by_hand):
        watched([*offsets, *[offsets[-1]] * 300])
    for offsets in (0.0001 * (noise > 0), creep):
        quiet = OutsideSource()
        assert fuse(offsets, source=quiet).covariance.any()
        watched([offsets[0]] * 300, quiet)


def test_a_smoothed_source_that_freezes_is_refused_after_a_look():
    smooth = lfilter(*butter(2, 5, fs=30), np.random.default_rng(0).normal(0, 0.0003, (300, 3)), axis=0)
    fuse(smooth, source=(source := OutsideSource()))
    with pytest.raises(ValueError, match="repeats one pose"):
        watched([smooth[-1]] * 20, source)


def test_a_drift_that_is_slower_than_a_look_is_measured_while_the_object_rests():
    noise = np.random.default_rng(0).normal(0, 0.0005, (1800, 3))
    drift = np.outer(np.sin(np.arange(1800) / 30 * math.tau / 25), [0.002, 0, 0])
    assert watched(noise + drift)[0] == pytest.approx(0.002 / math.sqrt(2), rel=0.1)
    assert watched(noise)[0] < 0.0001


@pytest.mark.parametrize("noise_m", [0.0, 0.0003, 0.002])
def test_an_object_that_is_moved_by_hand_is_no_drift(noise_m):
    offsets = np.random.default_rng(0).normal(0, noise_m, (1800, 3))
    offsets[:, 0] += np.interp(np.arange(1800), [600, 615, 1200, 1260], [0, 0.006, 0.006, 0.1])
    assert watched(offsets)[0] < MARKER_ERROR_M


def test_a_noisy_source_that_states_nothing_is_taken_to_have_a_bias():
    noise = np.random.default_rng(0).normal(0, 0.0001, (300, 3))
    assert np.sqrt(fuse(noise, source=OutsideSource()).covariance[0, 0]) == pytest.approx(0.0005, rel=0.01)
    assert np.sqrt(fuse(noise, stated=0.0001**2, source=OutsideSource()).covariance[0, 0]) < 0.0001
    assert np.sqrt(fuse(0 * noise, source=OutsideSource(0.0002)).covariance[0, 0]) == pytest.approx(0.0002)


def placed(position, turn):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), position
    return matrix


ON_ITS_SIDE = {"frame": "tag", "position": [0.06, 0.01, 0.03], "orientation": [0.5, 0.5, 0.5, 0.5]}
TAGGED = Scene.example().replace(camera=None, marker=ON_ITS_SIDE)
CAMERA = placed([0.3, -0.5, 0.8], [2.0, 0.3, -0.2])


def seen_by_camera(table_from_object, covariance=0.0):
    in_camera = np.linalg.inv(CAMERA) @ table_from_object @ TAGGED.marker.matrix
    return object_estimate(TAGGED, in_camera, covariance * np.eye(6), CAMERA, 0.0)


def test_a_marker_on_the_objects_side_gives_its_pose_and_its_lever():
    estimate = seen_by_camera(placed([0.1, -0.05, 0], [0, 0, math.pi / 2]), covariance=1e-6)
    assert estimate.pose == pytest.approx((0.1, -0.05, math.pi / 2))
    # A marker at +y of the object that turns left, and stays in its place, takes the object to +x.
    assert estimate.covariance[2] == pytest.approx([0.06e-6, 0.01e-6, 1e-6])


@pytest.mark.parametrize(
    ("position", "turn", "reason"),
    [([0, 0, 0], [1.57, 0, 0], "tilted by 90°"), ([0, 0, 0.2], [0, 0, 0], "z = 0.23 m, not 0.03")],
)
def test_a_marker_that_is_toppled_or_lifted_gives_no_pose(position, turn, reason):
    with pytest.raises(PushError, match=f"OBJECT_LOST.*{reason}"):
        seen_by_camera(placed(position, turn))


def test_a_quick_look_is_short_and_honest_once_the_noise_is_known():
    source, rng = OutsideSource(0.0), np.random.default_rng(0)
    assert fuse(rng.normal(0, 0.001, (300, 3)), source=source, quick=True).stamp_s >= 1.5
    looks = [fuse(rng.normal(0, 0.001, (300, 3)), source=source, quick=True) for _ in range(100)]
    assert max(each.stamp_s for each in looks) < 0.6
    assert 0.7 < np.std([(each.pose.x - TRUE[0]) / each.covariance[0, 0] ** 0.5 for each in looks]) < 1.2
    assert fuse(np.outer(np.arange(300) / 30, [0.03, 0, 0]), source=source, quick=True) is None


@pytest.mark.parametrize("noise_m", [0.0003, 0.002])
@pytest.mark.parametrize("late", [1, 2, 4, 12])
def test_late_poses_and_flips_are_not_taken_for_noise(noise_m, late):
    offsets = np.random.default_rng(0).normal(0, noise_m, (300, 3))
    offsets[:late, 0] -= 0.06
    offsets[20::25, 2] += 0.5
    fused = fuse(offsets)
    assert np.sqrt(fused.covariance.diagonal()).max() < 0.2 * noise_m + 0.00015
    assert np.abs(fused.pose[:2] - TRUE[:2]).max() < 0.4 * noise_m
