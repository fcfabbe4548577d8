"""Faults of nodes, sensors and the table. Each is an `Injection` once its leading arguments are given."""

import math
import os
import resource
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from scipy.spatial.transform import Rotation

from push_bench.faults import tampering
from push_bench.faults.case import Breach, FaultCase
from push_bench.faults.cell import Cell
from push_bench.faults.poses import FAR_M, NEAR_M, NEAR_OR_FAR_M, SLIGHTLY_RAD
from push_bench.faults.servo import ServoCell
from push_controller import Phase, PoseGoal
from push_core import Obstacle
from push_recording.bags.messages import EVENTS, TOPICS, decode
from push_recording.bags.storage import Bag

if TYPE_CHECKING:
    from push_bench.faults.ros.graph import FaultGraph

GraphCase: TypeAlias = "FaultCase[FaultGraph]"
MISSED_S = 1.1
"""A goal that is sent sooner after a death goes to the dead server, and is given up."""
_LATE_S = 3.0
_CLOCK_STEPS_S = (60.0, 86400.0)
_MOST_ROOM_BYTES = 200_000  # Less than the frames of one look.
_SLIDE_M, _PAN_RAD = 0.004, math.radians(0.5)
_KNOCK_M = 0.04
_MANY_FRAMES, _RESTING_FRAMES = 10_000, 170


@contextmanager
def _later(action: Callable[[], None]) -> Iterator[None]:
    timer = threading.Timer(_LATE_S, action)
    timer.start()
    try:
        yield
    finally:
        timer.join()


@contextmanager
def killed(node: str, case: GraphCase) -> Iterator[None]:
    case.cell.processes.stop(node, signal.SIGKILL)
    yield
    case.cell.start(node)


@contextmanager
def frozen(node: str, case: GraphCase) -> Iterator[None]:
    pid = case.cell.processes.pid(node)
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def paused(node: str, case: GraphCase) -> Iterator[None]:
    with ExitStack() as freeze, _later(freeze.close):
        freeze.enter_context(frozen(node, case))
        yield


@contextmanager
def restarted(node: str, number: int, case: GraphCase) -> Iterator[None]:
    case.cell.processes.stop(node, number)
    case.cell.start(node)
    yield


@contextmanager
def started_late(node: str, case: GraphCase) -> Iterator[None]:
    case.cell.processes.stop(node)
    time.sleep(MISSED_S * (node == "push_server"))
    with _later(lambda: case.cell.start(node)):
        yield


@contextmanager
def broken_model(flaw: str, case: GraphCase) -> Iterator[None]:
    case.cell.processes.stop("dynamics_server")
    with case.cell.broken_model(flaw):
        yield
    case.cell.start("dynamics_server")


@contextmanager
def clock_set(direction: int, case: GraphCase) -> Iterator[None]:
    case.cell.processes.clock_offset.value += direction * case.rng.uniform(*_CLOCK_STEPS_S)
    yield


@contextmanager
def tampered(how: tampering.Tampering, case: FaultCase[Cell]) -> Iterator[None]:
    with case.cell.feed.tampering(how):
        yield


@contextmanager
def blinded(how: tampering.Tampering, case: FaultCase[Cell]) -> Iterator[None]:
    """The tip may move on with no new pose, but must not push for more than `max_push`."""
    cell, before = case.cell, case.cell.poses[case.name]
    with cell.feed.tampering(how):
        yield
    if (pushed_m := math.dist(before[:2], cell.poses[case.name][:2])) > cell.scene.pusher.max_push:
        case.note(Breach.MOTION, f"the object was pushed {pushed_m * 1000:.0f} mm unseen")


@contextmanager
def poses_jump(frames: int, every: int, case: FaultCase[Cell]) -> Iterator[None]:
    """Of `every` so many poses, the first `frames` are 2 to 5 cm and up to half a turn off."""
    offsets, heading = np.zeros((every, 4)), case.rng.uniform(0, math.tau)
    offsets[:frames, :2] = case.rng.uniform(*NEAR_M) * np.array([math.cos(heading), math.sin(heading)])
    offsets[:frames, 3] = case.rng.uniform(-math.pi, math.pi)
    with case.cell.feed.tampering(partial(tampering.offset_poses, offsets)):
        yield


@contextmanager
def poses_noisier(noise_m: float, case: FaultCase[Cell]) -> Iterator[None]:
    offsets = case.rng.normal(0, noise_m, (_MANY_FRAMES, 4)) * (1, 1, 1, 5)
    with case.cell.feed.tampering(partial(tampering.offset_poses, offsets)):
        yield


@contextmanager
def covered(case: GraphCase) -> Iterator[None]:
    case.cell.call("sim_bridge/cover_camera", data=True)
    yield
    case.cell.call("sim_bridge/cover_camera", data=False)


