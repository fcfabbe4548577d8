import math
import re
import subprocess
import sys

import numpy as np
import pytest

from push_core import ErrorCode, InputError, Obstacle, Scene
from push_core.pose import pose_errors
from push_perception import Intrinsics, Tracker

SCENE = Scene.example()
POSE = (0.08, -0.05, 0.4)
ELL = [(0.05, 0.05), (0.19, 0.05), (0.19, 0.09), (0.09, 0.09), (0.09, 0.16), (0.05, 0.16)]


def assert_at(estimate, pose, distance_m=0.0008, angle_deg=0.4):
    distance, angle = pose_errors(estimate.pose, pose)
    assert distance < distance_m
    assert math.degrees(angle) < angle_deg


@pytest.mark.parametrize("noise_m", [0.0, 0.002])
@pytest.mark.parametrize(
    ("prism", "pose"),
    [
        ({"box": (0.12, 0.10), "height": 0.07}, POSE),
        ({"box": (0.25, 0.06), "height": 0.012}, (-0.2, 0.1, -1.2)),
        ({"disc": 0.03, "height": 0.04}, (0.3, 0.2, 0.0)),
        ({"polygon": ELL, "height": 0.03}, (0.0, 0.05, 2.8)),
        ({"polygon": [(0, 0), (0.15, 0), (0, 0.12)], "height": 0.02}, (-0.1, -0.1, -2.0)),
    ],
)
def test_finds_any_footprint_with_no_first_guess(render, lens, prism, pose, noise_m):
    scene = SCENE.replace(object=prism)
    estimate = Tracker(scene, lens).update(render(scene, pose, noise_m=noise_m), stamp_s=7.0)
    assert_at(estimate, pose)
    assert estimate.stamp_s == 7.0
    assert np.linalg.eigvalsh(estimate.covariance).min() > 0


@pytest.mark.parametrize("scale", [0.5, 2.0])
def test_reads_other_resolutions_and_nan_holes(render, lens, scale):
    depth = render(SCENE, POSE, scale=scale)
    depth[np.random.default_rng(0).random(depth.shape) < 0.03] = np.nan
    assert_at(Tracker(SCENE, lens.strided(1 / scale)).update(depth), POSE, 0.001)


def test_yaw_starts_smallest_and_stays_continuous_over_big_jumps(render, lens):
    tracker = Tracker(SCENE, lens)
    for step in range(7):
        x, yaw = 0.09 * (step % 2), 0.2 + step * math.radians(68)
        assert_at(tracker.update(render(SCENE, (x, 0.0, yaw - math.pi), seed=step)), (x, 0.0, yaw))


def test_start_yaw_picks_the_twin(render, lens):
    assert_at(Tracker(SCENE, lens, start_yaw=3.0).update(render(SCENE, POSE)), (*POSE[:2], POSE[2] + math.pi))


def test_says_when_the_object_is_gone_and_finds_it_again(render, lens):
    tracker = Tracker(SCENE, lens)
    assert tracker.update(render(SCENE, POSE))
    assert tracker.update(render(SCENE, None)) is None
    assert tracker.problem.code is ErrorCode.OBJECT_LOST
    assert_at(tracker.update(render(SCENE, (-0.25, 0.15, 1.0))), (-0.25, 0.15, 1.0))
    assert tracker.problem is None


@pytest.mark.parametrize(
    "other",
    [
        {"box": (0.135, 0.10), "height": 0.07},
        {"box": (0.105, 0.10), "height": 0.07},
        {"box": (0.30, 0.25), "height": 0.07},
        {"box": (0.12, 0.10), "height": 0.08},
        {"disc": 0.06, "height": 0.07},
    ],
)
def test_does_not_take_another_thing_for_the_object(render, lens, other):
    tracker = Tracker(SCENE, lens)
    assert tracker.update(render(SCENE, POSE))
    assert tracker.update(render(SCENE, None, [Obstacle(**other, pose=POSE)])) is None


def test_refuses_to_choose_between_doubles_until_one_is_an_obstacle(render, lens):
    double = Obstacle(**SCENE.object.model_dump(), pose=(-0.2, 0.1, 0.0))
    tracker, depth = Tracker(SCENE, lens), render(SCENE, POSE, [double])
    assert tracker.update(depth) is None
    assert "two things" in tracker.problem.message
    tracker.scene = SCENE.replace(obstacles=[double])
    assert_at(tracker.update(depth), POSE)


