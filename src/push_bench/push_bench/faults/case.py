"""One fault: a goal, the injection, the mending, the next goal, and its outcome by the simulator's truth."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from push_bench.faults import poses
from push_bench.faults.cell import Cell, SentGoal
from push_bench.faults.poses import ANYWHERE_M, FAR_M, NEAR_M, SLIGHTLY_RAD, Setup
from push_controller import Phase, PoseGoal
from push_controller.execution.results import errors_text
from push_core import ErrorCode, Pose2D, PushError, Scene
from push_core.pose import wrap

_USUAL_STOP_S = 2.0
# The time-out that notices each kind of fault, and a second for the stop.
_STILL_WITHIN_S = {
    ErrorCode.CAMERA_FAULT.name: 2.5,
    ErrorCode.CANCELED.name: 1.0,
    ErrorCode.UNREACHABLE.name: 1.0,
    ErrorCode.NONE.name: math.inf,
    ErrorCode.PREEMPTED.name: math.inf,
    ErrorCode.NO_PROGRESS.name: math.inf,
    ErrorCode.DYNAMICS_UNAVAILABLE.name: math.inf,
}
_NO_START = (ErrorCode.DYNAMICS_UNAVAILABLE, ErrorCode.CAMERA_FAULT, ErrorCode.OBJECT_LOST)
_STILL_FRAMES = 8
_TOUCHED_M = 0.001
_STAYING_M = 0.006  # An object with no goal is put back to where the camera first saw it.
_HAND_TURN_RAD = 1.1  # Between two frames. From a quarter turn on, a box cannot be told from its twin.


class Onset(StrEnum):
    """The moment of a goal at which a fault begins."""

    BEFORE = "before the goal"
    LOOK = "first look"
    PLAN = "first plan"
    APPROACH = "approach"
    CONTACT = "contact"
    SECOND_LOOK = "second look"
    JOINED = "joined push"
    ARRIVAL = "arrival"
    SECOND_MOVE = "second object's move"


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


Cell_co = TypeVar("Cell_co", bound=Cell, covariant=True)


@dataclass
class FaultCase(Generic[Cell_co]):
    """What an injection may use, and where it notes what only it can judge.

    `name` is the object that the goal is mainly about. An injection that takes time may put off `fault_s`.
    """

    cell: Cell_co
    rng: np.random.Generator
    outcome: FaultOutcome
    name: str
    targets: dict[str, Pose2D] = field(default_factory=dict)
    goal: SentGoal = field(default_factory=SentGoal)
    fault_s: float = math.nan

    def note(self, breach: Breach, detail: str) -> None:
        self.outcome.breaches.setdefault(breach, detail)

    def pose_near(self, name: str, distances_m: tuple[float, float], turn_rad: float) -> Pose2D:
        return poses.pose_near(self.cell.scene, name, self.cell.poses[name], distances_m, turn_rad, self.rng)

    def put_down(self, name: str, near: Pose2D, distances_m: tuple[float, float], turn_rad: float) -> None:
        """As a hand would: clear of the tip and of the other objects."""
        cell = self.cell
        is_free = partial(poses.is_free, cell.scene, name, cell.poses, cell.tip)
        cell.place(name, poses.pose_near(cell.scene, name, near, distances_m, turn_rad, self.rng, is_free))

    def check_success(self, goals: Mapping[str, PoseGoal]) -> None:
        for name, goal in goals.items():
            if miss := miss_of(partial(self.cell.pose_now, name), self.cell.scene.focus(name, {}), goal):
                self.note(Breach.FALSE_SUCCESS, f"{name}: {miss}")


Injection = Callable[[FaultCase[Any]], AbstractContextManager[object]]
"""Entering it causes the fault, and leaving it mends the cause."""


@dataclass(frozen=True)
class Kind:
    """`endings` are the right ones, and the first sets how soon the tip must stop, unless `stop_s` does.

    `around` lasts from before the goal until after the next. With `rivals`, the tip may move until their
    goals have ended too. The goal `is_straight` ahead, or else turns the object by up to `turn_rad`.
    Pushes are made flat out, unless the fault must stop one or `is_paced` is set.
    """

    name: str
    inject: Injection
    moments: tuple[Onset, ...]
    endings: tuple[str, ...]
    around: Injection = nullcontext
    rivals: bool = False
    stop_s: float | None = None
    is_straight: bool = False
    is_paced: bool = False
    turn_rad: float = math.pi
    setup: Setup = Setup.CAMERA

    @property
    def stops_the_tip(self) -> bool:
        return math.isfinite(self.still_within_s(Onset.CONTACT))

    def still_within_s(self, moment: Onset) -> float:
        """How long after the fault the tip may still move, in simulated time."""
        if self.stop_s is not None:
            return self.stop_s
        cannot_start = ErrorCode.__members__.get(self.endings[0]) in _NO_START and moment is Onset.BEFORE
        return 0.0 if cannot_start else _STILL_WITHIN_S.get(self.endings[0], _USUAL_STOP_S)


def miss_of(true_pose: Callable[[], Pose2D], scene: Scene, goal: PoseGoal) -> str:
    """How the object misses a goal; empty if it is truly within the tolerances."""
    try:
        pose = true_pose()
    except PushError as error:
        return error.message
    aim = goal.aim(scene, pose, None)
    return "" if aim.is_within_tolerance(pose) else f"{errors_text(*aim.errors(pose))} off"


def run_fault(cell: Cell, kind: Kind, number: int) -> FaultOutcome:
    """`number` is the seed. After a breach the cell may be unfit for another case."""
    rng = np.random.default_rng(number)
    outcome = FaultOutcome(number, kind.name, kind.moments[rng.integers(len(kind.moments))])
    boxes = [name for name, prism in cell.scene.prisms.items() if not prism.footprint.is_disc]
    case = FaultCase(cell, rng, outcome, boxes[rng.integers(len(boxes))])
    try:
        _set_table(case, kind, boxes)
        with kind.around(case):
            _run_faulted_goal(case, kind)
            _run_next_goal(case)
    except TimeoutError as error:
        case.note(Breach.HANG, str(error))
    except PushError as error:
        case.note(Breach.OTHER, error.message)
    except Exception as error:  # It must not cost the other cases' report.
        case.note(Breach.OTHER, repr(error))
    if dead := cell.dead():
        case.note(Breach.OTHER, f"{', '.join(dead)} died")
    return outcome


def _set_table(case: FaultCase[Cell], kind: Kind, boxes: list[str]) -> None:
    """Put the boxes down at any yaw, turning them in steps that a tracker can follow, and choose targets."""
    cell, moment = case.cell, case.outcome.moment
    is_straight = kind.is_straight or moment is Onset.JOINED
    # A goal that must fail is one that cannot be reached before the fault takes effect.
    may_be_near = kind.endings[0] == ErrorCode.NONE.name and moment is not Onset.SECOND_LOOK
    for name in boxes:
        is_free = partial(poses.is_free, cell.scene, name, cell.poses, cell.tip)

        def fits(pose: Pose2D) -> bool:
            return (not is_straight or poses.has_room_ahead(pose, cell.tip)) and is_free(pose)  # noqa: B023

        start = poses.pose_near(cell.scene, name, Pose2D(0, 0, 0), ANYWHERE_M, kind.turn_rad, case.rng, fits)
        while abs(turn_rad := float(wrap(start.yaw - cell.poses[name].yaw))) > _HAND_TURN_RAD:
            step = start._replace(yaw=cell.poses[name].yaw + math.copysign(_HAND_TURN_RAD, turn_rad))
            cell.place(name, poses.pose_near(cell.scene, name, step, (0, 0), 0, _any_rng(), is_free))
            cell.await_sight()
        cell.place(name, start)
        cell.await_sight()  # Look-alikes that jump at once cannot be told apart.
        if is_straight:
            case.targets[name] = poses.ahead_of(start)
        elif name == case.name:
            case.targets[name] = case.pose_near(name, NEAR_M if may_be_near else FAR_M, kind.turn_rad)
        else:
            is_moved = moment is Onset.SECOND_MOVE
            case.targets[name] = case.pose_near(name, FAR_M, SLIGHTLY_RAD) if is_moved else start


def _any_rng() -> np.random.Generator:
    """For draws whose number depends on the case before, and which so must not use up this case's."""
    return np.random.default_rng(0)


