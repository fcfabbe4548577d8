"""The ways to cause a fault and to mend it. Each is an `Injection` once its leading arguments are given."""

import os
import resource
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from push_bench.faults.poses import FAR_M, free_pose_near, pose_near
from push_bench.faults.tampering import Tampering
from push_bench.faults.trial import Breach, Trial
from push_controller import Phase, PoseGoal
from push_core import ErrorCode, Obstacle, Pose2D
from push_recording.bags.messages import EVENTS, TOPICS, decode
from push_recording.bags.storage import Bag

_LATE_S = 3.0
_CLOCK_STEPS_S = (60.0, 86400.0)
_MOST_ROOM_BYTES = 200_000  # Less than the frames of one look.
_REACHED, _PREEMPTED = ErrorCode.NONE.name, ErrorCode.PREEMPTED.name


@contextmanager
def _later(action: Callable[[], None]) -> Iterator[None]:
    timer = threading.Timer(_LATE_S, action)
    timer.start()
    try:
        yield
    finally:
        timer.join()


@contextmanager
def killed(node: str, trial: Trial) -> Iterator[None]:
    trial.rig.processes.stop(node, signal.SIGKILL)
    yield
    trial.rig.start(node)


@contextmanager
def frozen(node: str, trial: Trial) -> Iterator[None]:
    pid = trial.rig.processes.pid(node)
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def paused(node: str, trial: Trial) -> Iterator[None]:
    pid = trial.rig.processes.pid(node)
    os.kill(pid, signal.SIGSTOP)
    with _later(lambda: os.kill(pid, signal.SIGCONT)):
        yield


@contextmanager
def restarted(node: str, number: int, trial: Trial) -> Iterator[None]:
    trial.rig.processes.stop(node, number)
    trial.rig.start(node)
    yield


@contextmanager
def started_late(node: str, trial: Trial) -> Iterator[None]:
    trial.rig.processes.stop(node)
    with _later(lambda: trial.rig.start(node)):
        yield


@contextmanager
def tampered(tampering: Tampering, trial: Trial) -> Iterator[None]:
    with trial.rig.relay.tampering(tampering):
        yield


@contextmanager
def covered(trial: Trial) -> Iterator[None]:
    trial.rig.cover_camera(True)
    yield
    trial.rig.cover_camera(False)


@contextmanager
def clock_set(direction: int, trial: Trial) -> Iterator[None]:
    trial.rig.processes.clock_offset.value += direction * trial.rng.uniform(*_CLOCK_STEPS_S)
    yield


def _put_down(trial: Trial) -> None:
    rig = trial.rig
    rig.place(free_pose_near(rig.scene, rig.truth.pose, rig.truth.tip, trial.rng))


@contextmanager
def moved(trial: Trial) -> Iterator[None]:
    _put_down(trial)
    yield


@contextmanager
def removed(trial: Trial) -> Iterator[None]:
    trial.rig.remove_object()
    yield
    _put_down(trial)


@contextmanager
def replaced(sizes_m: list[tuple[float, float, float]], trial: Trial) -> Iterator[None]:
    """By a box of one of these lengths, widths and heights."""
    length_m, width_m, height_m = sizes_m[trial.rng.integers(len(sizes_m))]
    trial.rig.replace_object(Obstacle(box=(length_m, width_m), height=height_m, pose=trial.rig.truth.pose))
    yield
    _put_down(trial)


@contextmanager
def stuck(trial: Trial) -> Iterator[None]:
    trial.rig.stick_object()
    yield
    _put_down(trial)


@contextmanager
def target_blocked(trial: Trial) -> Iterator[None]:
    trial.rig.set_obstacles([Obstacle(disc=0.01, height=0.03, pose=trial.target)])
    yield
    trial.rig.set_obstacles([])


@contextmanager
def broken_model(flaw: str, trial: Trial) -> Iterator[None]:
    trial.rig.processes.stop("dynamics_server")
    with trial.rig.broken_model(flaw):
        yield
    trial.rig.start("dynamics_server")


@contextmanager
def cancelled(trial: Trial) -> Iterator[None]:
    trial.rig.cancel_goals()
    yield


@contextmanager
def rival_goal(trial: Trial) -> Iterator[None]:
    """Of the two goals, one must be reached and the other preempted."""
    target = pose_near(trial.rig.truth.pose, FAR_M, trial.rng)
    rival = trial.rig.errand(PoseGoal(target), rival=True)
    rival.start()
    yield
    trial.rig.until(lambda: rival.ending, "the rival goal's end")
    if {rival.ending, trial.verdict.ending} != {_REACHED, _PREEMPTED}:
        trial.note(Breach.WRONG_CODE, f"the rival goal ended as {rival.ending} {rival.message}")
    if rival.ending == _REACHED:
        trial.check_success(target)


@contextmanager
def bad_rival_goal(trial: Trial) -> Iterator[None]:
    goal, code = [
        (PoseGoal(Pose2D(0.71, 0.0, 0.0)), ErrorCode.UNREACHABLE),
        (PoseGoal(trial.target, position_tolerance_m=1e-5), ErrorCode.INVALID_GOAL),
    ][trial.rng.integers(2)]
    rival = trial.rig.errand(goal, rival=True)
    rival.start()
    trial.rig.until(lambda: rival.ending, "the rival goal's end")
    if rival.ending != code.name:
        trial.note(Breach.WRONG_CODE, f"the rival goal ended as {rival.ending} {rival.message}")
    yield


@contextmanager
def recorded(trial: Trial) -> Iterator[None]:
    """Run a recorder, and require of its bags every goal that it has ever said it holds: at least one."""
    rig = trial.rig
    with rig.recording() as recorder:
        errand = rig.errand(PoseGoal(rig.truth.pose))
        errand.start()
        rig.until(lambda: errand.ending and recorder.goals, "a recorded goal")
        yield
    events = [decode(TOPICS[EVENTS], data) for _, _, data in Bag(rig.bags).messages([EVENTS])]
    kept = sum(event.phase == Phase.DONE for event in events)
    if kept < recorder.goals:
        trial.note(Breach.OTHER, f"the bag has {kept} of the {recorder.goals} goals that were recorded")


@contextmanager
def disk_full(trial: Trial) -> Iterator[None]:
    """The kernel refuses the recorder's writes a little beyond the bag's present size."""
    rig = trial.rig
    (bag,) = rig.bags.rglob("*.mcap")
    limit = bag.stat().st_size + int(trial.rng.integers(_MOST_ROOM_BYTES))
    resource.prlimit(rig.processes.pid("recorder"), resource.RLIMIT_FSIZE, (limit, limit))
    yield
    rig.until(lambda: "has stopped" in rig.recorder.message, "the recorder's complaint")
