import math
from contextlib import nullcontext, suppress

import numpy as np
import pytest

from push_arm import ArmExecutor, Stage, Unplannable
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError, Scene, TableState

SCENE = Scene.example()
ORIGIN = Pose2D(0, 0, 0)
PUSH = Push((-0.085, 0.0), (-0.04, 0.0))


class RecordingArm:
    """Goes where it is told, give or take `error` at the end of its first track."""

    def __init__(self, error=(0, 0, 0)):
        self.position, self.error, self.made = (0.2, 0.0, 0.025), error, []

    def plan(self, tracks, table):
        return tracks

    def execute(self, track, watch):
        for time_s in track.times_s[::5]:
            watch(time_s)
        self.made.append(track)
        self.position = tuple(np.add(track.end, self.error if len(self.made) == 1 else 0))

    def tip(self):
        return self.position


def execute(arm, push=PUSH, obstacles=(), shape=SCENE.object, **monitor):
    table = TableState(shape, ORIGIN, tuple(obstacles))
    return ArmExecutor(SCENE, arm, lambda: 7.0).execute(push, table, **monitor)


def test_one_track_holds_the_way_and_the_push_and_only_its_end_and_the_retreat_may_touch():
    execute(arm := RecordingArm(), obstacles=[Obstacle(disc=0.02, height=0.2, pose=(0.12, 0, 0))])
    stroke, retreat = arm.made
    assert stroke.positions[stroke.in_contact][[0, -1], :2] == pytest.approx(
        np.array([PUSH.start, PUSH.end]), abs=0.002
    )
    assert stroke.speeds_m_s[stroke.in_contact].max() <= 0.1 < stroke.speeds_m_s.max() <= 0.25
    assert retreat.end[0] == pytest.approx(-0.05)
    assert retreat.in_contact.all()


def test_a_ball_that_would_rest_behind_the_object_rises_into_the_cameras_view():
    execute(arm := RecordingArm(), Push((0.0, 0.075), (0.0, 0.03)))
    assert arm.position == pytest.approx((0.0, 0.04, 0.1025))


def test_a_ball_beside_the_object_rises_too_and_one_before_it_stays_low():
    for push, z_m in [
        (Push((-0.085, 0.0), (-0.04, 0.0)), 0.1025),
        (Push((0.0, -0.075), (0.0, -0.03)), 0.025),
    ]:
        execute(arm := RecordingArm(), push)
        assert arm.position[2] == pytest.approx(z_m)


def test_the_stages_are_reported_in_their_order():
    heard = []
    execute(RecordingArm(), monitor=lambda stage, stamp_s: heard.append(stage))
    assert heard[0] is Stage.PLAN
    assert list(dict.fromkeys(heard))[-2:] == [Stage.PUSH, Stage.RETREAT]


def test_the_outline_is_that_of_the_push_and_not_of_the_arms_own_scene():
    with pytest.raises(Unplannable, match="come down on the object"):
        execute(RecordingArm(), shape=SCENE.object.model_copy(update={"box": (0.2, 0.1)}))


def test_the_measured_push_is_reported():
    execution = execute(RecordingArm(error=(0, 0.002, 0)))
    assert execution.push.end == pytest.approx((-0.04, 0.002))
    assert execution.ended_s == 7.0


def test_a_tip_that_ends_far_off_is_a_fault_and_moves_no_more():
    arm = RecordingArm(error=(0.005, 0, 0))
    with pytest.raises(PushError, match=r"5\.0 mm") as raised:
        execute(arm)
    assert (raised.value.code, len(arm.made)) == (ErrorCode.ARM_FAULT, 1)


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


@pytest.mark.parametrize("gap_m", [-0.002, 0.0, 0.001, -0.008])
def test_a_tip_that_was_stopped_against_another_object_backs_away_unless_it_seems_to_be_inside(gap_m):
    arm, other = RecordingArm(), Obstacle(box=(0.06, 0.06), height=0.05, pose=(0.2, 0.0425 + gap_m, 0))
    if gap_m < -0.005:
        with pytest.raises(Unplannable):
            execute(arm, obstacles=[other])
        assert arm.made == []
    else:
        assert execute(arm, obstacles=[other]).push.end == pytest.approx(PUSH.end)
        assert arm.made[0].end == pytest.approx((0.2, -0.01, 0.025))
        assert arm.made[0].speeds_m_s.max() <= SCENE.pusher.speed