def _run_faulted_goal(case: FaultCase[Cell], kind: Kind) -> None:
    cell, outcome, moment = case.cell, case.outcome, case.outcome.moment
    asked = {name: PoseGoal(target) for name, target in case.targets.items()}
    staying = {name: PoseGoal(pose, _STAYING_M) for name, pose in cell.poses.items()}
    cell.fast_forward(moment is Onset.SECOND_MOVE)
    if moment is not Onset.BEFORE:
        case.goal = cell.send(asked)
        _await_moment(moment, case)
        if case.goal.ending:
            case.note(Breach.OTHER, f"the goal ended before the fault, as {case.goal}")
            return
    case.fault_s, looks = cell.now_s(), case.goal.phases.count(Phase.OBSERVING)
    is_pushing = case.goal.phases[-1:] == [Phase.PUSHING]
    with kind.inject(case):
        goal = case.goal = cell.send(asked) if moment is Onset.BEFORE else case.goal
        if not (kind.stops_the_tip or kind.is_paced):
            if is_pushing:  # The push under way keeps its pace.
                cell.until(lambda: goal.ending or goal.phases.count(Phase.OBSERVING) > looks, "a look")
            cell.fast_forward(True)
        cell.await_end(goal)
        outcome.ending, outcome.message = goal.ending, goal.message
        outcome.ended_s = goal.ended_s - case.fault_s
        if goal.ending not in kind.endings:
            case.note(Breach.WRONG_CODE, str(goal))
        if goal.ending == ErrorCode.NONE.name:
            case.check_success(staying | {name: PoseGoal(target) for name, target in case.targets.items()})
    due_s = case.fault_s + kind.still_within_s(moment) / cell.speed
    stop_s = min(cell.now_s() if kind.rivals else goal.ended_s, due_s)
    cell.await_sight()
    cell.await_frames(_STILL_FRAMES)
    outcome.moved_s = max(cell.moved_s - case.fault_s, 0.0)
    if cell.moved_s > stop_s:
        case.note(Breach.MOTION, f"the tip moved {cell.moved_s - stop_s:.2f} s after the stop")


