import math

import numpy as np
import pytest

from push_core import InputError, Scene
from push_perception.calibration.camera_fit import check_spread, fit_camera, rough_pose
from push_perception.calibration.corners import (
    PLACEMENT_ERROR_M,
    fit_base,
    placement_error_m,
    plan_touches,
)
from push_perception.calibration.transforms import nudged, separation, transformed

SCENE = Scene.example().replace(
    robot={"base": {"position": [0, 0.55, 0], "orientation": [0, 0, -0.707, 0.707]}}
)
CAMERA = SCENE.camera.matrix
FAR_BASE = SCENE.robot.base.matrix
NEAR_BASE = nudged(FAR_BASE, np.array([0.004, -0.006, 0.02, -0.01, -0.08, 0.003]))
ASKEW = np.array([0.03, -0.03, 0.03, 0.02, 0.01, -0.02])
TIPS = np.array(
    [(x, y, 0.1 + 0.04 * (x > y)) for x in np.linspace(-0.3, 0.3, 5) for y in (-0.15, 0, 0.1, 0.2)]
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


def test_the_rough_pose_is_not_misled_by_things_that_stand_still():
    level = nudged(np.eye(4), np.array([0, 0, 2.0, 0.3, -0.1, 0]))
    tips, pole = TIPS[::3], [0.05, 0.05, 0.1]
    candidates = [transformed(level, np.array([pole, tip])) for tip in tips]
    assert rough_pose(level @ CAMERA, tips, candidates) == pytest.approx(CAMERA, abs=1e-9)
    assert rough_pose(level @ CAMERA, tips, [each[:1] for each in candidates]) is None
    assert rough_pose(level @ CAMERA, tips, [each[:0] for each in candidates]) is None


def fitted(seen=TIPS, table=TABLE):
    rays = within(CAMERA, seen)
    bearings = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    return fit_camera(nudged(CAMERA, ASKEW / 10), TIPS, bearings, within(CAMERA, table))


def test_the_error_is_held_out():
    assert separation(fitted().table_from_camera, CAMERA) == pytest.approx((0, 0), abs=1e-7)
    seen = TIPS.copy()
    seen[0, 0] += 0.002
    fit = fitted(seen)  # A fit that included this view would have moved towards it.
    assert fit.misses_m[0] == pytest.approx((0.002, 0), abs=1e-6)
    assert fit.error_m > 0.002 / math.sqrt(len(TIPS))


def test_views_that_contradict_each_other_or_the_touches_are_refused():
    with pytest.raises(InputError, match="camera and arm disagree"):
        fitted(TIPS + np.outer(np.arange(len(TIPS)) % 2, [0.005, 0, 0]))
    for heights_m in (0.006 + 0 * TABLE[:, 0], 0.012 * TABLE[:, 0]):
        with pytest.raises(InputError, match="rest the ball on the top"):
            fitted(table=np.column_stack([TABLE[:, :2], heights_m]))


def test_views_must_be_many_and_spread():
    check_spread(TIPS, TABLE[:, :2])
    with pytest.raises(InputError, match="only 10 views"):
        check_spread(TIPS[::2], TABLE[:, :2])
    for tips in (TIPS[:12], TIPS * (1, 0.1, 1)):
        with pytest.raises(InputError, match="badly spread"):
            check_spread(tips, TABLE[:, :2])
