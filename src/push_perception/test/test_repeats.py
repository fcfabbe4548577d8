import numpy as np
import pytest

from push_core import PushError
from push_perception.tracking.repeats import FrozenImageCheck, OrderCheck


def test_a_noisy_camera_that_repeats_an_image_is_skipped_then_faulted_and_then_recovers():
    repeats, images = FrozenImageCheck(), np.random.default_rng(0).normal(0.9, 0.002, (20, 48, 64))
    images[:, :7] = np.nan
    assert not any(map(repeats.is_repeat, images))
    assert all(repeats.is_repeat(images[-1]) for _ in range(3))
    with pytest.raises(PushError, match="CAMERA_FAULT: the camera repeats"):
        repeats.is_repeat(images[-1])
    assert not repeats.is_repeat(images[0])
    assert not any(repeats.is_repeat(np.zeros((48, 64))) for _ in range(10)), "a covered camera is named so"


def test_a_camera_with_no_noise_may_watch_a_scene_come_to_rest():
    repeats = FrozenImageCheck()
    for column in [*range(0, 300, 10), *[300] * 20]:
        image = np.full((480, 640), 0.9)
        image[200:260, column : column + 70] = 0.83
        assert not repeats.is_repeat(image)


def test_a_real_camera_that_hung_before_the_tracker_started_is_a_fault():
    repeats, image = FrozenImageCheck(is_real=True), np.full((48, 64), 0.9)
    assert [repeats.is_repeat(image) for _ in range(4)] == [False, True, True, True]
    with pytest.raises(PushError, match="the camera repeats"):
        repeats.is_repeat(image)


def test_old_images_among_new_are_passed_over_until_they_show_a_clock_set_back():
    check, stamps_s = OrderCheck(), [10, 11, 3, 12, 4, 5, 13, *range(1, 9)]
    assert [each for each in stamps_s if not check.is_latecomer(each)] == [10, 11, 12, 13, 6, 7, 8]
