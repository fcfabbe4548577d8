import numpy as np
import pytest

from push_core import ErrorCode, Pose2D, PushError, Scene
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import Kinect
from push_sim.world import World


def test_sees_the_object_from_new_frames_only():
    with World(Scene.example(), start=Pose2D(0.1, 0.05, 0.3)) as world:
        observer = SimulatedCell(world, Kinect(world.scene)).observer
        after_s = observer.observe(None).stamp_s
        estimate = observer.observe(after_s)
        assert estimate.pose[:2] == pytest.approx(world.object_pose()[:2], abs=0.0005)
        assert after_s < min(estimate.frame_stamps_s) < estimate.stamp_s <= world.time_s


@pytest.mark.parametrize("code", [ErrorCode.OBJECT_LOST, ErrorCode.CAMERA_FAULT])
def test_a_missing_object_or_a_covered_camera_ends_the_look_within_two_seconds(code):
    with World(Scene.example()) as world:
        observer = SimulatedCell(world, kinect := Kinect(world.scene)).observer
        started_s = observer.observe(None).stamp_s
        if code is ErrorCode.OBJECT_LOST:
            world.place_object(Pose2D(2.0, 0.0, 0.0))
        else:
            kinect.render = lambda *_: np.zeros((480, 640), np.uint16)
        with pytest.raises(PushError) as raised:
            observer.observe(None)
        assert raised.value.code is code
        assert world.time_s - started_s < 2
