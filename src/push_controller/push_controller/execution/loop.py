"""The closed loop: look, plan, push, until the goal ends."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from math import nan
from typing import Any, Protocol, runtime_checkable

from push_arm import Execution, Executor, Unplannable
from push_arm.motion.executor import Withdrawn
from push_arm.motion.stroke import Order
from push_arm.motion.ways import is_level
from push_controller.arranging.progress import MoveGoal, ObjectState
from push_controller.execution.guard import has_moved, with_unlisted
from push_controller.execution.swerves import Swerved, SwerveWatch
from push_controller.planning.plan import Plan, Stretch
from push_controller.planning.planner import PushPlanner
from push_controller.planning.sensing import needs_better_view
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, Push, PushError, TableState


class Observer(Protocol):
    def observe(self, after_s: float | None) -> Estimate:
        """The object at rest, from frames newer than `after_s` (None: than now), or `PushError`."""


@runtime_checkable
class LiveObserver(Protocol):
    """An observer that saves time: it sees the object while that moves, and can be hurried."""

    def observe(self, after_s: float | None, quick: bool = False) -> Estimate:
        """A `quick` look may be less precise, and does not judge a goal."""

    def sight(self) -> Estimate | None:
        """The newest pose, at rest or not, without a wait."""


Confirm = Callable[[Callable[[], None]], None]
"""Shows a planned push by calling its argument, and returns once a person allows it; or `PushError`."""
ClearView = Callable[[], bool]
"""Takes the arm out of the camera's view, and says whether it could."""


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
    push that was not made has the `reason`. A stroke that is steered counts as one push: it has a `PUSHING`
    event for each plan, and `stretches` with its execution. `seconds` is set once the goal is `DONE`.
    The events of an arrangement have all `objects`, and those of a move name the one that is `moving`.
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
    stretches: tuple[Stretch, ...] = ()
    seconds: float = nan
    objects: tuple[ObjectState, ...] = ()
    moving: str = ""
    move: MoveGoal | None = None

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
    clock: Callable[[], float] = time.monotonic,
    clear_view: ClearView | None = None,
) -> Event:
    """Push until the goal is reached or fails, and return the `DONE` event.

    A `PushError` from any argument ends the goal with its code. That is also how a goal is cancelled.
    With `confirm` each push waits for it, and is planned afresh if the object has moved meanwhile.
    `obstacles` gives those of the moment before each plan; by default they are the planner's own. Whatever
    else the camera sees on the table is added to them. If a look after a push misses the object, or the
    first is a little too vague, `clear_view` is called and the look is tried again; but not with `confirm`.
    """
    began_s, listed = clock(), planner.scene.obstacles
    loop = _Loop(planner, observer, executor, on_event, confirm, None if confirm else clear_view)
    try:
        while plan := loop.plan(loop.look(), obstacles() if obstacles else listed):
            loop.push(plan)
    except PushError as error:
        message = with_unlisted(error, loop.state.estimate)
        loop.state = replace(loop.state, error_code=error.code, error_msg=message)
    loop.announce(phase=Phase.DONE, seconds=clock() - began_s)
    return loop.state


def try_making_way(error: PushError, clear_view: ClearView | None) -> bool:
    """Move the arm out of view if it may have hidden the object, and say whether that was done."""
    return bool(error.code is ErrorCode.OBJECT_LOST and clear_view and clear_view())


