import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from push_core import ErrorCode, PushError, Scene
from push_perception import Tracker

SCENE = Scene.example()
POSE = (0.08, -0.05, 0.4)


def bumped(shift_m=(0, 0, 0), turn_deg=(0, 0, 0)):
    turn = Rotation.from_rotvec(turn_deg, degrees=True) * Rotation.from_quat(SCENE.camera.orientation)
    position = np.add(SCENE.camera.position, shift_m)
    return SCENE.replace(camera={"position": tuple(position), "orientation": tuple(turn.as_quat())})


@pytest.mark.parametrize(
    "bump",
    [
        {"turn_deg": (1, 0, 0)},
        {"turn_deg": (0, 10, 0)},
        {"turn_deg": (0, 0, 2)},
        {"shift_m": (0, 0, 0.01)},
        {"shift_m": (0, 0, -0.08)},
        {"shift_m": (0.015, 0, 0)},
        {"shift_m": (0, -0.015, 0)},
    ],
)
def test_a_bumped_camera_is_a_fault(render, lens, bump):
    with pytest.raises(PushError, match=r"CAMERA_FAULT.*bumped"):
        Tracker(SCENE, lens).update(render(bumped(**bump), POSE, endless=False))


def test_a_table_may_be_larger_than_the_scene_says_but_not_smaller(render, lens):
    larger, smaller = (SCENE.replace(table={"size": size}) for size in [(1.0, 0.7), (0.8, 0.6)])
    assert Tracker(SCENE, lens).update(render(larger, POSE, endless=False))
    with pytest.raises(PushError, match=r"CAMERA_FAULT.*at -x, \+x: table.size is too large"):
        Tracker(SCENE, lens).update(render(smaller, POSE, endless=False))


@pytest.mark.parametrize("turn_deg", [(0.1, 0, 0), (0, -0.25, 0), (-0.2, 0.1, 0)])
def test_a_tilt_too_small_for_a_fault_widens_the_covariance(render, lens, turn_deg):
    estimate = Tracker(SCENE, lens).update(render(bumped(turn_deg=turn_deg), POSE))
    error_m = np.hypot(*np.subtract(estimate.pose, POSE)[:2])
    assert 0.001 < error_m < 3.3 * np.sqrt(np.linalg.eigvalsh(estimate.covariance[:2, :2])[-1])


def test_warped_depth_is_corrected_by_the_table(render, lens):
    depth = render(SCENE, POSE) + 0.004 - 0.006 * np.linspace(-1, 1, 640) ** 2
    assert Tracker(SCENE, lens).update(depth).pose[:2] == pytest.approx(POSE[:2], abs=0.0005)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda depth: depth * 1000, "wrong units"),
        (lambda depth: depth / 1000, "wrong units"),
        (lambda depth: depth * 4, "is 0.25 mm, so set camera.depth_scale to 0.25"),
        (lambda depth: depth * 5 * 0.98, "is 0.2 mm, so set camera.depth_scale to 0.2"),
        (lambda depth: (1090 - 348 / depth) / 1000, "raw disparity"),
        (lambda depth: (3.3309 - 1 / depth) / 0.00307, "raw disparity"),
        (lambda depth: depth[::2, ::2], "not for a 320 x 240"),
        (lambda depth: depth[..., None], r"\(H, W\)"),
    ],
)
def test_a_wrong_kind_of_image_is_named(render, lens, spoil, cause):
    with pytest.raises(PushError, match=f"CAMERA_FAULT.*{cause}"):
        Tracker(SCENE, lens).update(spoil(render(SCENE, POSE)))


@pytest.mark.parametrize("value", [0.0, np.nan, np.inf, 0.1, 0.5])
def test_a_covered_camera_passes(render, lens, value):
    tracker = Tracker(SCENE, lens)
    assert tracker.update(np.full((480, 640), value)) is None
    assert tracker.problem.code is ErrorCode.CAMERA_FAULT
    assert "covered" in tracker.problem.message
    assert tracker.update(render(SCENE, POSE))


def test_a_shadow_that_was_filled_with_the_floor_is_not_the_tables_edge(render, lens):
    scene = SCENE.replace(table={"size": (0.6, 0.4)})
    depth = render(scene, POSE, endless=False)
    depth[: depth.shape[0] // 2 - 40, 200:400] = 2.0
    assert Tracker(scene, lens).update(depth).pose[:2] == pytest.approx(POSE[:2], abs=0.001)
