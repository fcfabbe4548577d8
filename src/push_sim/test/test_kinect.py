import math

import numpy as np
import pytest

from push_core import Obstacle, Pose2D, Scene
from push_core.pose import into_frame
from push_perception import Tracker
from push_sim.kinect.camera import Flaws, Kinect

SCENE = Scene.example()
POSE = Pose2D(0.1, -0.05, 0.5)
TIP = (0.05, -0.14, 0.025)


def table_points(kinect, depth_m):
    return (
        kinect.intrinsics.points(depth_m) @ kinect.table_from_camera[:3, :3].T
        + kinect.table_from_camera[:3, 3]
    )


@pytest.mark.parametrize(
    "shape", [{"box": (0.12, 0.1)}, {"disc": 0.05}, {"polygon": [(0, 0), (0.1, 0), (0.03, 0.03), (0, 0.1)]}]
)
def test_exact_depth_lies_on_the_top_and_the_walls(shape):
    kinect = Kinect(SCENE.replace(object={**shape, "height": 0.05}))
    depth_m = kinect.ideal(POSE, None)
    points = table_points(kinect, depth_m)[depth_m < kinect.ideal(None, None)]
    footprint = kinect.scene.object.footprint
    distances_m, on_top = footprint.distances(into_frame(POSE, points[:, :2])), points[:, 2] > 0.05 - 1e-6
    assert min(on_top.sum(), (~on_top).sum()) > 300
    assert distances_m[on_top].max() < 1e-6
    assert np.abs(distances_m[~on_top]).max() < 1e-6


def test_noise_has_a_kinects_size_steps_and_holes():
    kinect = Kinect(SCENE, seed=1)
    depth_mm, ideal_m = kinect.render(POSE, TIP), kinect.ideal(POSE, TIP)
    assert (depth_mm.dtype, depth_mm.shape) == (np.uint16, (480, 640))
    patch = np.s_[220:250, 60:260]
    errors_mm, z = depth_mm[patch] - ideal_m[patch] * 1000, ideal_m[patch].mean()
    assert abs(errors_mm.mean()) < 0.1
    assert 1 < errors_mm.std() / (1.2 + 1.9 * (z - 0.4) ** 2) < 1.3
    assert np.diff(np.unique(depth_mm[patch])).mean() == pytest.approx(2.87 * z**2, rel=0.1)
    assert np.sum(depth_mm == 0) > np.sum(kinect.render(None, None) == 0) + 1000


def test_frames_repeat_with_the_seed_only():
    first, again = (Kinect(SCENE, seed=3) for _ in range(2))
    frame = first.render(POSE, TIP)
    assert np.array_equal(frame, again.render(POSE, TIP))
    assert not np.array_equal(frame, first.render(POSE, TIP))


def test_extra_depth_and_new_obstacles_show():
    kinect, extra_m = Kinect(SCENE), np.zeros((480, 640))
    extra_m[:50] = 0.7
    assert np.median(kinect.render(None, None, extra_m)[:40]) == pytest.approx(700, abs=2)
    kinect.scene = SCENE.replace(obstacles=[Obstacle(disc=0.03, height=0.09, pose=(0, 0, 0))])
    assert table_points(kinect, kinect.ideal(None, None))[..., 2].max() == pytest.approx(0.09)


def test_flaws_have_their_stated_size():
    kinect = Kinect(SCENE, flaws=Flaws(shift_m=0.001, turn_rad=0.002))
    error = np.linalg.inv(SCENE.camera.matrix) @ kinect.table_from_camera
    assert np.linalg.norm(error[:3, 3]) == pytest.approx(0.001)
    assert math.acos((np.trace(error[:3, :3]) - 1) / 2) == pytest.approx(0.002)
    warped, sound = Kinect(SCENE, flaws=Flaws(warp_m=0.003)), Kinect(SCENE)
    difference_mm = (warped.render(None, None) * 1.0 - sound.render(None, None))[120:400, 120:520]
    assert 0.7 < np.ptp(difference_mm.reshape(7, 40, 10, 40).mean(axis=(1, 3))) < 3.3


def test_the_trackers_covariance_is_honest_under_the_hand():
    rng, kinect = np.random.default_rng(0), Kinect(SCENE)
    tracker, squares = Tracker(SCENE, kinect.intrinsics), []
    for _ in range(40):
        pose = Pose2D.of(rng.uniform([-0.25, -0.15, -0.7], [0.25, 0.15, 0.7]))
        estimate = tracker.update(kinect.render(pose, (pose.x + 0.04, pose.y - 0.09, 0.025)) * 0.001)
        error = np.subtract(estimate.pose, pose)
        assert math.hypot(*error[:2]) < 0.001
        squares.append(error @ np.linalg.solve(estimate.covariance, error))
    assert 0.8 < np.mean(squares) < 3.5  # 3 is exact. A crisp box cannot be told from one that is nearly so.


def test_a_soft_object_has_round_edges_and_swollen_faces():
    kinect = Kinect(SCENE, flaws=Flaws(rounding_m=0.005, bulge_m=0.002))
    depth_m = kinect.ideal(POSE, None)
    points = table_points(kinect, depth_m)[depth_m < kinect.ideal(None, None)]
    outside_m = SCENE.object.footprint.distances(into_frame(POSE, points[:, :2]))
    above_m = points[:, 2] - SCENE.object.height
    assert above_m.max() == pytest.approx(0.002, abs=0.0001)
    assert 0.001 < outside_m.max() < 0.003
    assert np.hypot(outside_m, above_m).min() > 0.0005


