"""An arm that the simulated camera watches while it moves, as a real camera does."""

from collections.abc import Callable, Sequence
from typing import Any

from push_arm import Arm
from push_arm.arm import Steerable, Watch
from push_arm.motion.executor import Withdrawn
from push_arm.motion.track import Position, Track
from push_core import ErrorCode, Obstacle, PushError, TableState
from push_sim.kinect.observer import WATCH_PERIOD_S, CameraFeed

_MAX_STOPS_IN_A_ROW = 10


class WatchedArm:
    """An `Arm` whose motion is `Withdrawn` once the camera sees a thing that it was not planned for."""

    def __init__(self, arm: Arm[Any], feed: CameraFeed, clock: Callable[[], float]) -> None:
        self._arm = arm
        self._feed = feed
        self._clock = clock
        self._planned_for: set[Obstacle] = set()
        self._stops = 0
        if isinstance(arm, Steerable):
            self.watch_s, self.follow = arm.watch_s, arm.follow

    def plan(self, tracks: Sequence[Track], table: TableState) -> Sequence[Any]:
        self._planned_for = set(table.obstacles)
        return self._arm.plan(tracks, table)

    def execute(self, plan: Any, watch: Watch) -> None:
        due_s = self._clock() + WATCH_PERIOD_S

        def look(elapsed_s: float) -> None:
            nonlocal due_s
            watch(elapsed_s)
            if self._clock() >= due_s:
                due_s += WATCH_PERIOD_S
                self._feed.refresh()
                self._check_table()

        self._arm.execute(plan, look)
        self._stops = 0

    def stop(self) -> None:
        self._arm.stop()

    def tip(self) -> Position:
        return self._arm.tip()

    def _check_table(self) -> None:
        if not self._planned_for.issuperset(self._feed.tracker.unlisted):
            self._stops += 1
            news = "the camera saw something new on the table"
            if self._stops < _MAX_STOPS_IN_A_ROW:
                raise Withdrawn(news)
            self._stops = 0
            raise PushError(ErrorCode.NO_PROGRESS, f"{news} during {_MAX_STOPS_IN_A_ROW} pushes in a row")
