"""Tracking through real lenses, and with depth in other units."""

import numpy as np
import pytest

from push_core import InputError, Scene
from push_core.scene.editing import changed_scene
from push_perception import Intrinsics, Tracker
from push_perception.lens import raw_pixels, rectifier

TILTED = Scene.example()
OVERHEAD = TILTED.replace(camera={"position": [0, 0, 0.8], "orientation": [1, 0, 0, 0]})
POSES = [(0.3, 0.18, 0.4), (-0.25, -0.1, -0.9), (0.02, 0.03, 0.0)]
DISTORTIONS = {
    "plumb_bob": (-0.2, 0.1, 0.002, -0.003, 0.02),
    "rational_polynomial": (4.7247, 3.2092, 0, 0.0001, 0.1706, 5.0559, 4.7758, 0.8865),
    "equidistant": (0.05, -0.02, 0.01, -0.003),
}


def distorting(model):
    return Intrinsics(503.8, 505.0, 333.0, 328.5, DISTORTIONS[model], model)


def rays_of(lens, shape=(576, 640)):
    pixels = np.dstack(np.indices(shape)[::-1])
    slopes = np.zeros(pixels.shape)
    for _ in range(15):
        slopes = np.clip(slopes + (pixels - raw_pixels(lens, slopes)) / lens.fx, -1.1, 1.1)
    return np.dstack([slopes, np.ones(shape)])


def assert_tracked(estimate, pose):
    error_m = np.subtract(estimate.pose, pose)[:2]
    assert np.linalg.norm(error_m) < 0.001
    assert error_m @ np.linalg.solve(estimate.covariance[:2, :2], error_m) < 3.5**2


@pytest.mark.parametrize(
    ("model", "pixel"),
    [
        ("plumb_bob", (569.3089, 186.4113)),
        ("rational_polynomial", (560.4189, 191.7339)),
        ("equidistant", (563.9227, 189.6164)),
    ],
)
def test_rays_land_where_opencv_4_11_projects_them(model, pixel):
    assert raw_pixels(distorting(model), np.array([0.5, -0.3])) == pytest.approx(pixel, abs=0.001)


@pytest.mark.parametrize("model", DISTORTIONS)
def test_the_object_is_tracked_through_a_distorting_lens(render, model):
    lens = distorting(model)
    rays = rays_of(lens)
    for scene in (OVERHEAD, TILTED):
        for pose in POSES:
            assert_tracked(Tracker(scene, lens).update(render(scene, pose, rays=rays)), pose)


def test_the_scenes_correction_applies_on_top_of_the_drivers_intrinsics(render):
    true = Intrinsics(575.8, 575.8, 317.0 + 5.87, 234.0, (-0.06, 0.1))
    keys = {"focal_scale": 575.8 / 587, "principal_shift": [0.01, 0], "radial": [-0.06, 0.1]}
    scene = changed_scene(TILTED, {"camera": {**keys, "depth_scale": 0.25}})
    tracker, rays = Tracker(scene, Intrinsics(587.0, 587.0, 317.0, 234.0)), rays_of(true, (480, 640))
    assert_tracked(tracker.update(4 * render(scene, POSES[0], rays=rays)), POSES[0])


def test_resampling_blends_no_depths_and_moves_no_edge():
    lens, depth_m = Intrinsics(580.0, 580.0, 320.0, 240.0, (0.01,)), np.ones((480, 640))
    rectify = rectifier(lens, depth_m.shape)
    for edge in range(400, 600, 25):
        depth_m[:, :edge], depth_m[:, edge:] = 1, 2
        rows = rectify(depth_m)[220:260, 100:-20]
        assert set(rows.ravel()) == {1, 2}
        column = 99.5 + np.mean(np.sum(rows == 1, axis=1))
        slope = np.array([(column - rectify.pinhole.cx) / rectify.pinhole.fx, 0])
        assert raw_pixels(lens, slope)[0] == pytest.approx(edge - 0.5, abs=0.1)


def test_a_polynomial_that_turns_back_shows_nothing_twice():
    lens = Intrinsics(400.0, 400.0, 320.0, 240.0, (-0.3,))
    rectify = rectifier(lens, (480, 640))
    slopes = rectify.pinhole.points(np.ones(rectify.seen.shape))[rectify.seen][:, :2]
    assert np.hypot(*slopes.T).max() == pytest.approx((1 / 0.9) ** 0.5, abs=0.02)


@pytest.mark.parametrize(("model", "distortion"), [("fov", [0.9]), ("rational_polynomial", [0.1] * 12)])
def test_an_unknown_distortion_is_named(model, distortion):
    with pytest.raises(InputError, match=f"{model}.*rectified images"):
        Intrinsics(500.0, 500.0, 320.0, 240.0, distortion, model)
    assert Intrinsics(500.0, 500.0, 320.0, 240.0, [0.0] * len(distortion), model).is_pinhole