def _await_moment(moment: Onset, case: FaultCase[Cell]) -> None:
    cell, goal, name = case.cell, case.goal, case.name

    def until(condition: Callable[[], object]) -> None:
        cell.until(lambda: condition() or goal.ending, f"the {moment}")

    if moment is Onset.SECOND_MOVE:
        until(lambda: len(goal.movers) > 1)
        cell.fast_forward(False)
    if moment is Onset.JOINED:
        until(lambda: goal.phases.count(Phase.PUSHING) > 1)
    tip, starts = cell.tip, cell.poses

    def is_pushed() -> bool:
        return any(math.dist(pose[:2], starts[name][:2]) > _TOUCHED_M for name, pose in cell.poses.items())

    def has_arrived() -> bool:
        return not miss_of(lambda: cell.poses[name], cell.scene, PoseGoal(case.targets[name]))

    has_come: dict[Onset, Callable[[], bool]] = {
        Onset.LOOK: lambda: Phase.OBSERVING in goal.phases,
        Onset.PLAN: lambda: Phase.PLANNING in goal.phases,
        Onset.APPROACH: lambda: cell.tip != tip,
        Onset.ARRIVAL: has_arrived,
        Onset.SECOND_LOOK: lambda: goal.phases.count(Phase.OBSERVING) > 1,
    }
    until(has_come.get(moment, is_pushed))


def _run_next_goal(case: FaultCase[Cell]) -> None:
    case.cell.fast_forward(True)
    goals = {case.name: PoseGoal(case.pose_near(case.name, NEAR_M, SLIGHTLY_RAD))}
    goal = case.cell.await_end(case.cell.send(goals))
    if goal.ending == ErrorCode.NONE.name:
        case.check_success(goals)
    else:
        case.note(Breach.NOT_SERVED, str(goal))
