"""The node of a jointed arm: pushes, parking, and a fault that stays until someone clears it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from push_msgs.action import Home
from push_msgs.msg import ArmStatus
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from push_arm import Unplannable
from push_arm.drive import Drive
from push_arm.joint_arm import JointArm, MotionPlanner
from push_arm.kinematics import Chain
from push_arm.ros.controller import RemoteController
from push_arm.ros.robot import ArmParameters
from push_arm.ros.server import ExecutePushServer
from push_core import ErrorCode, InputError, PushError, Scene
from push_core.ros.actions import Job, JobServer
from push_core.ros.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from push_core.ros.node import LATCHED, PushNode


class ArmNode(PushNode[ArmParameters]):
    """`action` is the controller's type, `FollowJointTrajectory`."""

    def __init__(self, action: Any, make_planner: Callable[[ArmParameters, Scene], MotionPlanner]) -> None:
        super().__init__("moveit_arm", ArmParameters)
        settings = self.settings
        scene = settings.load_scene()
        chain = Chain(settings.description(scene))
        if len(settings.home) != len(chain.names):
            raise InputError(f"home has {len(settings.home)} angles; give one for each of {chain.names}")
        client = ActionClient(self, action, settings.controller)
        self._controller = RemoteController(
            self, client, action.Goal, chain.names, settings.joint_states, settings.silence_timeout_s
        )
        self._drive = Drive(chain, self._controller, settings.controller_timeout_s)
        self._arm = JointArm(scene, chain, make_planner(settings, scene), self._drive)
        self._obstacles = scene.obstacles
        self._fault = ""
        self._statuses = self.create_publisher(ArmStatus, "arm_status", LATCHED)
        self.follow_scene(self._keep_obstacles)
        self.create_service(Trigger, "recover", self._recover)
        self._homing = JobServer(self, Home, "home", self._go_home)
        self._pushes = ExecutePushServer(self, scene, self._arm, self._guard)
        publish_diagnostics(self, self._assess)
        self._report()

    def wind_down(self) -> bool:
        return all([self._pushes.wind_down(), self._homing.wind_down()])

    def _keep_obstacles(self, scene: Scene) -> None:
        """A push brings its own obstacles, and whoever sent it stops it if they change."""
        known, self._obstacles = self._obstacles, scene.obstacles
        if not set(scene.obstacles) <= set(known):
            self._homing.stop_all(ErrorCode.CANCELED, "the obstacles changed on the way home; ask again")

    @contextmanager
    def _guard(self) -> Iterator[None]:
        if self._fault:
            message = f"the arm is stopped by an earlier fault ({self._fault}); check it, then `push recover`"
            raise PushError(ErrorCode.ARM_FAULT, message)
        try:
            self._drive.at_rest()
            yield
        except Unplannable:
            raise
        except PushError as error:
            self._fault = error.message if error.code is ErrorCode.ARM_FAULT else ""
            raise
        except Exception as error:
            self._fault = repr(error)
            raise
        finally:
            self._report()

    def _report(self) -> None:
        if self._fault:
            self.get_logger().error(f"{self._fault}; nothing will move until `push recover`")
        self._statuses.publish(
            ArmStatus(fault=self._fault, motion_time=self._drive.motion_s, planning_time=self._arm.planning_s)
        )

    def _assess(self) -> dict[str, Health]:
        problem = self._controller.problem()
        level = ERROR if self._fault else WARN if problem else OK
        totals = {"motion_s": self._drive.motion_s, "planning_s": self._arm.planning_s}
        return {"arm": Health(level, self._fault or problem or "ready", totals)}

    def _go_home(self, job: Job) -> Home.Result:
        try:
            with self._pushes.in_charge(job):
                self._arm.park(np.array(self.settings.home), self._obstacles, job.check)
        except Unplannable as reason:
            message = f"there is no safe way home: {reason}; guide the arm clear by hand"
            return Home.Result(error_code=int(ErrorCode.UNREACHABLE), error_msg=message)
        except PushError as error:
            cause = job.reason if job.reason and error.code is ErrorCode.CANCELED else error
            return Home.Result(error_code=int(cause.code), error_msg=cause.message)
        return Home.Result()

    def _recover(self, *_: object) -> Trigger.Response:
        """Moves nothing."""
        if problem := "it is still at work" if self._pushes.busy else self._controller.problem():
            return Trigger.Response(message=f"the arm cannot recover: {problem}")
        fault, self._fault = self._fault, ""
        self._report()
        return Trigger.Response(success=True, message=f"Cleared: {fault}" if fault else "There was no fault")
