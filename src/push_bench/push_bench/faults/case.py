"""One fault: a goal, the injection, the mending, the next goal, and its outcome by the simulator's truth."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from push_bench.faults.poses import FAR_M, NEAR_M, free_pose_near, pose_near
from push_bench.faults.sent_goal import SentGoal
from push_controller import Phase, PoseGoal
from push_controller.execution.results import errors_text
from push_core import ErrorCode, Pose2D, PushError, Scene

if TYPE_CHECKING:
    from push_bench.faults.ros.graph import FaultGraph

_USUAL_STOP_S = 2.0
# The time-out that notices each kind of fault, and a second for the stop.
_STILL_WITHIN_S = {
    ErrorCode.CAMERA_FAULT.name: 2.5,
    ErrorCode.CANCELED.name: 1.0,
    ErrorCode.UNREACHABLE.name: 1.0,
}
_STILL_FRAMES = 8
_TOUCHED_M = 0.001


class Onset(StrEnum):
    """The moment of a goal at which a fault begins."""

    BEFORE = "before the goal"
    LOOK = "first look"
    PLAN = "first plan"
    APPROACH = "approach"
    CONTACT = "contact"
    SECOND_LOOK = "second look"


class Breach(StrEnum):
    FALSE_SUCCESS = "false success"
    HANG = "hang"
    MOTION = "motion after a stop"
    WRONG_CODE = "wrong code"
    NOT_SERVED = "next goal failed"
    OTHER = "other"


@dataclass
class FaultOutcome:
    """`moved_s` and `ended_s` count from the injection to the tip's last motion and to the goal's end."""

    number: int
    kind: str
    moment: Onset
    ending: str = ""
    message: str = ""
    moved_s: float = math.nan
    ended_s: float = math.nan
    breaches: dict[Breach, str] = field(default_factory=dict)


@dataclass
class FaultCase:
    """What an injection may use, and where it notes what only it can judge."""

    graph: "FaultGraph"
    rng: np.random.Generator
    target: Pose2D
    outcome: FaultOutcome

    def note(self, breach: Breach, detail: str) -> None:
        self.outcome.breaches.setdefault(breach, detail)

    def check_success(self, target: Pose2D) -> None:
        if miss := miss_of(self.graph.truth.pose_now, self.graph.scene, target):
            self.note(Breach.FALSE_SUCCESS, miss)


Injection = Callable[[FaultCase], AbstractContextManager[object]]
"""Entering it causes the fault, and leaving it mends the cause."""


@dataclass(frozen=True)
class Kind:
    """`endings` are the right ones. With `rivals`, the tip may move until their goals have ended too."""

    name: str
    inject: Injection
    moments: tuple[Onset, ...]
    endings: tuple[str, ...]
    around: Injection = nullcontext
    rivals: bool = False

    @property
    def is_survived(self) -> bool:
        return self.endings[0] == ErrorCode.NONE.name

    @property
    def stops_the_tip(self) -> bool:
        """Whether the fault must interrupt a push. If not, pushes need not be made in real time."""
        between_pushes = (ErrorCode.NO_PROGRESS.name, ErrorCode.DYNAMICS_UNAVAILABLE.name)
        return not (self.is_survived or self.rivals or self.endings[0] in between_pushes)

    def still_within_s(self, moment: Onset) -> float:
        """How long after the fault the tip may still move, in simulated time."""
        if self.stops_the_tip:
            return _STILL_WITHIN_S.get(self.endings[0], _USUAL_STOP_S)
        has_no_model = self.endings[0] == ErrorCode.DYNAMICS_UNAVAILABLE.name and moment is Onset.BEFORE
        return 0.0 if has_no_model else math.inf


def miss_of(true_pose: Callable[[], Pose2D], scene: Scene, target: Pose2D) -> str:
    """How the object misses a target; empty if it is truly within the default tolerances."""
    try:
        pose = true_pose()
    except PushError as error:
        return error.message
    aim = PoseGoal(target).aim(scene, pose, None)
    return "" if aim.is_within_tolerance(pose) else f"{errors_text(*aim.errors(pose))} off"


def run_fault(graph: "FaultGraph", kind: Kind, number: int) -> FaultOutcome:
    """`number` is the seed. After a breach the graph may be unfit for another case."""
    rng = np.random.default_rng(number)
    outcome = FaultOutcome(number, kind.name, kind.moments[rng.integers(len(kind.moments))])
    start = free_pose_near(graph.scene, Pose2D(0.0, 0.0, 0.0), graph.truth.tip, rng)
    # A goal that must fail is one that cannot be reached before the fault takes effect.
    is_near = kind.is_survived and outcome.moment is not Onset.SECOND_LOOK
    case = FaultCase(graph, rng, pose_near(start, NEAR_M if is_near else FAR_M, rng), outcome)
    try:
        graph.place(start)
        with kind.around(case):
            _run_faulted_goal(case, kind, start)
            _run_next_goal(case)
    except TimeoutError as error:
        case.note(Breach.HANG, str(error))
    except PushError as error:
        case.note(Breach.OTHER, error.message)
    if dead := graph.processes.dead():
        case.note(Breach.OTHER, f"{', '.join(dead)} died")
    return outcome


def _run_faulted_goal(case: FaultCase, kind: Kind, start: Pose2D) -> None:
    graph, outcome, asked, goal = case.graph, case.outcome, PoseGoal(case.target), None
    graph.await_sight()
    graph.call("sim_bridge/fast_forward", data=False)
    if outcome.moment is not Onset.BEFORE:
        goal = graph.send(asked)
        _await_moment(outcome.moment, graph, goal, start)
        if goal.ending:
            case.note(Breach.OTHER, f"the goal ended before the fault, as {goal}")
            return
    fault_s, looks = time.time(), goal.phases.count(Phase.OBSERVING) if goal else 0
    with kind.inject(case):
        goal = goal or graph.send(asked)
        if not kind.stops_the_tip:
            if outcome.moment in (Onset.APPROACH, Onset.CONTACT):  # The push under way keeps its pace.
                graph.until(lambda: goal.ending or goal.phases.count(Phase.OBSERVING) > looks, "a look")
            graph.call("sim_bridge/fast_forward", data=True)
        graph.await_end(goal)
        outcome.ending, outcome.message, outcome.ended_s = goal.ending, goal.message, goal.ended_s - fault_s
        if goal.ending not in kind.endings:
            case.note(Breach.WRONG_CODE, str(goal))
        if goal.ending == ErrorCode.NONE.name:
            case.check_success(case.target)
    due_s = fault_s + kind.still_within_s(outcome.moment) / graph.speed
    stop_s = min(time.time() if kind.rivals else goal.ended_s, due_s)
    graph.await_sight()
    graph.truth.await_frames(_STILL_FRAMES)
    outcome.moved_s = max(graph.truth.moved_s - fault_s, 0.0)
    if graph.truth.moved_s > stop_s:
        case.note(Breach.MOTION, f"the tip moved {graph.truth.moved_s - stop_s:.2f} s after the stop")


def _await_moment(moment: Onset, graph: "FaultGraph", goal: SentGoal, start: Pose2D) -> None:
    truth, resting = graph.truth, graph.truth.tip
    has_come: dict[Onset, Callable[[], bool]] = {
        Onset.LOOK: lambda: Phase.OBSERVING in goal.phases,
        Onset.PLAN: lambda: Phase.PLANNING in goal.phases,
        Onset.APPROACH: lambda: truth.tip != resting,
        Onset.CONTACT: lambda: math.dist(truth.pose[:2], start[:2]) > _TOUCHED_M,
        Onset.SECOND_LOOK: lambda: goal.phases.count(Phase.OBSERVING) > 1,
    }
    graph.until(lambda: has_come[moment]() or goal.ending, f"the {moment}")


def _run_next_goal(case: FaultCase) -> None:
    graph = case.graph
    graph.call("sim_bridge/fast_forward", data=True)
    target = pose_near(graph.truth.pose, NEAR_M, case.rng)
    goal = graph.await_end(graph.send(PoseGoal(target)))
    if goal.ending == ErrorCode.NONE.name:
        case.check_success(target)
    else:
        case.note(Breach.NOT_SERVED, str(goal))
