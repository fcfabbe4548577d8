"""One fault: a goal, the injection, the mending, the next goal, and a verdict by the simulator's truth."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from push_bench.faults.poses import FAR_M, NEAR_M, free_pose_near, pose_near
from push_controller import Phase, PoseGoal
from push_controller.execution.results import errors_text
from push_core import ErrorCode, Pose2D, PushError, Scene

if TYPE_CHECKING:
    from push_bench.faults.ros.rig import Errand, Rig

NO_RESULT = "no result"
"""How a goal ends for a client that has given up on a dead server."""
_USUAL_STOP_S = 2.0
# The time-out that notices each kind of fault, and a second for the stop.
_STILL_WITHIN_S = {
    ErrorCode.CAMERA_FAULT.name: 2.5,
    ErrorCode.CANCELED.name: 1.0,
    ErrorCode.UNREACHABLE.name: 1.0,
}
_STILL_FRAMES = 8
_TOUCHED_M = 0.001


class Moment(StrEnum):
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
class Verdict:
    """`moved_s` and `ended_s` count from the injection to the tip's last motion and to the goal's end."""

    number: int
    kind: str
    moment: Moment
    ending: str = ""
    message: str = ""
    moved_s: float = math.nan
    ended_s: float = math.nan
    breaches: dict[Breach, str] = field(default_factory=dict)


@dataclass
class Trial:
    """What an injection may use, and where it notes what only it can judge."""

    rig: "Rig"
    rng: np.random.Generator
    target: Pose2D
    verdict: Verdict

    def note(self, breach: Breach, detail: str) -> None:
        self.verdict.breaches.setdefault(breach, detail)

    def check_success(self, target: Pose2D) -> None:
        if miss := miss_of(self.rig.truth.pose_now, self.rig.scene, target):
            self.note(Breach.FALSE_SUCCESS, miss)


Injection = Callable[[Trial], AbstractContextManager[object]]
"""Entering it causes the fault, and leaving it mends the cause."""


@dataclass(frozen=True)
class Kind:
    """`endings` are the right ones. With `rivals`, the tip may move until their goals have ended too."""

    name: str
    inject: Injection
    moments: tuple[Moment, ...]
    endings: tuple[str, ...]
    around: Injection = nullcontext
    rivals: bool = False

    @property
    def is_survived(self) -> bool:
        return self.endings[0] == ErrorCode.NONE.name

    @property
    def stops_the_tip(self) -> bool:
        """Otherwise the goal is decided between pushes, and they need not be made in real time."""
        between_pushes = (ErrorCode.NO_PROGRESS.name, ErrorCode.DYNAMICS_UNAVAILABLE.name)
        return not (self.is_survived or self.rivals or self.endings[0] in between_pushes)

    def still_within_s(self, moment: Moment) -> float:
        """How long after the fault the tip may still move."""
        if self.stops_the_tip:
            return _STILL_WITHIN_S.get(self.endings[0], _USUAL_STOP_S)
        has_no_model = self.endings[0] == ErrorCode.DYNAMICS_UNAVAILABLE.name and moment is Moment.BEFORE
        return 0.0 if has_no_model else math.inf


def miss_of(true_pose: Callable[[], Pose2D], scene: Scene, target: Pose2D) -> str:
    """How the object misses a target; empty if it is truly within the default tolerances."""
    try:
        pose = true_pose()
    except PushError as error:
        return error.message
    aim = PoseGoal(target).aim(scene, pose, None)
    return "" if aim.is_within_tolerance(pose) else f"{errors_text(*aim.errors(pose))} off"


def run_trial(rig: "Rig", kind: Kind, number: int) -> Verdict:
    """`number` is the seed. After a breach the graph may be unfit for another trial."""
    rng = np.random.default_rng(number)
    verdict = Verdict(number, kind.name, kind.moments[rng.integers(len(kind.moments))])
    start = free_pose_near(rig.scene, Pose2D(0.0, 0.0, 0.0), rig.truth.tip, rng)
    # A goal that must fail is one that cannot be reached before the fault takes effect.
    is_near = kind.is_survived and verdict.moment is not Moment.SECOND_LOOK
    trial = Trial(rig, rng, pose_near(start, NEAR_M if is_near else FAR_M, rng), verdict)
    try:
        rig.place(start)
        with kind.around(trial):
            _suffer(trial, kind, start)
            _serve_next(trial)
    except TimeoutError as error:
        trial.note(Breach.HANG, str(error))
    if dead := rig.processes.dead():
        trial.note(Breach.OTHER, f"{', '.join(dead)} died")
    return verdict


def _suffer(trial: Trial, kind: Kind, start: Pose2D) -> None:
    rig, verdict = trial.rig, trial.verdict
    rig.await_sight()
    rig.fast_forward(False)
    errand = rig.errand(PoseGoal(trial.target))
    if verdict.moment is not Moment.BEFORE:
        errand.start()
        has_come = _watch_for(verdict.moment, rig, errand, start)
        rig.until(lambda: has_come() or bool(errand.ending), f"the {verdict.moment}")
        if errand.ending:
            trial.note(Breach.OTHER, f"the goal ended before the fault, as {errand.ending} {errand.message}")
            return
    fault_s, looks = time.time(), errand.phases.count(Phase.OBSERVING)
    with kind.inject(trial):
        if verdict.moment is Moment.BEFORE:
            errand.start()
        if not kind.stops_the_tip:
            if verdict.moment in (Moment.APPROACH, Moment.CONTACT):  # The push under way keeps its pace.
                rig.until(lambda: errand.ending or errand.phases.count(Phase.OBSERVING) > looks, "a look")
            rig.fast_forward(True)
        rig.until(lambda: errand.ending, "the goal's end")
        verdict.ending, verdict.message = errand.ending, errand.message
        verdict.ended_s = errand.ended_s - fault_s
        if errand.ending not in kind.endings:
            trial.note(Breach.WRONG_CODE, f"{errand.ending} {errand.message}")
        if errand.ending == ErrorCode.NONE.name:
            trial.check_success(trial.target)
    stop_s = min(
        time.time() if kind.rivals else errand.ended_s, fault_s + kind.still_within_s(verdict.moment)
    )
    rig.await_sight()
    rig.truth.await_frames(_STILL_FRAMES)
    verdict.moved_s = max(rig.truth.moved_s - fault_s, 0.0)
    if rig.truth.moved_s > stop_s:
        trial.note(Breach.MOTION, f"the tip moved {rig.truth.moved_s - stop_s:.2f} s after the stop")


def _watch_for(moment: Moment, rig: "Rig", errand: "Errand", start: Pose2D) -> Callable[[], bool]:
    truth, resting = rig.truth, rig.truth.tip
    return {
        Moment.LOOK: lambda: Phase.OBSERVING in errand.phases,
        Moment.PLAN: lambda: Phase.PLANNING in errand.phases,
        Moment.APPROACH: lambda: truth.tip != resting,
        Moment.CONTACT: lambda: math.dist(truth.pose[:2], start[:2]) > _TOUCHED_M,
        Moment.SECOND_LOOK: lambda: errand.phases.count(Phase.OBSERVING) > 1,
    }[moment]


def _serve_next(trial: Trial) -> None:
    rig = trial.rig
    rig.fast_forward(True)
    target = pose_near(rig.truth.pose, NEAR_M, trial.rng)
    errand = rig.errand(PoseGoal(target))
    errand.start()
    rig.until(lambda: errand.ending, "the next goal's end")
    if errand.ending == ErrorCode.NONE.name:
        trial.check_success(target)
    else:
        trial.note(Breach.NOT_SERVED, f"{errand.ending} {errand.message}")
