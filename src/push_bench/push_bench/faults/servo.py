"""A cell in which `PushPolicy` steers its strokes, in this process and in simulated time."""

from collections.abc import Callable, Mapping

import numpy as np

from push_arm.arm import Position
from push_bench.faults.cell import HANG_S, Cell, SentGoal
from push_bench.faults.tampering import Feed, Frame
from push_bench.planning.seconds import PERIOD_S, LateSensor, servo
from push_controller import PoseGoal, PushPolicy
from push_core import ErrorCode, Estimate, Pose2D, PushError
from push_sim.world import World


class ServoCell(Cell):
    """Time passes only in its waits. `follow` gives where the servo takes the tip, given its target.

    The tip counts as moving whenever its target changes.
    """

    def __init__(self, world: World, seed: int, model: str | None = None) -> None:
        self.scene, self.feed = world.scene, Feed()
        self.follow: Callable[[Position], Position] = lambda target: target
        self._world, self._model = world, model
        self._sensor = LateSensor(world, seed, hides=False)
        self._policy: PushPolicy | None = None
        self._goal = SentGoal()
        self._target, self._moved_s, self._seen_s = world.tip(), 0.0, 0.0

    @property
    def poses(self) -> dict[str, Pose2D]:
        return self._world.object_poses()

    @property
    def tip(self) -> Position:
        return self._world.tip()

    @property
    def moved_s(self) -> float:
        return self._moved_s

    def now_s(self) -> float:
        return self._world.time_s

    def pose_now(self, name: str) -> Pose2D:
        return self._world.object_pose(name)

    def until(self, condition: Callable[[], object], what: str) -> None:
        due_s = self.now_s() + HANG_S
        while not condition():
            if self.now_s() > due_s:
                raise TimeoutError(f"{what} has not come within {HANG_S:g} s")
            self._step()

    def await_frames(self, count: int) -> None:
        for _ in range(count):
            self._step()

    def await_sight(self) -> None:
        asked_s = self.now_s()
        self.until(lambda: asked_s < self._seen_s <= self.now_s(), "a sighting")

    def place(self, name: str, pose: Pose2D) -> None:
        self._world.place_object(pose, name)

    def send(self, goals: Mapping[str, PoseGoal]) -> SentGoal:
        (goal,) = goals.values()
        self._policy, self._goal = PushPolicy(self.scene, goal, PERIOD_S, model=self._model), SentGoal()
        return self._goal

    def cancel(self) -> None:
        assert self._policy
        self._policy.cancel()

    def fast_forward(self, is_on: bool) -> None:
        """Simulated time always runs flat out."""

    def _sense(self) -> Estimate | None:
        if (seen := self._sensor.read()) is None:
            return None
        if not (frames := self.feed.pass_on(Frame(seen.stamp_s, np.insert(seen.pose, 2, 0.0)))):
            return None
        self._seen_s, (x, y, _, yaw) = frames[-1].stamp_s, frames[-1].data.tolist()
        return Estimate(Pose2D(x, y, yaw), seen.covariance, self._seen_s)

    def _step(self) -> None:
        """A policy is stepped on after its end, as a careless loop would, and must then give no target."""
        seen, policy, goal = self._sense(), self._policy, self._goal
        if policy:
            before, code, message = policy.event, ErrorCode.NONE, ""
            try:
                target = policy.step(self.now_s(), self.tip, seen)
            except PushError as error:
                target, code, message = None, error.code, error.message
            if policy.event is not before:
                goal.hear(policy.event)
            if target is None and not goal.ending:
                goal.end(code.name, message, self.now_s())
            if target is not None and target != self._target:
                self._target, self._moved_s = target, self.now_s()
        servo(self._world, self.tip if goal.ending else self.follow(self._target))
