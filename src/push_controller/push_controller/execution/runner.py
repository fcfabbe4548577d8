"""Running the goals that clients send, one at a time, on a table that may change."""

import logging
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from push_arm import Executor
from push_controller.execution.confirmation import Confirmation
from push_controller.execution.guard import GuardedExecutor
from push_controller.execution.live_scene import LiveScene
from push_controller.execution.loop import Event, Phase, run_goal
from push_controller.execution.succession import Claimant, Succession
from push_controller.planning.planner import PushPlanner
from push_core import ErrorCode, Estimate, PushError, Scene
from push_core.waiting import Interrupt, wait_until
from push_perception.observer import StreamObserver


@dataclass(eq=False)
class Request:
    """One client's goal. Two requests with equal `content` ask for the same.

    `on_event` hears the events that this request causes, and `on_progress` also those of the request that
    it has joined.
    """

    claimant: Claimant
    content: object
    new_planner: Callable[[Scene], PushPlanner]
    on_event: Callable[[Event], None]
    on_progress: Callable[[Event], None] = lambda event: None
    latest: Event = field(default_factory=lambda: Event(Phase.OBSERVING))

    def announce(self, event: Event) -> None:
        self.latest = event
        self.on_event(event)
        if event.phase is not Phase.DONE:
            self.on_progress(event)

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
    """All of `push_server` but its messages. `new_observer` makes a goal's observer from its interrupt."""

    def __init__(
        self,
        live: LiveScene,
        new_observer: Callable[[Interrupt], StreamObserver],
        executor: Executor,
        succession: Succession,
        confirmation: Confirmation | None = None,
    ) -> None:
        self._live = live
        self._new_observer = new_observer
        self._executor = executor
        self._succession = succession
        self._confirmation = confirmation
        self._last_look: Estimate | None = None
        self._requests: list[Request] = []
        self._arriving = threading.Lock()

    def run(self, request: Request) -> Event:
        """The `DONE` event. Each request needs a thread. One that repeats the newest shares its result."""
        with self._arriving:
            self._requests = [each for each in self._requests if each.is_live]
            newest = max(self._requests, key=lambda each: each.claimant.order, default=None)
            if not (newest and request.repeats(newest)):
                self._requests.append(newest := request)
        if newest is not request:
            return _join(request, newest)
        try:
            self._run_in_charge(request)
        except Exception as error:  # Even a bug must leave a last event, and no errors that read as zero.
            cause = error if isinstance(error, PushError) else _internal(error)
            request.announce(
                replace(request.latest, phase=Phase.DONE, error_code=cause.code, error_msg=cause.message)
            )
        return request.latest

    def _run_in_charge(self, request: Request) -> None:
        check, scene = request.claimant.check, self._live.scene

        def validate() -> None:
            """Only planning shows that there is no route, or that a tolerance is too fine for a look."""
            trial, look, now = request.new_planner(scene), self._last_look, observer.newest
            if self._succession.is_busy and look and now:
                trial.next_push(now.pose, look.covariance)

        def note(event: Event) -> None:
            self._last_look = event.estimate or self._last_look
            if event.error_code is ErrorCode.ARM_FAULT:  # Whoever waits for the arm has not heard of this.
                self._succession.stop_all(event.error_code, event.error_msg)
            request.announce(event)

        observer = self._new_observer(check)
        with self._succession.in_charge(request.claimant, validate):
            guarded = GuardedExecutor(self._executor, self._live, observer)
            confirm = partial(self._confirmation.wait, interrupt=check) if self._confirmation else None
            run_goal(request.new_planner(scene), observer, guarded, note, confirm, self._live.obstacles)


def _join(request: Request, running: Request) -> Event:
    """Whatever stops `request` stops the older goal too, so its result comes once the arm is at rest."""

    def has_ended() -> bool:
        if (event := running.latest) is not request.latest:
            request.latest = event
            if event.phase is not Phase.DONE:
                request.on_progress(event)
        return event.phase is Phase.DONE

    wait_until(has_ended, math.inf)
    return request.latest


def _internal(error: Exception) -> PushError:
    logging.getLogger(__name__).error("A goal met a bug", exc_info=error)
    return PushError(
        ErrorCode.INTERNAL_ERROR, f"push_server failed with {error!r}; its log has the traceback"
    )