@contextmanager
def camera_moved(case: GraphCase) -> Iterator[None]:
    """Give the tracker a camera that is slid along the table or turned about the vertical."""
    graph, camera, heading = case.cell, case.cell.scene.camera, case.rng.uniform(0, math.tau)
    assert camera
    turn = Rotation.from_euler("z", case.rng.choice([-_PAN_RAD, _PAN_RAD]))
    change = [
        {
            "position": (
                camera.position + _SLIDE_M * np.array([math.cos(heading), math.sin(heading), 0])
            ).tolist()
        },
        {"orientation": (turn * Rotation.from_quat(camera.orientation)).as_quat().tolist()},
    ][case.rng.integers(2)]
    graph.processes.stop("tracker")
    graph.start("tracker", graph.scene.replace(camera=dict(camera) | change))
    graph.await_frames(1)
    last = graph.statuses[case.name]
    graph.until(lambda: graph.statuses[case.name] is not last, "the tracker's first word")
    yield
    graph.processes.stop("tracker")
    graph.start("tracker")


@contextmanager
def servo_stalled(case: FaultCase[ServoCell]) -> Iterator[None]:
    cell, follow = case.cell, case.cell.follow
    cell.follow = lambda target: cell.tip
    yield
    cell.follow = follow


@contextmanager
def tip_knocked_up(case: FaultCase[ServoCell]) -> Iterator[None]:
    cell, follow = case.cell, case.cell.follow
    cell.follow = lambda target: (*target[:2], target[2] + _KNOCK_M)
    yield
    cell.follow = follow


def _move_by_hand(name: str, case: FaultCase[Cell]) -> None:
    case.put_down(name, case.cell.poses[name], NEAR_OR_FAR_M, SLIGHTLY_RAD)


def _first(case: FaultCase[Cell]) -> str:
    return next(iter(case.cell.scene.prisms))


def pushed(case: FaultCase[Cell]) -> str:
    return case.goal.movers[-1] if case.goal.movers else case.name


def placed(case: FaultCase[Cell]) -> str:
    return next(name for name in case.targets if name != pushed(case))


def without_goal(case: FaultCase[Cell]) -> str:
    return next(name for name in case.cell.scene.prisms if name not in case.targets)


@contextmanager
def moved(which: Callable[[FaultCase[Cell]], str], case: FaultCase[Cell]) -> Iterator[None]:
    _move_by_hand(which(case), case)
    yield


@contextmanager
def moved_unseen(case: FaultCase[Cell]) -> Iterator[None]:
    """The sensor goes on showing the object where it was, under new stamps."""
    with tampered(partial(tampering.restamp, 1), case), moved(pushed, case):
        yield


@contextmanager
def object_fault(service: str, case: GraphCase) -> Iterator[None]:
    """Call a service of the simulator's whose effect lasts until the first object is next placed."""
    case.cell.call(service)
    yield
    _move_by_hand(_first(case), case)


@contextmanager
def replaced(sizes_m: list[tuple[float, float, float]], case: GraphCase) -> Iterator[None]:
    """Replace the object by a box of one of these lengths, widths and heights."""
    length_m, width_m, height_m = sizes_m[case.rng.integers(len(sizes_m))]
    case.cell.replace_object(Obstacle(box=(length_m, width_m), height=height_m, pose=case.cell.truth.pose))
    yield
    _move_by_hand(case.name, case)


@contextmanager
def first_is_placed(case: FaultCase[Cell]) -> Iterator[None]:
    case.targets[_first(case)] = case.cell.poses[_first(case)]
    yield


@contextmanager
def first_is_pushed(case: FaultCase[Cell]) -> Iterator[None]:
    case.targets = {_first(case): case.pose_near(_first(case), FAR_M, 0.0)}
    yield


@contextmanager
def after_a_rest(case: FaultCase[Cell]) -> Iterator[None]:
    """Let the object be seen at rest, which shows the noise of the poses."""
    case.cell.await_frames(_RESTING_FRAMES)
    yield


@contextmanager
def recorded(case: GraphCase) -> Iterator[None]:
    """Run a recorder, and require of its bags every goal that it has ever said it holds: at least one."""
    graph = case.cell
    with graph.recording() as recorder:
        graph.await_end(graph.send({case.name: PoseGoal(graph.poses[case.name])}))
        graph.until(lambda: recorder.goals, "a recorded goal")
        yield
    events = [decode(TOPICS[EVENTS], data) for _, _, data in Bag(graph.bags).messages([EVENTS])]
    kept = sum(event.phase == Phase.DONE for event in events)
    if kept < recorder.goals:
        case.note(Breach.OTHER, f"the bag has {kept} of the {recorder.goals} goals that were recorded")


@contextmanager
def recorder_paused(case: GraphCase) -> Iterator[None]:
    """It must own up to the gap, and still record the goal."""
    recorder = case.cell.recorder
    with paused("recorder", case):
        yield
    case.cell.until(
        lambda: "incomplete" in recorder.message and recorder.goals > 1, "the recorder's complaint"
    )


@contextmanager
def disk_full(case: GraphCase) -> Iterator[None]:
    """The kernel refuses the recorder's writes a little beyond the bag's present size."""
    graph = case.cell
    (bag,) = graph.bags.rglob("*.mcap")
    limit = bag.stat().st_size + int(case.rng.integers(_MOST_ROOM_BYTES))
    resource.prlimit(graph.processes.pid("recorder"), resource.RLIMIT_FSIZE, (limit, limit))
    yield
    graph.until(lambda: "has stopped" in graph.recorder.message, "the recorder's complaint")
