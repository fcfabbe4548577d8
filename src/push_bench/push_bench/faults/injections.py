"""The ways to cause a fault and to mend it. Each is an `Injection` once its leading arguments are given."""

import os
import resource
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from push_bench.faults.case import Breach, FaultCase
from push_bench.faults.poses import FAR_M, free_pose_near, pose_near
from push_bench.faults.tampering import Tampering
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
def killed(node: str, case: FaultCase) -> Iterator[None]:
    case.graph.processes.stop(node, signal.SIGKILL)
    yield
    case.graph.start(node)


@contextmanager
def frozen(node: str, case: FaultCase) -> Iterator[None]:
    pid = case.graph.processes.pid(node)
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def paused(node: str, case: FaultCase) -> Iterator[None]:
    with ExitStack() as freeze, _later(freeze.close):
        freeze.enter_context(frozen(node, case))
        yield


@contextmanager
def restarted(node: str, number: int, case: FaultCase) -> Iterator[None]:
    case.graph.processes.stop(node, number)
    case.graph.start(node)
    yield


@contextmanager
def started_late(node: str, case: FaultCase) -> Iterator[None]:
    case.graph.processes.stop(node)
    with _later(lambda: case.graph.start(node)):
        yield


@contextmanager
def tampered(tampering: Tampering, case: FaultCase) -> Iterator[None]:
    with case.graph.relay.tampering(tampering):
        yield


@contextmanager
def covered(case: FaultCase) -> Iterator[None]:
    case.graph.call("sim_bridge/cover_camera", data=True)
    yield
    case.graph.call("sim_bridge/cover_camera", data=False)


@contextmanager
def clock_set(direction: int, case: FaultCase) -> Iterator[None]:
    case.graph.processes.clock_offset.value += direction * case.rng.uniform(*_CLOCK_STEPS_S)
    yield


def _put_down(case: FaultCase) -> None:
    graph = case.graph
    graph.place(free_pose_near(graph.scene, graph.truth.pose, graph.truth.tip, case.rng))


@contextmanager
def moved(case: FaultCase) -> Iterator[None]:
    _put_down(case)
    yield


@contextmanager
def object_fault(service: str, case: FaultCase) -> Iterator[None]:
    """Call a service of the simulator's whose effect lasts until the object is next placed."""
    case.graph.call(service)
    yield
    _put_down(case)


@contextmanager
def replaced(sizes_m: list[tuple[float, float, float]], case: FaultCase) -> Iterator[None]:
    """Replace the object by a box of one of these lengths, widths and heights."""
    length_m, width_m, height_m = sizes_m[case.rng.integers(len(sizes_m))]
    case.graph.replace_object(Obstacle(box=(length_m, width_m), height=height_m, pose=case.graph.truth.pose))
    yield
    _put_down(case)


@contextmanager
def target_blocked(case: FaultCase) -> Iterator[None]:
    case.graph.set_obstacles([Obstacle(disc=0.01, height=0.03, pose=case.target)])
    yield
    case.graph.set_obstacles([])


@contextmanager
def broken_model(flaw: str, case: FaultCase) -> Iterator[None]:
    case.graph.processes.stop("dynamics_server")
    with case.graph.broken_model(flaw):
        yield
    case.graph.start("dynamics_server")


@contextmanager
def cancelled(case: FaultCase) -> Iterator[None]:
    case.graph.call("push_to_pose/_action/cancel_goal")
    yield


@contextmanager
def rival_goal(case: FaultCase) -> Iterator[None]:
    """Send a second goal. One of the two must be reached, and the other preempted."""
    target = pose_near(case.graph.truth.pose, FAR_M, case.rng)
    rival = case.graph.send(PoseGoal(target), rival=True)
    yield
    case.graph.await_end(rival)
    if {rival.ending, case.outcome.ending} != {_REACHED, _PREEMPTED}:
        case.note(Breach.WRONG_CODE, f"the rival goal ended as {rival}")
    if rival.ending == _REACHED:
        case.check_success(target)


@contextmanager
def bad_rival_goal(case: FaultCase) -> Iterator[None]:
    goal, code = [
        (PoseGoal(Pose2D(0.71, 0.0, 0.0)), ErrorCode.UNREACHABLE),
        (PoseGoal(case.target, position_tolerance_m=1e-5), ErrorCode.INVALID_GOAL),
    ][case.rng.integers(2)]
    rival = case.graph.await_end(case.graph.send(goal, rival=True))
    if rival.ending != code.name:
        case.note(Breach.WRONG_CODE, f"the rival goal ended as {rival}")
    yield


@contextmanager
def recorded(case: FaultCase) -> Iterator[None]:
    """Run a recorder, and require of its bags every goal that it has ever said it holds: at least one."""
    graph = case.graph
    with graph.recording() as recorder:
        graph.await_end(graph.send(PoseGoal(graph.truth.pose)))
        graph.until(lambda: recorder.goals, "a recorded goal")
        yield
    events = [decode(TOPICS[EVENTS], data) for _, _, data in Bag(graph.bags).messages([EVENTS])]
    kept = sum(event.phase == Phase.DONE for event in events)
    if kept < recorder.goals:
        case.note(Breach.OTHER, f"the bag has {kept} of the {recorder.goals} goals that were recorded")


@contextmanager
def disk_full(case: FaultCase) -> Iterator[None]:
    """The kernel refuses the recorder's writes a little beyond the bag's present size."""
    graph = case.graph
    (bag,) = graph.bags.rglob("*.mcap")
    limit = bag.stat().st_size + int(case.rng.integers(_MOST_ROOM_BYTES))
    resource.prlimit(graph.processes.pid("recorder"), resource.RLIMIT_FSIZE, (limit, limit))
    yield
    graph.until(lambda: "has stopped" in graph.recorder.message, "the recorder's complaint")
