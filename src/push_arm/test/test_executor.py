import math
from contextlib import nullcontext

import numpy as np
import pytest

from push_arm import ArmExecutor, Stage, Unplannable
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


def test_a_ball_that_would_rest_behind_the_object_rises_into_the_cameras_view():
    execute(arm := RecordingArm(), Push((0.0, 0.075), (0.0, 0.03)))
    assert arm.position == pytest.approx((0.0, 0.04, 0.1025))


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


class YieldingArm(RecordingArm):
    """Its tip meets the box at x = -0.0725, moves it only at a lag of `lag_m`, and is forced `aside_m`."""

    def __init__(self, lag_m, aside_m=0.0):
        super().__init__()
        self.lag_m, self.aside_m, self.face_m = lag_m, aside_m, -0.0725

    def execute(self, segment):
        super().execute(segment)
        x, y, z = segment.end
        if segment.stage is Stage.PUSH:
            self.face_m = max(self.face_m, x - self.lag_m)
            self.position = (min(x, self.face_m), y + self.aside_m, z)


@pytest.mark.parametrize("end_m", [-0.071, -0.068, -0.04])
@pytest.mark.parametrize("lag_m", [0.002, 0.012, 0.02])
def test_a_tip_that_lags_is_sent_on_until_it_arrives_and_retreats_from_there(lag_m, end_m):
    arm = YieldingArm(lag_m)
    measured = execute(arm, Push(PUSH.start, (end_m, 0.0))).push
    assert measured.end[0] == arm.face_m == pytest.approx(end_m, abs=0.0011)
    assert arm.position[0] == pytest.approx(arm.face_m - 0.01)


@pytest.mark.parametrize("end_m", [-0.071, -0.04])
def test_a_jam_is_a_fault_however_short_the_push(end_m):
    with pytest.raises(PushError, match="max_lag_m") as raised:
        execute(YieldingArm(math.inf), Push(PUSH.start, (end_m, 0.0)))
    assert raised.value.code is ErrorCode.ARM_FAULT


@pytest.mark.parametrize(
    ("y_m", "lag_m", "aside_m", "is_fault"),
    [
        (0, 0, 0.005, True),
        (0, 0.007, 0.007, False),
        (0, 0.02, 0.016, True),
        (0.045, 0, 0.007, False),
        (0.045, 0, -0.005, True),
    ],
)
def test_an_error_across_the_stroke_is_a_fault_unless_the_object_explains_it(y_m, lag_m, aside_m, is_fault):
    with pytest.raises(PushError, match="off its stroke") if is_fault else nullcontext():
        execute(YieldingArm(lag_m, aside_m), Push((-0.085, y_m), (-0.04, y_m)))


def test_the_tip_is_never_sent_on_into_an_obstacle():
    arm, post = YieldingArm(0.012), Obstacle(disc=0.01, height=0.05, pose=(-0.012, 0, 0))
    assert execute(arm, obstacles=[post]).push.end[0] == pytest.approx(-0.052)
    assert [segment.stage for segment in arm.made[-2:]] == [Stage.PUSH, Stage.RETREAT]
