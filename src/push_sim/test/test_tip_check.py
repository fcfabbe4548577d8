"""A camera that has slid or turned since its calibration, seen against the ball."""

import numpy as np
import pytest

from push_core import ErrorCode, Pose2D, PushError, Scene
from push_core.scene.editing import changed_scene
from push_perception import Tracker
from push_perception.calibration.tip_check import TipHistory
from push_sim.kinect.camera import LAB_LENS, Flaws, Kinect

SCENE, POSE = Scene.example(), Pose2D(0.05, 0.02, 0.0)
IN_FRONT, BESIDE, ABOVE = (0.05, -0.052, 0.025), (-0.032, 0.02, 0.025), (0.05, 0.092, 0.1025)
BEHIND = (0.05, 0.092, 0.025)


def slid(x_m, y_m):
    return Kinect(changed_scene(SCENE, {"camera": {"position": [x_m, y_m - 0.5, 0.8]}}))


def look(tracker, kinect, tip):
    return [tracker.update(kinect.render(POSE, tip) * 0.001, tip=tip) for _ in range(3)][-1]


@pytest.mark.parametrize("tip", [IN_FRONT, BESIDE, ABOVE])
@pytest.mark.parametrize("slide_m", [(0.003, 0), (0, -0.003), (-0.004, 0.004)])
def test_a_slide_is_a_fault(tip, slide_m):
    kinect = slid(*slide_m)
    with pytest.raises(PushError, match=r"CAMERA_FAULT: the ball is seen [2-6]\.\d mm from where the arm"):
        look(Tracker(SCENE, kinect.intrinsics), kinect, tip)


def test_a_pan_of_half_a_degree_is_a_fault():
    kinect = Kinect(SCENE, flaws=Flaws(pan_rad=np.radians(0.5)))
    with pytest.raises(PushError, match="CAMERA_FAULT: the ball is seen"):
        look(Tracker(SCENE, kinect.intrinsics), kinect, ABOVE)


def test_the_fault_stays_while_the_ball_is_hidden_and_ends_when_it_is_seen_in_place():
    kinect = slid(0.004, 0)
    tracker = Tracker(SCENE, kinect.intrinsics)
    for tip in (IN_FRONT, BEHIND, None):
        with pytest.raises(PushError):
            look(tracker, kinect, tip)
        tracker.scene = SCENE.replace(obstacles=[{"disc": 0.02, "height": 0.02, "pose": [0.3, 0.2, 0]}])
    kinect = slid(0, 0)
    for _ in range(2):
        with pytest.raises(PushError):
            tracker.update(kinect.render(POSE, BESIDE) * 0.001, tip=BESIDE)
        assert tracker.problem.code is ErrorCode.CAMERA_FAULT
    assert look(tracker, kinect, BESIDE)


def test_a_slide_within_a_vague_calibrations_limit_is_in_the_covariance():
    kinect, scene = slid(0.0038, 0), changed_scene(SCENE, {"camera": {"error": 0.00085}})
    covariance = look(Tracker(scene, kinect.intrinsics), kinect, ABOVE).covariance
    assert 3 * np.sqrt(covariance[0, 0]) > 0.0038


def test_a_ball_against_a_low_corner_is_no_fault():
    scene = SCENE.replace(object={"polygon": [(0, 0), (0.15, 0), (0, 0.12)], "height": 0.02})
    kinect, pose, tip = Kinect(scene), Pose2D(-0.056, 0.132, 0.021), (0.104, 0.139, 0.0135)
    tracker = Tracker(scene, kinect.intrinsics)
    for _ in range(33):
        estimate = tracker.update(kinect.render(pose, tip) * 0.001, tip=tip)
        assert estimate.covariance[0, 0] < 0.001**2


def test_one_good_sighting_does_not_erase_the_others():
    scene = changed_scene(SCENE, {"camera": {"error": 0.001}})
    tracker = Tracker(scene, slid(0, 0).intrinsics)
    for tip in (IN_FRONT, BESIDE):
        look(tracker, slid(0.004, 0), tip)
    assert np.sqrt(look(tracker, slid(0.001, 0), ABOVE).covariance[0, 0]) > 0.0015


@pytest.mark.parametrize(("lens", "flaws"), [({}, Flaws(warp_m=0.003)), (LAB_LENS, Flaws(rounding_m=0.003))])
def test_a_sound_camera_raises_no_alarm(lens, flaws):
    scene = changed_scene(SCENE, {"camera": lens})
    kinect = Kinect(scene, flaws=flaws)
    tracker = Tracker(scene, kinect.intrinsics)
    for tip in (IN_FRONT, BESIDE, ABOVE, BEHIND, (0.7, 0, 0.1), (0, -0.5, 1.2)):
        assert look(tracker, kinect, tip)


def test_only_a_tip_that_rested_before_the_frame_and_was_heard_since_counts():
    tip = TipHistory()
    assert tip.at(1.0) is None
    for stamp_s, x in [(1.0, 0.0), (1.1, 0.01), (1.2, 0.0101), (1.3, 0.01)]:
        tip.add((x, 0, 0.1), stamp_s)
    assert [tip.has_settled(stamp_s) for stamp_s in (1.15, 1.25, 1.33, 1.4)] == [False, True, True, False]
    assert (tip.at(1.05), tip.at(1.5)) == (pytest.approx([0.005, 0, 0.1]), None)
    assert tip.at(0.5) is None, "with a wrong tip, the stick in an old frame would be taken for an obstacle"
