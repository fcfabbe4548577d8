import math

import numpy as np
import pytest

from push_core import InputError, Scene
from push_core.scene.equipment import LensCorrection
from push_perception.calibration.camera_fit import CameraEstimate, check_spread, fit_camera, rough_camera
from push_perception.calibration.corners import (
    PLACEMENT_ERROR_M,
    fit_base,
    placement_error_m,
    plan_touches,
)
from push_perception.calibration.transforms import nudged, separation, transformed
from push_perception.lens import NO_CORRECTION

SCENE = Scene.example().replace(
    robot={"base": {"position": [0, 0.55, 0], "orientation": [0, 0, -0.707, 0.707]}}
)
CAMERA = SCENE.camera.matrix
FAR_BASE = SCENE.robot.base.matrix
NEAR_BASE = nudged(FAR_BASE, np.array([0.004, -0.006, 0.02, -0.01, -0.08, 0.003]))
ASKEW = np.array([0.03, -0.03, 0.03, 0.02, 0.01, -0.02])
TIPS = np.array(
    [(x, y, 0.1 + 0.08 * (x * y > 0)) for x in np.linspace(-0.3, 0.3, 5) for y in (-0.15, 0, 0.1, 0.2)]
)
TABLE = TIPS * (1.2, 1.2, 0)


def within(frame, points):
    return transformed(np.linalg.inv(frame), np.asarray(points, float))


@pytest.mark.parametrize(("base", "third_is_corner"), [(NEAR_BASE, True), (FAR_BASE, False)])
def test_the_base_is_exact_although_the_table_is_not_quite_its_stated_size(base, third_is_corner):
    touches = plan_touches(SCENE, base, 0.78, 0.9)
    assert touches.third_is_corner == third_is_corner
    places = touches.places * (1.004, 0.995 if third_is_corner else 1, 1)
    places[2, 1] += 0.0 if third_is_corner else 0.06
    assert fit_base(touches, within(base, places), nudged(base, ASKEW)) == pytest.approx(base, abs=1e-7)


def test_the_stated_error_of_the_touches_is_what_a_shaky_hand_leaves():
    touches, rng = plan_touches(SCENE, NEAR_BASE, 0.78, 0.9), np.random.default_rng(0)
    corners = touches.places[1] * [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (-1, -1, 1)]
    shaky = within(NEAR_BASE, rng.normal(touches.places, PLACEMENT_ERROR_M, (40, 3, 3)))
    placed = [transformed(fit_base(touches, tips, NEAR_BASE), within(NEAR_BASE, corners)) for tips in shaky]
    assert (placed - corners)[..., :2].std() == pytest.approx(placement_error_m(touches), rel=0.2)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda places: places[[0, 1, 1]], "touches 2 and 3 are at the same place"),
        (lambda places: np.array([*places[:2], places[:2].mean(axis=0)]), "on a line"),
        (lambda places: places[[1, 0, 2]], "out of square"),
        (lambda places: places + np.outer([0, 0, 1], [0.004, 0, 0]), "out of square"),
        (lambda places: places * (1.01, 1, 1), "side 0.909 m, not 0.900"),
        (lambda places: places * (1, 0.98, 1), "side 0.58. m, not 0.600"),
        (lambda places: places * (-1, 1, 1), "left and right were swapped"),
        (lambda places: places * (-1, -1, 1), "180° from robot.base"),
    ],
)
def test_wrong_touches_are_refused(spoil, words):
    touches = plan_touches(SCENE, NEAR_BASE, 0.78, 0.9)
    with pytest.raises(InputError, match=words):
        fit_base(touches, within(NEAR_BASE, spoil(touches.places)), NEAR_BASE)


