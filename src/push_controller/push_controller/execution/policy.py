"""`PushPolicy`: the loop turned inside out, for whatever takes a stream of targets."""

import threading
import weakref
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from numpy.typing import ArrayLike

from push_arm import ArmExecutor
from push_arm.motion.track import Position
from push_controller.execution.guard import GuardedExecutor
from push_controller.execution.live_scene import LiveScene
from push_controller.execution.loop import Event, Phase, run_goal
from push_controller.execution.stated_poses import PolicyObserver
from push_controller.execution.stream import Reading, Stream, StreamArm
from push_controller.goals.goal import Goal
from push_controller.planning.experience import Experience
from push_controller.planning.planner import PushPlanner
from push_controller.planning.presets import Preset
from push_controller.planning.rollout import Cost
from push_core import ErrorCode, Estimate, InputError, PushError, Scene
from push_dynamics import Dynamics

_LONGEST_PERIOD_S = 0.5
_MOST_CUT_M = 0.002  # A servo goes straight from target to target, and so cuts curves by up to a T² / 8.


class PushPolicy:
    """Gives the tip's whole motion towards one goal, one target in each period.

    The other arguments are those of `planner`, a `PushPlanner`. `event` is the loop's latest, with its plan.
    """

    def __init__(
        self,
        scene: Scene,
        goal: Goal,
        period_s: float = 0.05,
        seed: int = 0,
        preset: str | Preset = "default",
        model: str | Path | Dynamics | None = None,
        costs: Sequence[Cost] = (),
        max_pushes: int | None = None,
        experience: Experience | None = None,
    ) -> None:
        if not 0 < period_s <= _LONGEST_PERIOD_S:
            raise InputError(
                f"period_s is {period_s:g}; give seconds, above 0 and up to {_LONGEST_PERIOD_S:g}"
            )
        self.planner = PushPlanner(scene, goal, preset, seed, model, costs, max_pushes, experience)
        self._loop = _Loop(self.planner, period_s)
        weakref.finalize(self, self._loop.readings.put, None)

    @property
    def event(self) -> Event:
        return self._loop.event

    def step(self, now_s: float, tip: ArrayLike, estimate: Estimate | None) -> Position | None:
        """Where the tip's centre should be one period from now, or None once the goal is reached.

        `tip` is where it is measured to be. `estimate` is the newest, stamped on the clock of `now_s`, or
        None if nothing new has come. None is returned, and `PushError` raised, only with the tip at rest.
        """
        return self._loop.step(Reading.of(now_s, tip, estimate))

    def cancel(self) -> None:
        """Have the next steps brake the tip along its way, and then raise `CANCELED`. Any thread may call."""
        self._loop.is_cancelled = True


class _Dropped(BaseException):
    """The policy is gone, so nobody will step its loop again."""


class _Loop:
    """`run_goal` in a thread that runs only while `step` waits for it, so a seed decides everything.

    It does not refer to its policy, whose collection ends the thread.
    """

    def __init__(self, planner: PushPlanner, period_s: float) -> None:
        self.event = Event(Phase.OBSERVING)
        self.readings = SimpleQueue[Reading | None]()
        self._answers = SimpleQueue[Position | Exception | None]()
        self._end: Exception | None = None
        self._has_ended = self.is_cancelled = False
        threading.Thread(target=self._run, args=(planner, period_s), daemon=True).start()

    def step(self, reading: Reading) -> Position | None:
        if not self._has_ended:
            self.readings.put(reading)
            if isinstance(answer := self._answers.get(), tuple):
                return answer
            self._has_ended, self._end = True, answer
        if self._end:
            raise self._end
        return None

    def _read(self) -> Reading:
        if (reading := self.readings.get()) is None:
            self.readings.put(None)  # For whatever still waits while the loop unwinds.
            raise _Dropped
        return reading

    def _exchange(self, target: Position) -> Reading:
        self._answers.put(target)
        return self._read()

    def _interrupt(self) -> None:
        if self.is_cancelled:
            raise PushError(ErrorCode.CANCELED, "the goal was cancelled")

    def _note(self, event: Event) -> None:
        self.event = event

    def _run(self, planner: PushPlanner, period_s: float) -> None:
        try:
            stream = Stream(self._read(), self._exchange, period_s)
            scene = planner.scene.replace(camera=None)  # Whatever gives the poses needs no sight of the ball.
            most_m_s2 = min(scene.pusher.acceleration, 8 * _MOST_CUT_M / period_s**2)
            scene = scene.replace(pusher={**dict(scene.pusher), "acceleration": most_m_s2})
            executor = ArmExecutor(scene, StreamArm(stream, scene), stream.now_s)
            step_aside = partial(executor.step_aside, stream.tip, lambda *_: self._interrupt())
            observer = PolicyObserver(stream.poses, scene, planner.aim_at, step_aside, self._interrupt)
            guarded = GuardedExecutor(executor, LiveScene(scene), observer)
            done = run_goal(planner, observer, guarded, self._note, clock=stream.now_s)
            self._answers.put(None if done.reached else PushError(done.error_code, done.error_msg))
        except _Dropped:
            pass
        except Exception as error:
            self._answers.put(error)