class YieldingArm(RecordingArm):
    """Its tip meets the box at x = -0.0725, moves it only at a lag of `lag_m`, and is forced `aside_m`."""

    def __init__(self, lag_m, aside_m=0.0):
        super().__init__()
        self.lag_m, self.aside_m, self.face_m = lag_m, aside_m, -0.0725

    def execute(self, track, watch):
        super().execute(track, watch)
        if track.stages[-1] == Stage.PUSH:
            self.command = np.add(track.end, self.command - track.start if len(self.made) > 1 else 0)
            x, y, z = self.command
            self.face_m = max(self.face_m, x - self.lag_m)
            self.position = (min(x, self.face_m), y + self.aside_m, z)


@pytest.mark.parametrize("end_m", [-0.071, -0.068, -0.04])
@pytest.mark.parametrize("lag_m", [0.002, 0.012, 0.02])
def test_a_tip_that_lags_is_sent_on_until_it_arrives_and_retreats_from_there(lag_m, end_m):
    arm = YieldingArm(lag_m)
    measured = execute(arm, Push(PUSH.start, (end_m, 0.0))).push
    assert measured.end[0] == arm.face_m == pytest.approx(end_m, abs=0.0011)
    assert arm.position[0] == pytest.approx(arm.face_m - 0.01)


def test_the_usual_lag_is_sent_ahead_and_never_overshoots_by_more_than_a_step():
    arm, moves = YieldingArm(0.002), []
    executor, table = ArmExecutor(SCENE, arm, lambda: 0.0), TableState(SCENE.object, ORIGIN)
    for arm.lag_m in (0.002, 0.002, 0.002, 0.02, 0.0):
        arm.position, arm.face_m, arm.made = (-0.1, 0.0, 0.025), -0.0725, []
        assert executor.execute(PUSH, table, stay=True).push.end[0] == pytest.approx(-0.04, abs=0.00151)
        moves.append(len(arm.made))
    assert moves == [2, 2, 1, 2, 1]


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


def test_a_push_ends_short_if_the_arm_refuses_to_go_on():
    def plan(tracks, table):
        if arm.made and tracks[0].stages[0] == Stage.PUSH:
            raise Unplannable("the command would lie in an obstacle")
        return tracks

    arm = YieldingArm(0.012)
    arm.plan = plan
    assert execute(arm).push.end[0] == pytest.approx(-0.052)
    assert [track.stages[-1] for track in arm.made] == [Stage.PUSH, Stage.RETREAT]


@pytest.mark.parametrize(("is_seen", "stay", "moves"), [(True, True, 1), (False, True, 2), (True, False, 2)])
def test_an_arm_that_is_to_stay_steps_aside_only_if_the_camera_cannot_see_past_it(
    scene, is_seen, stay, moves
):
    executor = ArmExecutor(scene, arm := RecordingArm(), lambda: 0.0, is_in_view=lambda: is_seen)
    executor.execute(Push((0.0, -0.075), (0.0, -0.04)), TableState(scene.object, ORIGIN), stay=stay)
    assert len(arm.made) == moves


@pytest.mark.parametrize("spare_m", [0.004, 0.008])
def test_a_tip_that_backs_away_in_a_slot_keeps_clear_of_its_other_side(spare_m):
    near, far = 0.0125, -0.0125 - spare_m
    outline = [(-0.03, near), (0.03, near), (0.03, far), (-0.03, far)]
    outline += [(-0.03, -0.04), (0.05, -0.04), (0.05, 0.04), (-0.03, 0.04)]
    arm = RecordingArm()
    with suppress(Unplannable):
        execute(arm, obstacles=[Obstacle(polygon=outline, height=0.05, pose=(0.2, 0, 0))])
    assert arm.made[0].end[1] == pytest.approx(-spare_m / 2, abs=0.0006)
