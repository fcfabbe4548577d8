"""Stopping a push once the table is no longer as it was planned for."""

import math

from push_arm import Execution, Executor, Stage
from push_arm.motion.executor import Monitor, Withdrawn, unmonitored
from push_arm.motion.stroke import Steer
from push_arm.motion.track import Position
from push_controller.execution.live_scene import LiveScene, are_among
from push_controller.goals.goal import outline_margin_m
from push_core import ErrorCode, Estimate, Footprint, Obstacle, Push, PushError, TableState
from push_perception.observer import StreamObserver

_MAX_WITHDRAWN_IN_A_ROW = 10
_SHARE_OF_CLEARANCE = 0.25  # By which an obstacle may move before a push under way is stopped.
_UNLISTED = "; the camera sees something that the scene does not list: "
_IF_GONE = ". If that is gone, the arm hides its place; use `push home`"
_APPROACH = (Stage.PLAN, Stage.RELEASE, Stage.LIFT, Stage.TRANSIT, Stage.DESCEND)
_SLACK_IN_APPROACH_M = 0.006  # The tip passes the object at about 8 mm.


def has_moved(
    footprint: Footprint, before: Estimate, after: Estimate, slack_m: float = 0.002, most_m: float = 0.004
) -> bool:
    """Whether some point of the outline has shifted by more than min(slack_m + 3 sigma, most_m)."""
    noise_m = outline_margin_m(footprint, Estimate(after.pose, before.covariance + after.covariance))
    return footprint.shift_m(before.pose, after.pose) > min(slack_m + noise_m, most_m)


def with_unlisted(error: PushError, seen: Estimate | None) -> str:
    """The error's message, and what the camera saw on the table if that may have barred the way."""
    if not (seen and seen.unlisted and error.code in (ErrorCode.UNREACHABLE, ErrorCode.NO_PROGRESS)):
        return error.message
    things = (
        f"{each.height:.3f} m high at ({each.pose[0]:.3f}, {each.pose[1]:.3f})" for each in seen.unlisted[:5]
    )
    return f"{error.message.partition(_UNLISTED)[0]}{_UNLISTED}{', '.join(things)}{_IF_GONE}"


class GuardedExecutor:
    """Raises `Withdrawn` if an obstacle comes or moves during a push, or the object moves before contact.

    A far obstacle counts too, because only the arm's own planning knows where its links will pass.
    """

    def __init__(self, executor: Executor, live: LiveScene, observer: StreamObserver) -> None:
        self._executor = executor
        self._live = live
        self._observer = observer
        self._withdrawn = 0

    def tip(self) -> Position | None:
        return self._executor.tip()

    def execute(
        self,
        push: Push,
        table: TableState,
        monitor: Monitor = unmonitored,
        stay: bool = False,
        steer: Steer | None = None,
    ) -> Execution:
        compared, unlisted = table.obstacles, tuple[Obstacle, ...]()

        def check(stage: Stage, stamp_s: float) -> None:
            nonlocal compared, unlisted
            monitor(stage, stamp_s)
            self._observer.check()
            if (scene := self._live.scene).obstacles is not compared:
                compared = scene.obstacles
                if not are_among(compared, table.obstacles, _SHARE_OF_CLEARANCE * scene.clearance):
                    raise Withdrawn("the obstacles changed", "publish them only when one has truly moved")
            if self._observer.unlisted is not unlisted:
                unlisted = self._observer.unlisted
                if not are_among(unlisted, table.obstacles, _SHARE_OF_CLEARANCE * scene.clearance):
                    raise Withdrawn("the camera saw something new on the table", "keep hands off the table")
            if stage in _APPROACH and (seen := self._observer.seen_by(stamp_s)):
                _check_in_place(table, seen)

        try:
            _check_in_place(table, self._observer.glance())
            execution = self._executor.execute(push, table, check, stay, steer)
        except Withdrawn as reason:
            self._withdrawn += 1
            if self._withdrawn < _MAX_WITHDRAWN_IN_A_ROW:
                raise
            message = f"{reason} during {self._withdrawn} pushes in a row; {reason.remedy}"
            raise PushError(ErrorCode.NO_PROGRESS, message) from None
        self._withdrawn = 0
        return execution


def _check_in_place(table: TableState, seen: Estimate) -> None:
    if has_moved(table.object.footprint, Estimate(table.pose), seen, _SLACK_IN_APPROACH_M, math.inf):
        raise Withdrawn("the object moved by itself", "keep hands off it, and check its tracking")
