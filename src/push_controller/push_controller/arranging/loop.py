"""The closed loop of several objects: look at all, move one with `run_goal`, and again."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from uuid import uuid4

from push_arm import Execution, Executor, Stage
from push_arm.motion.executor import Monitor, Withdrawn, unmonitored
from push_arm.motion.stroke import Steer
from push_arm.motion.track import Position
from push_controller.arranging.arranger import Arranger
from push_controller.arranging.layout import naming
from push_controller.arranging.progress import MoveGoal
from push_controller.execution.guard import has_moved, with_unlisted
from push_controller.execution.loop import (
    ClearView,
    Confirm,
    Event,
    LiveObserver,
    Observer,
    Phase,
    run_goal,
    try_making_way,
)
from push_controller.goals.pose_goal import PoseGoal
from push_controller.planning.planner import PushPlanner
from push_controller.planning.sensing import is_confirmable
from push_core import ErrorCode, Estimate, Obstacle, Push, PushError, TableState

_WATCH_S = 0.1
_MOST_LOOKS = 5


def run_arrangement(
    arranger: Arranger,
    observers: Mapping[str, Observer],
    executor: Executor | Mapping[str, Executor],
    on_event: Callable[[Event], None] = lambda event: None,
    confirm: Confirm | None = None,
    obstacles: Callable[[], Sequence[Obstacle]] | None = None,
    clock: Callable[[], float] = time.monotonic,
    clear_view: ClearView | None = None,
) -> Event:
    """Move objects until one look finds them all in place, or the task fails. Returns the `DONE` event.

    `on_event` hears the events of each move, and then that last one. A move that fails may be tried another
    way. `executor` may be one for each object. `clear_view` is also called if any object cannot be seen
    after a move, or too little of it to confirm its goal.

    The rest is as for `run_goal`.
    """
    began_s, code, message = clock(), ErrorCode.NONE, ""
    clear_view = None if confirm else clear_view
    executors = executor if isinstance(executor, Mapping) else dict.fromkeys(observers, executor)
    watch = _Watch(arranger, observers, executors, obstacles)
    clear_in_move = partial(watch.clear_unless_parked, clear_view) if clear_view else None
    phases, has_cleared = deque[Phase](maxlen=2), False

    def announce(move: MoveGoal, event: Event) -> None:
        assert arranger.planner
        phases.append(event.phase)
        arranger.layout.notice({arranger.moving: event.estimate} if event.estimate else {}, arranger.moving)
        move = replace(move, scene=arranger.planner.scene)
        on_event(replace(event, objects=arranger.states, moving=arranger.moving, move=move))

    try:
        seen = watch.look_at_all(None, None)
        if clear_view and arranger.is_poor_start(seen) and watch.park(clear_view):
            seen = watch.look_at_all(None, None)
        while planner := arranger.next_move(seen):
            assert isinstance(planner.goal, PoseGoal)
            tell = partial(announce, MoveGoal(planner.goal, planner.scene, uuid4()))
            observer = observers[arranger.moving]
            done = run_goal(planner, observer, watch, tell, confirm, watch.obstacles, clock, clear_in_move)
            may_clear = phases[0] is Phase.PLANNING and (done.pushes > 0 or not has_cleared)
            has_cleared = bool(clear_view and may_clear and _was_too_vague(planner, done))
            arranger.end_move(
                None if done.reached or has_cleared else PushError(done.error_code, done.error_msg)
            )
            if clear_view and has_cleared:
                watch.park(clear_view)
            seen = watch.look_at_all(done.estimate if done.reached else None, clear_view)
    except PushError as error:
        code, message = error.code, with_unlisted(error, next(iter(arranger.layout.seen.values()), None))
    done = Event(Phase.DONE, arranger.pushes.total(), error_code=code, error_msg=message)
    on_event(done := replace(done, seconds=clock() - began_s, objects=arranger.states))
    return done


def _was_too_vague(planner: PushPlanner, done: Event) -> bool:
    """Whether the planner gave up because its last look could not confirm the goal."""
    if done.error_code not in (ErrorCode.CAMERA_FAULT, ErrorCode.INVALID_GOAL) or not done.estimate:
        return False
    return not is_confirmable(planner.aim_at(done.estimate.pose), done.estimate.covariance)


@dataclass
class _Watch:
    """Keeps an eye on the objects that stand. As an `Executor`, it stops a push if one of them moves."""

    arranger: Arranger
    observers: Mapping[str, Observer]
    executors: Mapping[str, Executor]
    listed: Callable[[], Sequence[Obstacle]] | None
    is_parked: bool = False

    def park(self, clear_view: ClearView) -> bool:
        self.is_parked = clear_view()
        return self.is_parked

    def clear_unless_parked(self, clear_view: ClearView) -> bool:
        return not self.is_parked and self.park(clear_view)

    def look_at_all(self, last_look: Estimate | None, clear_view: ClearView | None) -> dict[str, Estimate]:
        """Every object at rest, in frames from the start of a look after which the arm has not moved."""
        try:
            for _ in range(_MOST_LOOKS):
                seen = self._look_at_each(last_look)
                if not (moved := self._moved_since(seen)):
                    break
                last_look = None
            else:
                raise PushError(ErrorCode.OBJECT_LOST, f"{moved}: it does not come to rest")
        except PushError as error:
            if not try_making_way(error, clear_view):
                raise
            return self.look_at_all(None, None)
        if self.listed:
            self.arranger.set_obstacles(self.listed())
        return seen

    def _look_at_each(self, last_look: Estimate | None) -> dict[str, Estimate]:
        seen: dict[str, Estimate] = {}
        for name in self.arranger.scene.prisms:
            stamps_s = last_look.frame_stamps_s if last_look else ()
            with naming(name):
                seen[name] = self.observers[name].observe(stamps_s[0] - 1e-6 if stamps_s else None)
            last_look = last_look or seen[name]
        return seen

    def _moved_since(self, seen: Mapping[str, Estimate]) -> str:
        """An object that has moved while a later one was waited for; empty if none has."""
        prisms = self.arranger.scene.prisms
        moved = (
            name
            for name, now in self._sightings().items()
            if has_moved(prisms[name].footprint, seen[name], now, most_m=math.inf)
        )
        return next(moved, "")

    def obstacles(self) -> Sequence[Obstacle]:
        if self.listed:
            self.arranger.set_obstacles(self.listed())
        self._has_one_moved()
        return self.arranger.obstacles()

    def tip(self) -> Position | None:
        return self.executors[self.arranger.moving].tip()

    def execute(
        self,
        push: Push,
        table: TableState,
        monitor: Monitor = unmonitored,
        stay: bool = False,
        steer: Steer | None = None,
    ) -> Execution:
        watched_s, self.is_parked = -math.inf, False

        def check(stage: Stage, stamp_s: float) -> None:
            nonlocal watched_s
            monitor(stage, stamp_s)
            if abs(stamp_s - watched_s) >= _WATCH_S:
                watched_s = stamp_s
                if self._has_one_moved():
                    raise Withdrawn(
                        "another object moved", "keep hands off the table, and check the tracking"
                    )

        return self.executors[self.arranger.moving].execute(push, table, check, stay, steer)

    @cached_property
    def _live(self) -> dict[str, LiveObserver]:
        return {name: each for name, each in self.observers.items() if isinstance(each, LiveObserver)}

    def _sightings(self) -> dict[str, Estimate]:
        """Of the objects that stand. One that is hidden is taken to stand where it stood."""
        seen = {}
        for name, observer in self._live.items():
            if name != self.arranger.moving:
                with suppress(PushError):
                    seen[name] = observer.sight()
        return {name: each for name, each in seen.items() if each}

    def _has_one_moved(self) -> bool:
        return self.arranger.layout.notice(self._sightings(), self.arranger.moving, is_rough=True)
