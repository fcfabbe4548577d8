"""Stopping a push once the table is no longer as it was planned for."""

from collections.abc import Callable, Sequence

from push_arm import Execution, Executor
from push_arm.arm import Position
from push_controller.execution.pose_stream import StreamObserver
from push_controller.goals.goal import outline_margin_m
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, Push, PushError, Scene
from push_core.waiting import Interrupt

_MAX_STOPS_IN_A_ROW = 10
_MOVED_M = 0.006  # Beyond the tracker's doubt. The tip comes down 1 cm from the object.
_ALOFT_M = 0.005


class Outdated(Exception):
    """The push was not made, or not to its end, and another must be planned from a new look."""


class _Approach:
    """Whether the object has been moved before the tip came down beside it."""

    def __init__(self, scene: Scene, planned: Pose2D, observer: StreamObserver) -> None:
        self._scene = scene
        self._planned = planned
        self._observer = observer
        self._was_aloft = self._has_landed = False
        self.is_outdated = self._shows_a_move(observer.glance())

    def note_tip(self, tip: Position) -> None:
        if tip[2] < self._scene.tip_height_m + _ALOFT_M:
            self._has_landed = self._was_aloft
        elif not self._has_landed:
            self._was_aloft = True
            self.is_outdated |= self._shows_a_move(self._observer.newest)

    def _shows_a_move(self, seen: Estimate | None) -> bool:
        if seen is None:
            return False
        footprint = self._scene.object.footprint
        doubt_m = outline_margin_m(footprint, seen)
        return footprint.shift_m(self._planned, seen.pose) > _MOVED_M + doubt_m


class GuardedExecutor:
    """Raises `Outdated` if an obstacle comes or moves during a push, or the object does before it is touched.

    However far away that obstacle is: only the arm's own planning knows where its links will pass.
    `executor` makes an `Executor` that obeys an interrupt and reports its tip, and `live` gives the scene.
    """

    def __init__(
        self,
        executor: Callable[[Interrupt, Callable[[Position], None]], Executor],
        live: Callable[[], Scene],
        observer: StreamObserver,
    ) -> None:
        self._executor = executor
        self._live = live
        self._observer = observer
        self._stops = 0

    def execute(self, push: Push, object_pose: Pose2D, obstacles: Sequence[Obstacle]) -> Execution:
        approach, changes = _Approach(self._live(), object_pose, self._observer), list[PushError]()

        def check() -> None:
            self._observer.check()
            if not set(self._live().obstacles) <= set(obstacles):
                change, remedy = "the obstacles changed", "publish them only when one has truly moved"
            elif approach.is_outdated:
                change, remedy = "the object moved by itself", "keep hands off it, and check its tracking"
            else:
                return
            message = f"{change} during {_MAX_STOPS_IN_A_ROW} pushes in a row; {remedy}"
            changes.append(PushError(ErrorCode.NO_PROGRESS, message))
            raise changes[-1]

        try:
            execution = self._executor(check, approach.note_tip).execute(push, object_pose, obstacles)
        except PushError as error:
            self._stops += 1
            if error not in changes or self._stops >= _MAX_STOPS_IN_A_ROW:
                raise
            raise Outdated from None
        self._stops = 0
        return execution
