"""`move_tip`: the ball is taken to a point, as calibration needs."""

from collections.abc import Callable, Sequence

import numpy as np
from push_msgs.action import MoveTip

from push_arm import Unplannable
from push_arm.jointed.arm import JointArm
from push_arm.jointed.ros.parameters import ArmParameters
from push_arm.ros.server import ExecutePushServer
from push_core import ErrorCode, Obstacle, PushError
from push_core.ros.actions import Job, JobServer
from push_core.ros.node import PushNode


class MoveTipServer(JobServer):
    """Shares the arm with `pushes`, under the same guard. `obstacles` gives them as they are now."""

    def __init__(
        self,
        node: PushNode[ArmParameters],
        arm: JointArm,
        pushes: ExecutePushServer,
        obstacles: Callable[[], Sequence[Obstacle]],
    ) -> None:
        super().__init__(node, MoveTip, "move_tip", self._serve)
        self._home = np.array(node.settings.home)
        self._obstacles = obstacles
        self._arm = arm
        self._pushes = pushes

    def _serve(self, job: Job) -> MoveTip.Result:
        target = job.request.target
        try:
            with self._pushes.in_charge(job):
                if job.request.via_home:
                    self._arm.park(self._home, self._obstacles(), job.check, slowly=True)
                self._arm.move_tip((target.x, target.y, target.z), self._obstacles(), job.check)
        except Unplannable as reason:
            return MoveTip.Result(error_code=int(ErrorCode.UNREACHABLE), error_msg=str(reason))
        except PushError as error:
            return MoveTip.Result(**job.failure(error))
        return MoveTip.Result()
