import math

import numpy as np
import pytest

from push_arm import ArmExecutor, Unplannable
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError, Scene, TableState

SCENE = Scene.example()
ORIGIN = Pose2D(0, 0, 0)
PUSH = Push((-0.085, 0.0), (-0.04, 0.0))


class RecordingArm:
    """Goes where it is told, give or take `error` once it is down on the table."""

    def __init__(self, error=(0, 0, 0)):
        self.position, self.error, self.made = (0.2, 0.0, 0.025), error, []

    def plan(self, segments, table):
        return segments

    def execute(self, segment):
        self.made.append(segment)
        self.position = tuple(np.add(segment.end, self.error if segment.end[2] < 0.05 else 0))

    def tip(self):
        return self.position


def execute(arm, push=PUSH, obstacles=(), shape=SCENE.object, **monitor):
    table = TableState(shape, ORIGIN, tuple(obstacles))
    return ArmExecutor(SCENE, arm, lambda: 7.0).execute(push, table, **monitor)


def test_the_tip_travels_above_everything_and_may_touch_only_in_the_push_and_retreat():
    arm = RecordingArm()
    execute(arm, obstacles=[Obstacle(disc=0.02, height=0.2, pose=(0.12, 0, 0))])
    lift, transit, descend, push, retreat = arm.made
    assert lift.end[:2] == (0.2, 0.0)
    assert lift.end[2] == transit.end[2] > 0.2 + 0.0125
    assert [descend.end[:2], push.end[:2]] == [PUSH.start, PUSH.end]
    assert retreat.end[0] == pytest.approx(-0.05)
    assert [segment.contact for segment in arm.made] == [False, False, False, True, True]
    assert push.speed_m_s <= 0.1


def test_each_stage_is_reported_before_it_begins():
    arm, heard = RecordingArm(), []
    execute(arm, monitor=lambda stage, stamp_s: heard.append((stage, len(arm.made))))
    assert heard == [("plan", 0), ("lift", 0), ("transit", 1), ("descend", 2), ("push", 3), ("retreat", 4)]


def test_the_outline_is_that_of_the_push_and_not_of_the_arms_own_scene():
    with pytest.raises(Unplannable, match="come down on the object"):
        execute(RecordingArm(), shape=SCENE.object.model_copy(update={"box": (0.2, 0.1)}))


def test_the_measured_push_is_reported():
    execution = execute(RecordingArm(error=(0, 0.002, 0)))
    assert execution.push == Push((-0.085, 0.002), (-0.04, 0.002))
    assert execution.ended_s == 7.0


def test_a_tip_that_lands_far_off_does_not_push():
    arm = RecordingArm(error=(0.005, 0, 0))
    with pytest.raises(PushError, match=r"5\.0 mm") as raised:
        execute(arm)
    assert raised.value.code is ErrorCode.ARM_FAULT
    assert not any(segment.contact for segment in arm.made)


@pytest.mark.parametrize(
    ("push", "obstacles", "reason"),
    [
        (Push((-0.065, 0), (0, 0)), [], "come down on the object"),
        (Push((-0.085, 0), (0.04, 0)), [], "exceeds max_push"),
        (Push((math.nan, 0), (0, 0)), [], "not finite"),
        (Push((-2, 0), (-0.04, 0)), [], "off the table"),
        (PUSH, [Obstacle(disc=0.01, height=0.05, pose=(-0.1, 0, 0))], "hit the obstacle"),
    ],
)
def test_an_unsafe_push_moves_nothing(push, obstacles, reason):
    arm = RecordingArm()
    with pytest.raises(Unplannable, match=reason):
        execute(arm, push, obstacles)
    assert arm.made == []
