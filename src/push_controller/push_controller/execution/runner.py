"""Running the goals that clients send, one at a time, on a table that may change."""

from collections.abc import Callable, Sequence
from functools import partial

from push_arm import Executor
from push_controller.execution.confirmation import Confirmation
from push_controller.execution.guard import GuardedExecutor
from push_controller.execution.loop import Event, run_goal
from push_controller.execution.succession import Claimant, Succession
from push_controller.planning.planner import PushPlanner
from push_core import ErrorCode, Estimate, Obstacle, Scene
from push_core.waiting import Interrupt
from push_perception.observer import StreamObserver


class LiveScene:
    """The scene with the obstacles of the moment. `on_change` hears each new one."""

    def __init__(self, scene: Scene, on_change: Callable[[Scene], None] = lambda scene: None) -> None:
        self.scene = scene
        self._on_change = on_change

    def obstacles(self) -> tuple[Obstacle, ...]:
        return self.scene.obstacles

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        if tuple(obstacles) != self.scene.obstacles:
            self.scene = self.scene.replace(obstacles=obstacles)
            self._on_change(self.scene)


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

    def run(
        self, goal: Claimant, new_planner: Callable[[Scene], PushPlanner], on_event: Callable[[Event], None]
    ) -> Event:
        """The `DONE` event, or `PushError` for a goal that never got the arm. Each goal needs a thread."""
        scene, observer = self._live.scene, self._new_observer(goal.check)
        planner = new_planner(scene)

        def validate() -> None:
            """Only planning shows that there is no route, or that a tolerance is too fine for a look."""
            if self._succession.is_busy and (look := self._last_look) and (now := observer.newest):
                new_planner(scene).next_push(now.pose, look.covariance)

        def note(event: Event) -> None:
            self._last_look = event.estimate or self._last_look
            on_event(event)

        with self._succession.in_charge(goal, validate):
            guarded = GuardedExecutor(self._executor, self._live.obstacles, observer)
            confirm = partial(self._confirmation.wait, interrupt=goal.check) if self._confirmation else None
            done = run_goal(planner, observer, guarded, note, confirm, self._live.obstacles)
            if done.error_code is ErrorCode.ARM_FAULT:  # Whoever waits for the arm has not heard of this.
                self._succession.stop_all(done.error_code, done.error_msg)
        return done