@pytest.mark.parametrize("known", [True, False])
def test_a_neighbour_of_the_same_height_may_touch(render, lens, known):
    neighbour = Obstacle(box=(0.05, 0.05), height=0.07, pose=(0.085, 0.0, 0.0))
    scene = SCENE.replace(obstacles=[neighbour] * known)
    assert_at(Tracker(scene, lens).update(render(SCENE, (0, 0, 0), [neighbour])), (0, 0, 0))


def test_calibration_error_is_in_the_covariance(render, lens):
    scene = SCENE.replace(camera={**dict(SCENE.camera), "error": 0.002})
    covariance = Tracker(scene, lens).update(render(scene, POSE)).covariance
    assert np.sqrt(covariance.diagonal()[:2]) == pytest.approx(0.002, rel=0.05)


@pytest.mark.parametrize("box", [(0.124, 0.10), (0.118, 0.10), (0.116, 0.096)])
def test_a_size_that_is_slightly_wrong_is_in_the_covariance(render, lens, box):
    estimate = Tracker(SCENE, lens).update(render(SCENE, None, [Obstacle(box=box, height=0.07, pose=POSE)]))
    error_m = np.subtract(estimate.pose, POSE)[:2]
    assert error_m @ np.linalg.solve(estimate.covariance[:2, :2], error_m) < 3**2


@pytest.mark.parametrize("box", [(0.123, 0.103), (0.117, 0.097)])
def test_refines_and_names_a_size_that_is_wrong(render, lens, box):
    tracker = Tracker(SCENE, lens)
    assert all(tracker.update(render(SCENE, POSE, seed=seed)) for seed in range(2))
    depth = render(SCENE, None, [Obstacle(box=box, height=0.07, pose=POSE)])
    assert_at(tracker.update(depth), POSE)
    assert tracker.size_warning is None  # One frame against two proves nothing.
    assert all(tracker.update(depth) for _ in range(2))
    sides_mm = [int(word) for word in tracker.size_warning.split() if word.isdigit()]
    assert sides_mm == pytest.approx([1000 * box[0], 1000 * box[1], 120, 100], abs=1.01)


def test_remembers_the_size_while_a_side_is_hidden(render, lens):
    larger, pose = SCENE.replace(object={"box": (0.12, 0.104), "height": 0.07}), (0.0, 0.0, 0.0)
    clear, tracker = render(larger, pose), Tracker(SCENE, lens)
    heights_m = lens.points(clear) @ SCENE.camera.matrix[2, :3] + SCENE.camera.position[2]
    hidden, far_row = clear.copy(), np.flatnonzero((heights_m > 0.06).any(axis=1))[0]
    hidden[far_row - 12 : far_row + 8] = 0.5
    assert tracker.update(clear)
    assert_at(tracker.update(hidden), pose)
    assert abs(Tracker(SCENE, lens).update(hidden).pose.y) > 0.0015


def test_the_same_view_again_and_again_makes_the_tracker_no_surer(render, lens):
    scene = SCENE.replace(object={"polygon": [(0, 0), (0.066, 0), (0.033, 0.057)], "height": 0.012})
    tracker, depth = Tracker(scene, lens), render(scene, POSE)
    variances = [tracker.update(depth).covariance.diagonal() for _ in range(25)]
    assert variances[-1] == pytest.approx(variances[1], rel=0.25)


def test_names_a_size_that_is_too_far_off(render, lens):
    tracker = Tracker(SCENE, lens)
    assert not tracker.update(render(SCENE, None, [Obstacle(box=(0.128, 0.1), height=0.07, pose=POSE)]))
    assert re.search(r"measures 12[789] x \d+ mm, not 120 x 100 mm", tracker.problem.message)


def test_unusable_settings_are_refused(lens):
    with pytest.raises(InputError, match="no camera"):
        Tracker(SCENE.replace(camera=None), lens)
    with pytest.raises(InputError, match="above the table"):
        Tracker(SCENE.replace(camera={**dict(SCENE.camera), "position": (0, 0, 0)}), lens)
    with pytest.raises(InputError, match="focal"):
        Intrinsics(0.0, 0.0, 320.0, 240.0)


def test_importing_stays_light():
    code = "import sys, push_perception.fusion; print({'open3d', 'torch', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_object_that_is_pushed_is_followed_without_a_search_at_ten_frames_a_second(render, lens, searches):
    scene = Scene.example()
    tracker = Tracker(scene, lens)
    for number, way_m in enumerate([0.0, 0.004, 0.014, 0.024, 0.034, 0.044, 0.044]):
        pose = (way_m, 0.0, 5 * way_m)
        estimate = tracker.update(render(scene, pose, seed=number), 0.1 * number)
        assert estimate.pose[:2] == pytest.approx(pose[:2], abs=0.001)
    assert len(searches) <= 2
