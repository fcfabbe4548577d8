import pytest

from push_core import ErrorCode, Estimate, Pose2D, PushError
from push_core.waiting import Clock
from push_perception.observer import PoseStream, StreamObserver, Timeouts

NOW_S = 100.0


class AtRest:
    """The second of two poses in a row that agree."""

    last = None

    def add(self, estimate):
        last, self.last = self.last, estimate.pose
        return estimate if last == estimate.pose else None


def ticking():
    """A clock that only waiting moves."""
    pauses = []
    return Clock(lambda: 0.01 * len(pauses), lambda: pauses.append(None))


def observer_of(frames):
    """An observer to which these (stamp, x) frames have come."""
    stream = PoseStream(lambda: NOW_S, clock=ticking())
    for stamp_s, x in frames:
        stream.add(Estimate(Pose2D(x, 0.0, 0.0), stamp_s=stamp_s))
    return stream, StreamObserver(stream, lambda *_: AtRest(), Timeouts(60, 60, 0.05), lambda: None)


def test_only_frames_after_the_push_count():
    _, observer = observer_of([(97.0, 0.0), (98.0, 0.0), (98.5, 0.1), (99.0, 0.1)])
    seen = observer.observe(98.0)
    assert (seen.pose.x, seen.frame_stamps_s) == (0.1, (98.5, 99.0))


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        pytest.param([(97.0, 0.0), (97.5, 0.0)], ErrorCode.CAMERA_FAULT, id="late frames"),
        pytest.param([(101.0, 0.0), (102.0, 0.0)], ErrorCode.CAMERA_FAULT, id="a clock that runs ahead"),
        pytest.param([(99.0, 0.0), (99.0, 0.0)], ErrorCode.OBJECT_LOST, id="one frame twice"),
        pytest.param([(99.0, 0.0), (99.1, 0.0), (99.2, 0.01)], ErrorCode.OBJECT_LOST, id="moving again"),
    ],
)
def test_frames_that_do_not_show_the_object_at_rest_now_give_no_pose(frames, code):
    with pytest.raises(PushError) as raised:
        observer_of(frames)[1].observe(98.0)
    assert raised.value.code is code


def test_no_pose_is_given_while_the_latest_frame_is_a_fault():
    stream, observer = observer_of([(99.0, 0.0), (99.1, 0.0)])
    stream.report(PushError(ErrorCode.CAMERA_FAULT, "bumped"))
    with pytest.raises(PushError, match="CAMERA_FAULT: bumped"):
        observer.observe(98.0)


def test_the_time_in_which_the_object_was_not_needed_does_not_count_as_unseen():
    stream = PoseStream(lambda: NOW_S, clock=ticking())
    observer = StreamObserver(stream, lambda *_: AtRest(), Timeouts(0.1, 60, 60))
    stream.report(PushError(ErrorCode.OBJECT_LOST, "hidden"))

    def wait(ticks, needs_object):
        for _ in range(ticks):
            stream.clock.pause()
            observer.check(needs_object)

    wait(20, needs_object=False)
    wait(8, needs_object=True)
    with pytest.raises(PushError, match="OBJECT_LOST: hidden"):
        wait(4, needs_object=True)


def test_a_silent_tracker_is_a_camera_fault():
    observer = StreamObserver(
        PoseStream(lambda: NOW_S, clock=ticking()), lambda *_: AtRest(), Timeouts(60, 0.02, 60), lambda: None
    )
    with pytest.raises(PushError, match="CAMERA_FAULT: no object_pose"):
        observer.observe(None)


def test_frames_from_before_the_clock_was_set_back_are_never_taken_for_new_ones():
    stream, observer = observer_of([(99.0, 0.0), (99.1, 0.0)])
    stream.stamp_clock = lambda: 40.0
    with pytest.raises(PushError, match="no fresh frame"):
        observer.observe(39.0)
    for stamp_s in (39.5, 39.6):
        stream.add(Estimate(Pose2D(0.1, 0.0, 0.0), stamp_s=stamp_s))
    assert observer.observe(39.0).pose.x == 0.1


def test_frames_whose_stamps_do_not_advance_are_silence():
    stream, _ = observer_of([(99.0, 0.0)])
    observer = StreamObserver(
        stream, lambda *_: AtRest(), Timeouts(60, 0.02, 60), lambda: stream.add(stream.newest)
    )
    with pytest.raises(PushError, match=r"CAMERA_FAULT.*stamps repeat"):
        observer.observe(None)


def test_a_restarted_tracker_that_turns_the_box_end_for_end_ends_only_the_running_goal():
    stream = PoseStream(lambda: NOW_S, symmetry=2)
    stream.add(Estimate(Pose2D(0.0, 0.0, 3.1), stamp_s=97.0))
    running = StreamObserver(stream, lambda *_: AtRest(), Timeouts(60, 60, 60), lambda: None)
    stream.add(Estimate(Pose2D(0.0, 0.0, -3.1), stamp_s=98.0))
    running.check()
    for stamp_s in (99.0, 99.1):
        stream.add(Estimate(Pose2D(0.0, 0.0, 0.04), stamp_s=stamp_s))
    with pytest.raises(PushError, match="CAMERA_FAULT: the tracker has been restarted"):
        running.observe(98.0)
    later = StreamObserver(stream, lambda *_: AtRest(), Timeouts(60, 60, 60), lambda: None)
    assert later.observe(98.0).pose.yaw == 0.04


def test_a_restarted_trackers_first_guess_does_not_become_the_front():
    stream, kept = PoseStream(lambda: 100.0, symmetry=2), []
    for stamp_s, yaw in enumerate([2.0, 3.0, -0.14, -0.14, 3.0]):
        stream.add(Estimate(Pose2D(0, 0, yaw), stamp_s=stamp_s))
        kept.append(stream.keeps_front)
    assert (kept, stream.swaps) == ([True, True, False, False, True], 2)


@pytest.mark.parametrize(("code", "seconds"), [(ErrorCode.CAMERA_FAULT, 1.5), (ErrorCode.OBJECT_LOST, 8.0)])
def test_a_hidden_object_is_waited_for_longer_than_a_camera_at_fault(code, seconds):
    stream = PoseStream(lambda: NOW_S, clock=ticking())

    def report():
        stream.report(PushError(code, "no pose"))

    with pytest.raises(PushError, match="no pose"):
        StreamObserver(stream, lambda *_: AtRest(), Timeouts(8.0, 1.5, 60), report).observe(None)
    assert stream.clock.now_s() == pytest.approx(seconds, abs=0.05)
