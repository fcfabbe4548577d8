import numpy as np
import pytest

from push_core import PushError
from push_perception.tracking.repeats import FrozenImageCheck, OrderCheck

IMAGES = np.random.default_rng(0).normal(0.9, 0.002, (40, 48, 64))
IMAGES[:, :7] = np.nan


def repeats_among(images, check, start_s=0.0):
    return [check.is_repeat(image, start_s + number / 30) for number, image in enumerate(images)]


@pytest.mark.parametrize("old", [[29] * 4, [27, 28, 29, 27], [3, 4, 5, 6]])
def test_a_noisy_camera_that_repeats_images_is_skipped_then_faulted_and_then_recovers(old):
    check = FrozenImageCheck()
    assert repeats_among(IMAGES[[*range(30), *old[:3]]], check) == [False] * 30 + [True] * 3
    with pytest.raises(PushError, match="CAMERA_FAULT: the camera repeats"):
        check.is_repeat(IMAGES[old[3]], 1.1)
    assert not any(repeats_among(IMAGES[30:], check, 1.2))
    assert not any(repeats_among(np.zeros((10, 48, 64)), check, 1.6)), "a covered camera is named so"


def test_a_recording_may_begin_again_after_a_pause_but_a_real_camera_may_not():
    check = FrozenImageCheck()
    assert not any(repeats_among(IMAGES, check) + repeats_among(IMAGES[:-1], check, 3.4))
    real = FrozenImageCheck(is_real=True)
    assert not any(repeats_among(IMAGES, real))
    assert real.is_repeat(IMAGES[0], 3.4)


def test_a_camera_with_no_noise_may_watch_a_scene_come_to_rest():
    columns = [*range(0, 300, 10), *[300] * 20]
    images = np.full((len(columns), 480, 640), 0.9, np.float32)
    for image, column in zip(images, columns, strict=True):
        image[200:260, column : column + 70] = 0.83
    assert not any(repeats_among(images, FrozenImageCheck()))


def test_a_real_camera_that_hung_before_the_tracker_started_is_a_fault():
    check = FrozenImageCheck(is_real=True)
    assert repeats_among(IMAGES[[0] * 4], check) == [False, True, True, True]
    with pytest.raises(PushError, match="the camera repeats"):
        check.is_repeat(IMAGES[0], 5.0)


def test_old_images_among_new_are_passed_over_and_many_in_a_row_are_a_fault():
    check, stamps_s = OrderCheck(), [10, 11, 3, 12, 4, 5, 13, *range(5, 10)]
    assert [each for each in stamps_s if not check.is_latecomer(each, 14)] == [10, 11, 12, 13]
    with pytest.raises(PushError, match="CAMERA_FAULT: the images' stamps have gone back"):
        check.is_latecomer(10, 14)
    assert not check.is_latecomer(14, 14)


@pytest.mark.parametrize("clock_s", [[10, 11, 3, 4], [1000] * 4], ids=["clock set back", "old recording"])
def test_stamps_may_go_back_with_the_clock_or_in_a_recording(clock_s):
    assert not any(map(OrderCheck().is_latecomer, [10, 11, 3, 4], clock_s))