def test_stereo_noise_is_alike_in_neighbouring_pixels_and_frames():
    kinect, patch = Kinect(SCENE, flaws=Flaws(stereo=True)), np.s_[150:330, 150:480]
    first, second = (kinect.render(None, None)[patch] - 1000 * kinect.ideal(None, None)[patch] for _ in "12")
    assert 1 < first.std() < 3
    assert np.corrcoef(first[:, 2:].ravel(), first[:, :-2].ravel())[0, 1] > 0.8
    assert np.corrcoef(first.ravel(), second.ravel())[0, 1] == pytest.approx(0.5, abs=0.15)


def test_holes_are_filled_from_the_background():
    holed, filled = (
        Kinect(SCENE, flaws=Flaws(fills_holes=fills)).render(POSE, None) for fills in (False, True)
    )
    inner = np.s_[100:-100, 100:-100]
    assert filled[inner].all()
    assert np.array_equal(filled[holed > 0], holed[holed > 0])
    heights_m = table_points(Kinect(SCENE), filled / 1000)[inner][holed[inner] == 0, 2]
    assert np.median(heights_m) < 0


@pytest.mark.parametrize(
    ("flaws", "box"),
    [
        (Flaws(fills_holes=True), (0.12, 0.10)),
        (Flaws(rounding_m=0.006, bulge_m=0.002), (0.122, 0.098)),
        (Flaws(rounding_m=0.004, bulge_m=0.001, stereo=True, fills_holes=True), (0.117, 0.102)),
    ],
)
def test_flawed_frames_are_tracked_within_the_covariance(flaws, box):
    rng, kinect = (
        np.random.default_rng(1),
        Kinect(SCENE.replace(object={"box": box, "height": 0.07}), flaws=flaws),
    )
    tracker, squares = Tracker(SCENE, kinect.intrinsics), []
    for _ in range(8):
        pose = Pose2D.of(rng.uniform([-0.25, -0.15, -0.7], [0.25, 0.15, 0.7]))
        estimate = tracker.update(kinect.render(pose, None) * 0.001)
        error = np.subtract(estimate.pose, pose)
        assert math.hypot(*error[:2]) < 0.003
        squares.append(error @ np.linalg.solve(estimate.covariance, error))
    assert np.mean(squares) < 4.5
    assert max(squares) < 14
    other = Obstacle(box=(0.134, 0.10), height=0.07, pose=pose)
    kinect.set_clutter([other])
    assert tracker.update(kinect.render(None, None) * 0.001) is None


def test_a_soft_box_of_the_right_size_draws_no_warning():
    kinect = Kinect(SCENE, flaws=Flaws(rounding_m=0.003, bulge_m=0.0005), hand="flange")
    tracker = Tracker(SCENE, kinect.intrinsics)
    for x in np.linspace(-0.2, 0.2, 20):
        assert tracker.update(kinect.render(Pose2D(x, 0.05, x), (x - 0.07, 0.05, 0.03)) * 0.001)
        assert tracker.size_warning is None


def test_a_grainy_table_widens_the_covariance_of_a_small_object():
    scene = SCENE.replace(object={"box": (0.06, 0.05), "height": 0.03})
    kinect = Kinect(scene, flaws=Flaws(stereo=True))
    for x in np.linspace(-0.2, 0.2, 8):
        estimate = Tracker(scene, kinect.intrinsics).update(kinect.render(Pose2D(x, 0.0, 0.3), None) * 0.001)
        assert estimate.covariance.diagonal()[:2].min() > 0.0005**2


@pytest.mark.parametrize("yaw", [0.0, 0.8, 1.6, 2.4])
def test_a_box_is_found_with_the_holder_over_the_middle_of_its_top(yaw):
    kinect, pose, tip = Kinect(SCENE), Pose2D(-0.072, 0.091, yaw), (-0.059, -0.014, 0.025)
    seen = Tracker(SCENE, kinect.intrinsics, yaw).update(kinect.render(pose, tip) * 0.001, tip=tip)
    assert seen.pose == pytest.approx(pose, abs=0.01)
    assert seen.pose[:2] == pytest.approx(pose[:2], abs=0.0015)


@pytest.mark.parametrize("tip", [(0.3, 0.25, 0.22), (0.1, 0.0, 0.025)])
def test_a_base_of_the_objects_size_with_a_lid_on_it_is_not_the_object(tip):
    kinect = Kinect(SCENE, clutter=[Obstacle(box=(0.104, 0.084), height=0.082, pose=(0, 0, 0))])
    assert not Tracker(SCENE, kinect.intrinsics).update(kinect.render(Pose2D(0, 0, 0), tip) * 0.001, tip=tip)


def test_the_stick_is_not_taken_for_the_wall_that_it_hides():
    kinect, pose, tip = Kinect(SCENE), Pose2D(0.0528, -0.0028, 0.3391), (0.0066, -0.0839, 0.025)
    frames = [kinect.render(pose, tip) * 0.001 for _ in range(8)]
    seen = [Tracker(SCENE, kinect.intrinsics).update(each, tip=tip) for each in frames]
    assert sum(bool(each and math.dist(each.pose[:2], pose[:2]) < 0.003) for each in seen) >= 7
