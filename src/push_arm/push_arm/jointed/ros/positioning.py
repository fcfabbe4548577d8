"""`home` and `move_tip`: the motions that are no pushes, for parking and for calibration."""

from collections.abc import Sequence
from typing import Any

from push_msgs.action import Home, MoveTip

from push_arm import Unplannable
from push_arm.jointed.arm import JointArm
from push_arm.ros.client import NEW_OBSTACLE, NEW_THING
from push_arm.ros.server import ExecutePushServer
from push_core import ErrorCode, Obstacle, PushError
from push_core.ros.actions import Job, JobServer
from push_core.ros.node import PushNode


class PositioningServers:
    """They share the arm with `pushes`, under the same guard."""

    def __init__(
        self,
        node: PushNode[Any],
        arm: JointArm,
        pushes: ExecutePushServer,
        obstacles: Sequence[Obstacle],
    ) -> None:
        self._obstacles = obstacles
        self._unlisted: Sequence[Obstacle] = ()
        self._arm = arm
        self._pushes = pushes
        self._homing = JobServer(node, Home, "home", lambda job: Home.Result(**self._move(job)))
        self._servers = [
            self._homing,
            JobServer(node, MoveTip, "move_tip", lambda job: MoveTip.Result(**self._move(job))),
        ]

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        """A new or moved obstacle stops the motion, which was planned without it."""
        known, self._obstacles = self._obstacles, obstacles
        if not set(obstacles) <= set(known):
            for server in self._servers:
                server.stop_all(ErrorCode.CANCELED, NEW_OBSTACLE)

    def set_unlisted(self, unlisted: Sequence[Obstacle]) -> None:
        """`home` also avoids what the camera sees. `move_tip` is for a camera that is not calibrated yet."""
        known, self._unlisted = self._unlisted, unlisted
        if not set(unlisted) <= set(known):
            self._homing.stop_all(ErrorCode.CANCELED, NEW_THING)

    def wind_down(self) -> bool:
        have_ended = [server.wind_down() for server in self._servers]
        return all(have_ended)

    def _move(self, job: Job) -> dict[str, Any]:
        goal, is_homing = job.request, isinstance(job.request, Home.Goal)
        try:
            with self._pushes.in_charge(job):
                if is_homing or goal.via_home:
                    obstacles = [*self._obstacles, *(self._unlisted if is_homing else ())]
                    self._arm.park(obstacles, job.check, slowly=not is_homing)
                if not is_homing:
                    target = (goal.target.x, goal.target.y, goal.target.z)
                    self._arm.move_tip(target, self._obstacles, job.check)
        except Unplannable as reason:
            no_way_home = f"there is no safe way home: {reason}; guide the arm clear by hand"
            return job.failure(PushError(ErrorCode.UNREACHABLE, no_way_home if is_homing else str(reason)))
        except PushError as error:
            return job.failure(error)
        return {}
