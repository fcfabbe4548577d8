"""Obstacles that change while a goal runs."""

from collections.abc import Callable, Sequence

from push_arm import Execution, Executor, Unplannable
from push_core import ErrorCode, Obstacle, Pose2D, Push, PushError
from push_core.waiting import Interrupt

_MAX_STOPS_IN_A_ROW = 10


class _Outdated(PushError):
    """An obstacle has come or moved since the push was planned."""


class GuardedExecutor:
    """Stops a push as soon as there is an obstacle that it was not planned for, and asks for another.

    However far away that obstacle is: only the arm's own planning knows where its links will pass.
    `executor` makes an `Executor` that obeys an interrupt, and `live` gives the obstacles as they are now.
    """

    def __init__(
        self, executor: Callable[[Interrupt], Executor], live: Callable[[], Sequence[Obstacle]]
    ) -> None:
        self._executor = executor
        self._live = live
        self._stops = 0

    def execute(self, push: Push, object_pose: Pose2D, obstacles: Sequence[Obstacle]) -> Execution:
        def check() -> None:
            if not set(self._live()) <= set(obstacles):
                raise _Outdated(
                    ErrorCode.NO_PROGRESS,
                    f"the obstacles changed during {_MAX_STOPS_IN_A_ROW} pushes in a row; "
                    "publish them only when one has truly moved",
                )

        try:
            execution = self._executor(check).execute(push, object_pose, obstacles)
        except _Outdated:
            self._stops += 1
            if self._stops >= _MAX_STOPS_IN_A_ROW:
                raise
            raise Unplannable("the obstacles changed") from None
        self._stops = 0
        return execution