def test_touches_must_be_in_reach_and_far_apart():
    with pytest.raises(InputError, match="smaller rectangle"):
        plan_touches(SCENE.replace(table={"size": [2.0, 0.6]}), FAR_BASE, 0.78, 0.9)
    touches = plan_touches(SCENE, FAR_BASE, 0.78, 0.9)
    places = np.array([*touches.places[:2], touches.places[1] - (0, 0.1, 0)])
    with pytest.raises(InputError, match="too near to show the table's tilt"):
        fit_base(touches, within(FAR_BASE, places), FAR_BASE)


def test_the_rough_camera_is_not_misled_by_things_that_stand_still():
    level = nudged(np.eye(4), np.array([0, 0, 2.0, 0.3, -0.1, 0]))
    tips, pole = TIPS[::3], [0.05, 0.05, 0.1]
    candidates = [transformed(level, np.array([pole, tip])) for tip in tips]
    assert rough_camera(level @ CAMERA, tips, candidates).table_from_camera == pytest.approx(CAMERA, abs=1e-6)
    assert rough_camera(level @ CAMERA, tips, [each[:1] for each in candidates]) is None
    assert rough_camera(level @ CAMERA, tips, [each[:0] for each in candidates]) is None


def fitted(seen=TIPS, table=TABLE, lens=NO_CORRECTION):
    true = CameraEstimate(CAMERA, lens)
    return fit_camera(nudged(CAMERA, ASKEW / 10), TIPS, true.reported(seen), true.reported(table), TABLE)


@pytest.mark.parametrize(("focal", "depth"), [(1.02, 1.02), (1.02, 0.98), (0.98, 1.02), (1.0, 1.042)])
def test_the_focal_length_and_the_depth_scale_are_told_apart(focal, depth):
    lens = LensCorrection(focal_scale=focal, depth_scale=depth, principal_shift=(0.01, 0), radial=(-0.08, 0))
    camera = fitted(lens=lens).camera
    assert (camera.lens.focal_scale, camera.lens.depth_scale) == pytest.approx((focal, depth), abs=0.0005)
    assert camera.in_table(CameraEstimate(CAMERA, lens).reported(TABLE)) == pytest.approx(TABLE, abs=0.0001)


def test_the_error_is_held_out():
    assert separation(fitted().camera.table_from_camera, CAMERA) == pytest.approx((0, 0), abs=1e-6)
    seen = TIPS.copy()
    seen[0, 0] += 0.002
    fit = fitted(seen)  # A fit that included this view would have moved towards it.
    assert fit.misses_m[0] == pytest.approx((0.002, 0), abs=0.0002)
    assert fit.held_out_error_m > 0.002 / math.sqrt(len(TIPS))


def test_the_stated_error_of_the_region_is_what_noisy_views_leave():
    fits = [fitted(TIPS + noise) for noise in np.random.default_rng(0).normal(0, 0.0003, (20, *TIPS.shape))]
    misses_m = [fit.camera.misses_m(TABLE, within(CAMERA, TABLE)) for fit in fits]
    stated_m = np.mean([fit.region_error_m for fit in fits])
    assert 0.6 * stated_m < np.sqrt(np.mean(np.square(misses_m), axis=0)).max() < 1.25 * stated_m


def test_views_that_contradict_each_other_or_the_touches_are_refused():
    with pytest.raises(InputError, match="camera and arm disagree"):
        fitted(TIPS + np.outer(np.arange(len(TIPS)) % 2, [0.005, 0, 0]))
    for heights_m in (0.008 + 0 * TABLE[:, 0], 0.012 * TABLE[:, 0]):
        with pytest.raises(InputError, match="rest the ball on the top"):
            fitted(table=np.column_stack([TABLE[:, :2], heights_m]))


def test_views_must_be_many_and_spread():
    check_spread(TIPS, TABLE[:, :2])
    with pytest.raises(InputError, match="only 10 views"):
        check_spread(TIPS[::2], TABLE[:, :2])
    for tips in (TIPS[:12], TIPS * (1, 0.1, 1)):
        with pytest.raises(InputError, match="badly spread"):
            check_spread(tips, TABLE[:, :2])
