"""Faults that other clients of a graph cause: goals, cancels and obstacles. Each is an `Injection`."""

import math
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from push_bench.faults.case import Breach, FaultCase
from push_bench.faults.cell import Cell, SentGoal
from push_bench.faults.injections import MISSED_S, GraphCase
from push_bench.faults.poses import FAR_M, SLIGHTLY_RAD, gap_m
from push_bringup.graphs.nodes import EXIT_S
from push_controller import PoseGoal
from push_core import ErrorCode, Obstacle, Pose2D
from push_core.processes import Child

_REACHED, _PREEMPTED = ErrorCode.NONE.name, ErrorCode.PREEMPTED.name
_FAR_POST = Obstacle(disc=0.02, height=0.05, pose=(0.4, 0.25, 0.0))
_JITTER_M, _JITTER_S = 0.0001, 0.1
_REPEAT_S = 1.0
_MOST_REGRET_S = 0.5
_TOUCHING_M = 0.001
_CLEARING_FRAMES = 5


@contextmanager
def _every(period_s: float, action: Callable[[], object]) -> Iterator[None]:
    is_over = threading.Event()

    def repeat() -> None:
        while not is_over.wait(period_s):
            action()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _other_goal(case: GraphCase) -> dict[str, PoseGoal]:
    return {case.name: PoseGoal(case.pose_near(case.name, FAR_M, SLIGHTLY_RAD))}


def _expect(case: GraphCase, rival: SentGoal, ending: str) -> None:
    if case.cell.await_end(rival).ending != ending:
        case.note(Breach.WRONG_CODE, f"the rival goal ended as {rival}")


@contextmanager
def cancelled(case: FaultCase[Cell]) -> Iterator[None]:
    case.cell.cancel()
    yield


@contextmanager
def rival_goals(count: int, case: GraphCase) -> Iterator[None]:
    """Send more goals. One of them all must be reached, and the others preempted."""
    asked = [_other_goal(case) for _ in range(count)]
    rivals = [case.cell.send(goals, rival=True) for goals in asked]
    yield
    endings = sorted(case.cell.await_end(each).ending for each in (case.goal, *rivals))
    if endings != [_REACHED] + [_PREEMPTED] * count:
        case.note(Breach.WRONG_CODE, f"the rival goals ended as {', '.join(set(map(str, rivals)))}")
    for goals, rival in zip(asked, rivals, strict=True):
        if rival.ending == _REACHED:
            case.check_success(goals)


@contextmanager
def bad_rival_goal(case: GraphCase) -> Iterator[None]:
    goal, code = [
        (PoseGoal(Pose2D(0.71, 0.0, 0.0)), ErrorCode.UNREACHABLE),
        (PoseGoal(case.targets[case.name], position_tolerance_m=1e-5), ErrorCode.INVALID_GOAL),
    ][case.rng.integers(2)]
    _expect(case, case.cell.send({case.name: goal}, rival=True), code.name)
    yield


@contextmanager
def cancelled_rival_goal(case: GraphCase) -> Iterator[None]:
    """Send a second goal and cancel it at once, which must stop the first too."""
    graph, first = case.cell, case.cell.newest_goal
    rival = graph.send(_other_goal(case), rival=True)
    graph.until(lambda: graph.newest_goal != first, "the rival goal's acceptance")
    time.sleep(_MOST_REGRET_S * case.rng.uniform() ** 3)  # Most come while it is still being checked.
    case.fault_s = graph.now_s()
    graph.cancel(graph.newest_goal)
    yield
    _expect(case, rival, ErrorCode.CANCELED.name)


@contextmanager
def repeated_goal(case: GraphCase) -> Iterator[None]:
    goals, rivals = {name: PoseGoal(target) for name, target in case.targets.items()}, list[SentGoal]()
    with _every(_REPEAT_S, lambda: rivals.append(case.cell.send(goals, rival=True))):
        yield
    for rival in rivals:
        _expect(case, rival, _REACHED)


@contextmanager
def second_graph(case: GraphCase) -> Iterator[None]:
    push = [sys.executable, "-c", "from push_tools.cli import main; main()"]
    with tempfile.TemporaryFile("w+") as log:
        second = Child([*push, "up", "--namespace", case.cell.namespace], log=log)
        try:
            yield
            case.cell.until(second.has_exited, "the second graph's refusal")
        finally:
            second.stop(EXIT_S)
        log.seek(0)
        if "already running" not in (said := log.read()):
            case.note(Breach.OTHER, f"the second graph said: {said}")


@contextmanager
def _standing(thing: Obstacle, is_listed: bool, case: GraphCase) -> Iterator[None]:
    """Stand a thing on the table, which the object must not touch."""
    graph, gaps_m = case.cell, [math.inf]
    graph.set_obstacles([thing], is_listed)
    with _every(_JITTER_S / 2, lambda: gaps_m.append(gap_m(graph.scene, graph.truth.pose, thing))):
        yield
    graph.set_obstacles([], is_listed)
    graph.await_frames(_CLEARING_FRAMES)
    if min(gaps_m) < _TOUCHING_M:
        case.note(Breach.OTHER, "the object touched an obstacle")


@contextmanager
def post_nearby(case: GraphCase) -> Iterator[None]:
    """With an obstacle in the scene, a goal takes longer to check."""
    with _standing(_FAR_POST, True, case):
        yield


@contextmanager
def target_blocked(is_listed: bool, case: GraphCase) -> Iterator[None]:
    with _standing(Obstacle(disc=0.02, height=0.1, pose=case.targets[case.name]), is_listed, case):
        yield


@contextmanager
def can_in_the_way(case: GraphCase) -> Iterator[None]:
    x, y = np.mean([case.cell.truth.pose[:2], case.targets[case.name][:2]], axis=0).tolist()
    with _standing(Obstacle(disc=0.02, height=0.1, pose=(x, y, 0.0)), False, case):
        yield


@contextmanager
def target_blocked_over_a_restart(case: GraphCase) -> Iterator[None]:
    graph = case.cell
    with target_blocked(True, case):
        graph.await_end(graph.send({case.name: PoseGoal(graph.truth.pose)}))  # By its end the news is out.
        graph.processes.stop("push_server", signal.SIGKILL)
        time.sleep(MISSED_S)
        graph.start("push_server")
        yield


@contextmanager
def jittering_obstacle(case: GraphCase) -> Iterator[None]:
    def publish() -> None:
        pose = Pose2D.of(case.rng.normal(_FAR_POST.pose, _JITTER_M))
        case.cell.set_obstacles([_FAR_POST.model_copy(update={"pose": pose})])

    with post_nearby(case), _every(_JITTER_S, publish):
        yield
