"""The closed loop: look, plan, push, until the goal ends."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from math import nan
from typing import Protocol

from push_arm import Execution, Executor, Unplannable
from push_controller.execution.confirmation import has_moved
from push_controller.execution.guard import Outdated
from push_controller.planning.plan import Plan
from push_controller.planning.planner import PushPlanner
from push_core import ErrorCode, Estimate, Pose2D, PushError


class Observer(Protocol):
    def observe(self, after_s: float | None) -> Estimate:
        """The object at rest, from frames newer than `after_s` (None: than now), or `PushError`."""


Confirm = Callable[[Callable[[], None]], None]
"""Shows a planned push by calling its argument, and returns once a person allows it; or `PushError`."""


class Phase(StrEnum):
    OBSERVING = "observing"
    PLANNING = "planning"
    CONFIRMING = "confirming"
    PUSHING = "pushing"
    DONE = "done"


@dataclass(frozen=True)
class Event:
    """The loop's state as it enters a phase. The `DONE` event is the goal's result.

    `estimate` and the errors are from the latest look. `plan` is set once `PLANNING` is over, and
    `execution` from the next `OBSERVING` on, both until the next push is planned. So a `PLANNING` event
    holds a whole push: its plan, what the tip did, and the pose afterwards.
    """

    phase: Phase
    pushes: int = 0
    estimate: Estimate | None = None
    position_error: float = nan
    yaw_error: float = nan
    plan: Plan | None = None
    planning_s: float = 0.0
    execution: Execution | None = None
    error_code: ErrorCode = ErrorCode.NONE
    error_msg: str = ""

    @property
    def pose(self) -> Pose2D | None:
        return self.estimate.pose if self.estimate else None

    @property
    def reached(self) -> bool:
        return self.phase is Phase.DONE and self.error_code is ErrorCode.NONE


def run_goal(
    planner: PushPlanner,
    observer: Observer,
    executor: Executor,
    on_event: Callable[[Event], None] = lambda event: None,
    confirm: Confirm | None = None,
) -> Event:
    """Push until the goal is reached or fails, and return the `DONE` event.

    A `PushError` from any argument ends the goal with its code. That is also how a goal is cancelled.
    With `confirm` each push waits for it, and is planned afresh if the object has moved meanwhile.
    """
    state = Event(Phase.OBSERVING)
    try:
        while True:
            on_event(state)
            seen = observer.observe(state.execution.ended_s if state.execution else None)
            position_error, yaw_error = planner.errors(seen.pose)
            state = replace(
                state, phase=Phase.PLANNING, estimate=seen, position_error=position_error, yaw_error=yaw_error
            )
            on_event(state)
            started_s = time.perf_counter()
            executed = state.execution.push if state.execution else None
            push = planner.next_push(seen.pose, seen.covariance, executed=executed)
            if push is None:
                break
            planning_s = time.perf_counter() - started_s
            state = replace(state, plan=planner.plan, planning_s=planning_s, execution=None)
            if confirm:
                confirm(partial(on_event, replace(state, phase=Phase.CONFIRMING)))
                if has_moved(planner.scene.object.footprint, seen, observer.observe(None)):
                    planner.withdraw()
                    state = replace(state, phase=Phase.OBSERVING, plan=None)
                    continue
            on_event(state := replace(state, phase=Phase.PUSHING))
            try:
                execution = executor.execute(push, seen.pose, planner.scene.obstacles)
                state = replace(state, phase=Phase.OBSERVING, pushes=state.pushes + 1, execution=execution)
            except Outdated:
                planner.withdraw()
                state = replace(state, phase=Phase.OBSERVING, plan=None)
            except Unplannable as reason:
                planner.reject(push, str(reason))
                state = replace(state, phase=Phase.OBSERVING, plan=None)
    except PushError as error:
        state = replace(state, error_code=error.code, error_msg=error.message)
    state = replace(state, phase=Phase.DONE)
    on_event(state)
    return state
