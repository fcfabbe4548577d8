"""Stopping a push in which the object swerves towards an obstacle or the table's edge."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from push_arm import Stage
from push_arm.motion.executor import Withdrawn
from push_controller.goals.goal import outline_margin_m
from push_controller.planning.limits import EDGE, OBSTACLE, Limits
from push_controller.planning.plan import Plan
from push_core import Estimate, Pose2D, PushError, Scene
from push_core.pose import Array, wrap

_OFF_PLAN_M = 0.002
_SPEED_OVER_S = 0.06
_MOST_AGE_S = 0.3
_ENOUGH_M = 0.15


class Swerved(Withdrawn):
    """`stamp_s` is when the push was stopped."""

    def __init__(self, stamp_s: float) -> None:
        super().__init__("the object swerved towards a limit", "give it more room, or lower pusher.max_push")
        self.stamp_s = stamp_s


class SwerveWatch:
    """A `Monitor` for one stroke. A push almost through an object's centre of friction may turn it either
    way, and now and then no margin covers the wrong one.

    It raises `Swerved` once the object has less room than any plan of the stroke gave it, and is losing the
    rest faster than the tip could stop.
    """

    def __init__(self, scene: Scene, limits: Limits, sight: Callable[[], Estimate | None]) -> None:
        self._scene, self._limits, self._sight = scene, limits, sight
        self._planned_m: Array = np.array(math.inf)
        self._called_s = math.inf
        self._seen = deque[tuple[float, Array]]()

    def expect(self, plan: Plan) -> None:
        end = plan.predicted._replace(yaw=plan.pose.yaw + float(wrap(plan.predicted.yaw - plan.pose.yaw)))
        for pose in map(Pose2D.of, np.linspace(plan.pose, end, 5)):  # A turn may have least room midway.
            self._planned_m = np.minimum(self._planned_m, self._rooms_m(pose))

    def __call__(self, stage: Stage, stamp_s: float) -> None:
        seen, history, pusher = None, self._seen, self._scene.pusher
        period_s, self._called_s = max(stamp_s - self._called_s, 0.0), stamp_s
        with suppress(PushError):  # Whether the object is lost is for the next look to say.
            seen = self._sight() if stage is Stage.PUSH else None
        if not seen or (history and seen.stamp_s <= history[-1][0]):
            return
        history.append((seen.stamp_s, rooms_m := self._rooms_m(seen.pose)))
        while len(history) > 2 and seen.stamp_s - history[1][0] >= _SPEED_OVER_S:
            history.popleft()
        if not (lost_m := history[0][1] - rooms_m).any():
            return
        ahead_s = (
            np.clip(stamp_s - seen.stamp_s + period_s, 0.0, _MOST_AGE_S) + pusher.speed / pusher.acceleration
        )
        left_m = rooms_m - lost_m * ahead_s / (seen.stamp_s - history[0][0])
        if (is_closing := (lost_m > 0) & (left_m < _OFF_PLAN_M)).any():
            slack_m = _OFF_PLAN_M + outline_margin_m(self._scene.object.footprint, seen)
            if (is_closing & (rooms_m < self._planned_m - slack_m)).any():
                raise Swerved(stamp_s)

    def _rooms_m(self, pose: Pose2D) -> Array:
        room = self._limits.room(np.array(pose), _ENOUGH_M)
        return np.array([room[EDGE], room.get(OBSTACLE, _ENOUGH_M)])
