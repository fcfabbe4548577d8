"""Running the goals that clients send, one at a time, on a table that may change."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from push_arm import Executor
from push_controller.arranging.arranger import Arranger
from push_controller.arranging.loop import run_arrangement
from push_controller.execution.confirmation import Confirmation
from push_controller.execution.guard import GuardedExecutor
from push_controller.execution.live_scene import LiveScene
from push_controller.execution.loop import Event, Phase, run_goal
from push_controller.execution.succession import Claimant, Succession
from push_controller.planning.planner import PushPlanner
from push_core import ErrorCode, Estimate, PushError, Scene
from push_core.waiting import Interrupt
from push_perception.observer import StreamObserver


@dataclass(eq=False)
class Request:
    """One client's goal. Two requests with equal `content` ask for the same.

    `on_event` hears the events that this request causes, and `on_progress` also those of the request that
    it has joined.
    """

    claimant: Claimant
    content: object
    new_planner: Callable[[Scene], PushPlanner | Arranger]
    on_event: Callable[[Event], None]
    on_progress: Callable[[Event], None] = lambda event: None
    latest: Event = field(default_factory=lambda: Event(Phase.OBSERVING))
    joined: list["Request"] = field(default_factory=list)
    ended: threading.Event = field(default_factory=threading.Event)

    def announce(self, event: Event) -> None:
        """After a move, an arrangement goes on with a look at all objects."""
        ends_a_move = event.moving and event.phase is Phase.DONE
        self.latest = Event(Phase.OBSERVING, objects=event.objects) if ends_a_move else event
        self.on_event(event)
        if self.latest.phase is not Phase.DONE:
            for each in (self, *self.joined):
                each.on_progress(self.latest)

    @property
    def last_order(self) -> int:
        """When this goal was last asked for."""
        return max(each.claimant.order for each in (self, *self.joined))

    def repeats(self, other: "Request") -> bool:
        return self.is_live and self.claimant.order > other.claimant.order and self.content == other.content

    @property
    def is_live(self) -> bool:
        try:
            self.claimant.check()
        except PushError:
            return False
        return self.latest.phase is not Phase.DONE


class GoalRunner:
    """All of `push_server` but its messages. `new_observers` makes a goal's observers from its interrupt.

    `on_arm_fault` must stop every goal that has arrived, and is called before another can have the arm.
    `clear_view` is as for `run_goal`. `planner` is that of the goal that had the arm last.
    """

    def __init__(
        self,
        live: LiveScene,
        new_observers: Callable[[Interrupt], Mapping[str, StreamObserver]],
        executor: Executor,
        succession: Succession,
        on_arm_fault: Callable[[str], None],
        confirmation: Confirmation | None = None,
        clear_view: Callable[[Interrupt], bool] | None = None,
    ) -> None:
        self.planner: PushPlanner | Arranger | None = None
        self._live = live
        self._new_observers = new_observers
        self._clear_view = clear_view
        self._executor = executor
        self._succession = succession
        self._on_arm_fault = on_arm_fault
        self._last_fault: PushError | None = None
        self._confirmation = confirmation
        self._last_look: Estimate | None = None
        self._requests: list[Request] = []
        self._arriving = threading.Lock()

    def run(self, request: Request) -> Event:
        """The `DONE` event. Each request needs a thread. One that repeats the newest shares its result."""
        fault_before = self._last_fault
        if (leader := self._admit(request)) is not request:
            if (event := leader.latest).phase is not Phase.DONE:
                request.on_progress(event)
            leader.ended.wait()  # Whatever stops this request stops the older one too.
            return leader.latest
        try:
            self._run_in_charge(request)
        except Exception as error:  # Even a bug must leave a last event, and no errors that read as zero.
            cause = error if isinstance(error, PushError) else _internal(error)
            if cause.code is ErrorCode.CANCELED and self._last_fault is not fault_before:
                cause = self._last_fault or cause  # The stop of an older goal has failed.
            done = replace(request.latest, phase=Phase.DONE, moving="", move=None)
            request.announce(replace(done, error_code=cause.code, error_msg=cause.message))
        finally:
            request.ended.set()
        return request.latest

    def _admit(self, request: Request) -> Request:
        """The request that `request` joins, or itself. Requests may come here out of their order."""
        with self._arriving:
            self._requests = [each for each in self._requests if each.is_live]
            newest = max(self._requests, key=lambda each: each.last_order, default=None)
            if newest and request.repeats(newest):
                newest.joined.append(request)
                return newest
            if newest and newest.claimant.order < request.claimant.order < newest.last_order:
                request.claimant.stop(ErrorCode.PREEMPTED, "a newer goal took over")
            self._requests.append(request)
            return request

    def _run_in_charge(self, request: Request) -> None:
        check, scene = request.claimant.check, self._live.scene

        def validate() -> None:
            """Only planning shows that there is no route, or that a tolerance is too fine for a look."""
            trial, look = request.new_planner(scene), self._last_look
            poses = {name: now.pose for name, each in observers.items() if (now := each.newest)}
            if self._succession.is_busy and look and len(poses) == len(observers):
                if isinstance(trial, Arranger):
                    trial.next_push(poses)
                else:
                    trial.next_push(poses[first], look.covariance)

        def note(event: Event) -> None:
            self._last_look = event.estimate or self._last_look
            if event.error_code is ErrorCode.ARM_FAULT:
                self._last_fault = PushError(event.error_code, event.error_msg)
                self._on_arm_fault(event.error_msg)
            request.announce(event)

        def check_camera() -> None:
            """Only the observer that looked last knows how long the camera has been silent."""
            for each in observers.values():
                each.check(needs_object=False)

        observers, first = self._new_observers(check), next(iter(scene.prisms))
        with self._succession.in_charge(request.claimant, validate):
            guards = {
                name: GuardedExecutor(self._executor, self._live, each) for name, each in observers.items()
            }
            confirm = partial(self._confirmation.wait, interrupt=check) if self._confirmation else None
            planner, obstacles = request.new_planner(scene), self._live.obstacles
            self.planner = planner
            clear_view = partial(self._clear_view, check_camera) if self._clear_view else None
            if isinstance(planner, Arranger):
                run_arrangement(planner, observers, guards, note, confirm, obstacles, clear_view=clear_view)
            else:
                run_goal(
                    planner, observers[first], guards[first], note, confirm, obstacles, clear_view=clear_view
                )


def _internal(error: Exception) -> PushError:
    logging.getLogger(__name__).error("A goal met a bug", exc_info=error)
    return PushError(
        ErrorCode.INTERNAL_ERROR, f"push_server failed with {error!r}; its log has the traceback"
    )