class _Loop:
    """The three steps of `run_goal`. The tip stays against the object for as long as more pushes are due."""

    def __init__(
        self,
        planner: PushPlanner,
        observer: Observer,
        executor: Executor,
        on_event: Callable[[Event], None],
        confirm: Confirm | None,
        clear_view: ClearView | None,
    ) -> None:
        self.state = Event(Phase.OBSERVING)
        self._planner, self._observer, self._executor = planner, observer, executor
        self._live = observer if isinstance(observer, LiveObserver) else None
        self._on_event, self._confirm, self._clear_view = on_event, confirm, clear_view
        self._is_staying = self._was_cut = False
        self._looked_from = executor.tip()

    def announce(self, **changes: Any) -> None:
        self.state = replace(self.state, **changes)
        self._on_event(self.state)

    def look(self) -> Estimate:
        self.announce(phase=Phase.OBSERVING)
        self.state = replace(self.state, reason=Reason.NONE)
        try:
            seen = self._observe(None if self._was_cut else self.state.execution)  # The tip went on to brake.
        except PushError as error:
            has_pushed = self.state.execution or self._executor.tip() != self._looked_from
            if not (has_pushed and try_making_way(error, self._clear_view)):
                raise
            seen = self._observer.observe(None)
        else:
            if self._clear_view and self._is_poor_start(seen) and self._clear_view():
                seen = self._observer.observe(None)
        self._was_cut, self._looked_from = False, self._executor.tip()
        position_error, yaw_error = self._planner.errors(seen.pose)
        self.announce(phase=Phase.PLANNING, estimate=seen, position_error=position_error, yaw_error=yaw_error)
        return seen

    def plan(self, seen: Estimate, listed: Sequence[Obstacle]) -> Plan | None:
        planner, last, started_s = self._planner, self.state.execution, time.perf_counter()
        if (present := (*listed, *seen.unlisted)) != planner.scene.obstacles:
            planner.set_obstacles(present)
        if not planner.next_push(
            seen.pose, seen.covariance, last.push if last else None, self._executor.tip()
        ):
            return None
        planning_s = time.perf_counter() - started_s
        self.state = replace(
            self.state, plan=planner.plan, planning_s=planning_s, execution=None, stretches=()
        )
        return planner.plan

    def push(self, plan: Plan) -> None:
        planner, seen = self._planner, self.state.estimate
        assert seen
        is_fluent = bool(self._live and not self._confirm)
        try:
            if self._confirm:
                self._confirm(partial(self._on_event, replace(self.state, phase=Phase.CONFIRMING)))
                if has_moved(planner.scene.object.footprint, seen, self._observer.observe(None)):
                    raise Withdrawn("the object moved while the push waited")
            self.announce(phase=Phase.PUSHING)
            self._is_staying = is_fluent and planner.expects_more
            execution = self._execute(plan, TableState.of(planner.scene, seen.pose), is_fluent)
            stretches = planner.stretches
            if self._was_cut and stretches:
                made = Push(stretches[-1].push.start, execution.push.end)
                stretches = (*stretches[:-1], stretches[-1]._replace(push=made, is_straight=False))
            self.state = replace(
                self.state, pushes=self.state.pushes + 1, execution=execution, stretches=stretches
            )
        except Withdrawn:
            planner.withdraw()
            self._is_staying = is_fluent  # It may have stopped against the object.
            self.state = replace(self.state, plan=None, reason=Reason.WITHDRAWN)
        except Unplannable as refusal:
            planner.reject(plan.push, str(refusal))
            self._is_staying = is_fluent
            self.state = replace(self.state, plan=None, reason=Reason.REFUSED)

    def _is_poor_start(self, seen: Estimate) -> bool:
        """The arm stays where the last goal left it, so without a move every goal would be refused."""
        scene, aim_at = self._planner.scene, self._planner.aim_at
        return not self.state.estimate and needs_better_view([(scene, aim_at(seen.pose), seen)])

    def _execute(self, plan: Plan, table: TableState, is_fluent: bool) -> Execution:
        """A push that swerves counts as made up to where the tip stopped, if that is known."""
        planner = self._planner
        watch = SwerveWatch(planner.scene, planner.limits, self._live.sight if self._live else lambda: None)
        watch.expect(plan)
        steer = partial(self._steer, watch) if is_fluent else None
        try:
            return self._executor.execute(plan.push, table, watch, self._is_staying, steer)
        except Swerved as stop:
            if not ((tip := self._executor.tip()) and is_level(planner.scene, tip)):
                raise
            self._is_staying = self._was_cut = True
            return Execution(Push(plan.push.start, tip[:2]), stop.stamp_s)

    def _steer(self, watch: SwerveWatch) -> Order | None:
        planner, started_s = self._planner, time.perf_counter()
        if not (
            self._live and (seen := self._live.sight()) and planner.push_on(seen) and (plan := planner.plan)
        ):
            return None
        self._is_staying = planner.expects_more
        watch.expect(plan)
        self.announce(plan=plan, planning_s=time.perf_counter() - started_s)
        return Order(plan.push, TableState.of(planner.scene, plan.pose), self._is_staying)

    def _observe(self, last: Execution | None) -> Estimate:
        """A quick look if it will do to plan from. A long one judges a goal, once the tip has let go."""
        planner, after_s = self._planner, last.clear_s if last else None
        if self._live:
            seen, tip = self._live.observe(after_s, quick=True), self._executor.tip()
            if planner.can_plan_from(seen):
                return seen
            # If a long look finds the goal met after all, the ball must still come into view.
            if not planner.is_within_tolerance(seen.pose):
                seen = self._observer.observe(after_s)
                if not (self._is_staying and planner.is_within_tolerance(seen.pose)):
                    return seen
            if self._is_staying and tip and is_level(planner.scene, tip):
                with suppress(Unplannable, Withdrawn):
                    table = TableState.of(planner.scene, seen.pose)
                    after_s = self._executor.execute(Push(tip[:2], tip[:2]), table).clear_s
        return self._observer.observe(after_s)
