"""The node of a jointed arm: pushes, parking, and a fault that stays until someone clears it."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from geometry_msgs.msg import PointStamped
from push_msgs.msg import ArmStatus
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from push_arm import Unplannable
from push_arm.arm import TipLimits
from push_arm.franka.ros.driver_link import DriverLink
from push_arm.franka.session import DriverError
from push_arm.jointed.arm import JointArm, MotionPlanner
from push_arm.jointed.drive import Drive
from push_arm.jointed.dynamics import InverseDynamics
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.ros.controller import RemoteController
from push_arm.jointed.ros.force_watch import ForceWatch
from push_arm.jointed.ros.parameters import ArmParameters
from push_arm.jointed.ros.positioning import PositioningServers
from push_arm.jointed.ros.sight import TrackerSight
from push_arm.jointed.stalls import OwnStalls
from push_arm.ros.server import ExecutePushServer
from push_arm.topics import TIP
from push_core import ErrorCode, InputError, PushError, Scene
from push_core.ros.conversions import header_message, point_message
from push_core.ros.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from push_core.ros.node import LATCHED, PushNode
from push_core.ros.services import serve_slowly
from push_core.waiting import Silence, wait_until

_GETTING_READY_S = 10.0
_TIP_PERIOD_S = 0.04
_LEANING_S, _IDLE_CHECK_S = 3.0, 0.5


class ArmNode(PushNode[ArmParameters]):
    """`action` is the controller's type, `FollowJointTrajectory`."""

    def __init__(self, action: Any, make_planner: Callable[[ArmParameters, Scene], MotionPlanner]) -> None:
        super().__init__("moveit_arm", ArmParameters)
        settings = self.settings
        scene = settings.load_scene()
        urdf, model = settings.description(scene), settings.arm_model(scene)
        chain = Chain(urdf)
        if len(settings.home) != len(chain.names):
            raise InputError(f"home has {len(settings.home)} angles; give one for each of {chain.names}")
        client = ActionClient(self, action, settings.controller)
        self._stalls = stalls = OwnStalls(settings.silence_timeout_s)
        self._driver = DriverLink(self, stalls, self._note_loss) if settings.use_driver else None
        self._force = ForceWatch(self, settings, stalls) if settings.wrench else None
        self._controller = RemoteController(
            self, client, action.Goal, chain.names, settings.joint_states, stalls, self._objection
        )
        limits = TipLimits(**{each.name: getattr(settings, each.name) for each in fields(TipLimits)})
        self._drive = Drive(chain, self._controller, settings.controller_timeout_s, limits)
        dynamics = InverseDynamics(urdf, model.drivetrain) if model.drivetrain else None
        self._arm = JointArm(scene, chain, make_planner(settings, scene), self._drive, model, dynamics)
        self._arm.warm_up()
        self._fault = ""
        self._statuses = self.create_publisher(ArmStatus, "arm_status", LATCHED)
        self._settled = threading.Event()
        self._worker = ThreadPoolExecutor(1)
        serve_slowly(self, Trigger, "recover", self._worker, self._recover)
        self._pushes = ExecutePushServer(
            self, scene, self._arm, self._guard, limits, TrackerSight(self).is_in_view
        )
        self._positioning = PositioningServers(self, self._arm, self._pushes, scene.obstacles)
        self.follow_scene(lambda live: self._positioning.set_obstacles(live.obstacles))
        self.follow_unlisted(self._positioning.set_unlisted)
        self._tips = self.create_publisher(PointStamped, TIP, 1)
        self.create_timer(_TIP_PERIOD_S, self._publish_tip)
        self._idleness = Silence()
        self.create_timer(_IDLE_CHECK_S, self._relax_if_idle)
        publish_diagnostics(self, self._assess)
        self._report()
        self._starting = self.create_timer(0.0, self._start)

    def wind_down(self) -> bool:
        is_at_rest = all([self._pushes.wind_down(), self._positioning.wind_down()])
        return self._driver.wind_down(is_at_rest) if self._driver else is_at_rest

    def _publish_tip(self) -> None:
        self._stalls.note_running()
        if not self._controller.problem():
            self._tips.publish(
                PointStamped(header=header_message(self.now_s()), point=point_message(self._arm.tip()))
            )

    def _relax_if_idle(self) -> None:
        """A stroke may leave the arm leaning on the object for a next one, which need not come."""
        if self._idleness.age_s > _LEANING_S and not (self._pushes.busy or self._controller.problem()):
            self._drive.relax()

    def _objection(self) -> str:
        of_driver = self._driver.problems().first if self._driver else ""
        return of_driver or (self._force.objection() if self._force else "")

    def _note_loss(self, cause: str) -> None:
        """A stop between two pushes must end the goal too, or it would go on after the recovery."""
        if self._settled.is_set() and not self._fault:
            self._fault = cause
            self._report()

    def _start(self) -> None:
        self._starting.cancel()
        self._worker.submit(self._engage)

    def _engage(self) -> str:
        """Have the robot's driver hand the arm to the controller. Gives the reason if it does not."""
        self._settled.clear()
        try:
            if self._driver:
                self._driver.engage()
                self.get_logger().info("the controller holds the arm")
        except DriverError as error:
            self._fault = self._fault or str(error)
            self._report()
            return str(error)
        finally:
            self._settled.set()
        return ""

    @contextmanager
    def _guard(self) -> Iterator[None]:
        stops = self._drive.stops
        wait_until(lambda: self._settled.is_set() or self._drive.stops != stops, _GETTING_READY_S)
        if self._fault:
            raise PushError(ErrorCode.ARM_FAULT, f"an earlier fault awaits `push recover`: {self._fault}")
        if not self._settled.is_set():
            code = ErrorCode.ARM_FAULT if self._drive.stops == stops else ErrorCode.CANCELED
            raise PushError(code, "the robot is not ready yet; ask again once `push check` passes")
        try:
            self._drive.at_rest()
            yield
        except Unplannable:
            raise
        except PushError as error:
            if error.code is not ErrorCode.ARM_FAULT:
                raise
            self._fault = error.message
            if self._driver and (cause := self._driver.cause()):
                self._fault = cause
            raise PushError(error.code, self._fault) from None
        except Exception as error:
            self._fault = repr(error)
            raise
        finally:
            self._idleness.hear()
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
        parts = self._driver.health() if self._driver else {}
        return {"arm": Health(level, self._fault or problem or "ready", totals), **parts}

    def _recover(self, _: Trigger.Request) -> Trigger.Response:
        """Clear the fault once the controller holds the arm. This moves nothing."""
        problem: str | None = "it is still at work" if self._pushes.busy else self._engage()
        if not problem and not wait_until(lambda: not self._controller.problem(), _GETTING_READY_S):
            problem = self._controller.problem()
        if problem:
            return Trigger.Response(message=f"the arm cannot recover: {problem}")
        self._drive.relax()  # A controller that was started again no longer holds the last stroke's end.
        fault, self._fault = self._fault, ""
        self._report()
        return Trigger.Response(success=True, message=f"Cleared: {fault}" if fault else "There was no fault")
