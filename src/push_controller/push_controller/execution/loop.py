"""The closed loop: look, plan, push, until the goal ends."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from math import nan
from typing import Protocol

from push_arm import Execution, Executor, Unplannable
from push_arm.motion.executor import Withdrawn
from push_controller.execution.guard import has_moved, with_unlisted
from push_controller.planning.plan import Plan
from push_controller.planning.planner import PushPlanner
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, PushError, TableState


class Observer(Protocol):
    def observe(self, after_s: float | None, quick: bool = False) -> Estimate:
        """The object at rest, from frames newer than `after_s` (None: than now), or `PushError`.

        A `quick` look may be less precise, and does not judge a goal.
        """


Confirm = Callable[[Callable[[], None]], None]
"""Shows a planned push by calling its argument, and returns once a person allows it; or `PushError`."""


class Phase(StrEnum):
    OBSERVING = "observing"
    PLANNING = "planning"
    CONFIRMING = "confirming"
    PUSHING = "pushing"
    DONE = "done"


class Reason(StrEnum):
    """Why the push planned last was not made, or not to its end."""

    NONE = ""
    REFUSED = "refused"  # The arm could not plan it.
    WITHDRAWN = "withdrawn"  # The object or an obstacle moved.


@dataclass(frozen=True)
class Event:
    """The loop's state as it enters a phase. The `DONE` event is the goal's result.

    `estimate` and the errors are from the latest look. `plan` is set once `PLANNING` is over, and
    `execution` from the next `OBSERVING` on, both until the next push is planned. So a `PLANNING` event
    holds a whole push: its plan, what the tip did, and the pose afterwards. The `OBSERVING` event after a
    push that was not made has the `reason`.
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
    reason: Reason = Reason.NONE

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
    obstacles: Callable[[], Sequence[Obstacle]] | None = None,
) -> Event:
    """Push until the goal is reached or fails, and return the `DONE` event.

    A `PushError` from any argument ends the goal with its code. That is also how a goal is cancelled.
    With `confirm` each push waits for it, and is planned afresh if the object has moved meanwhile.
    `obstacles` gives those of the moment before each plan; by default they are the planner's own. Whatever
    else the camera sees on the table is added to them.
    """
    state, listed = Event(Phase.OBSERVING), planner.scene.obstacles
    try:
        while True:
            on_event(state)
            state = replace(state, reason=Reason.NONE)
            seen = observer.observe(state.execution.ended_s if state.execution else None)
            position_error, yaw_error = planner.errors(seen.pose)
            state = replace(
                state, phase=Phase.PLANNING, estimate=seen, position_error=position_error, yaw_error=yaw_error
            )
            on_event(state)
            started_s = time.perf_counter()
            if (
                present := (*(obstacles() if obstacles else listed), *seen.unlisted)
            ) != planner.scene.obstacles:
                planner.set_obstacles(present)
            executed = state.execution.push if state.execution else None
            push = planner.next_push(seen.pose, seen.covariance, executed=executed)
            if push is None:
                break
            planning_s = time.perf_counter() - started_s
            state = replace(state, plan=planner.plan, planning_s=planning_s, execution=None)
            try:
                if confirm:
                    confirm(partial(on_event, replace(state, phase=Phase.CONFIRMING)))
                    if has_moved(planner.scene.object.footprint, seen, observer.observe(None)):
                        raise Withdrawn("the object moved while the push waited")
                on_event(state := replace(state, phase=Phase.PUSHING))
                execution = executor.execute(push, TableState.of(planner.scene, seen.pose))
                state = replace(state, phase=Phase.OBSERVING, pushes=state.pushes + 1, execution=execution)
            except Withdrawn:
                planner.withdraw()
                state = replace(state, phase=Phase.OBSERVING, plan=None, reason=Reason.WITHDRAWN)
            except Unplannable as refusal:
                planner.reject(push, str(refusal))
                state = replace(state, phase=Phase.OBSERVING, plan=None, reason=Reason.REFUSED)
    except PushError as error:
        state = replace(state, error_code=error.code, error_msg=with_unlisted(error, state.estimate))
    state = replace(state, phase=Phase.DONE)
    on_event(state)
    return state
