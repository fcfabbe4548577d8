"""The simulated jointed arm behind a joint trajectory controller's action and joint states."""

import time
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future
from sensor_msgs.msg import JointState

from push_arm.jointed.ros.conversions import trajectory_from
from push_arm.jointed.ros.parameters import RobotParameters
from push_core.ros.conversions import header_message
from push_core.ros.node import PushNode
from push_sim.arm.body import ArmBody, check_acceptable
from push_sim.arm.ros.touches import TouchPublisher
from push_sim.live import MAX_LAG_S
from push_sim.world import STEP_S

_FLAT_OUT_STEPS = 60
_RESULT_KEPT_S = 30


class TrajectoryServer:
    """Serves `action`, `FollowJointTrajectory`, and paces the world, all on the thread that spins the node.

    As with ros2_control, a goal outlives its client, a new one preempts it, and a cancelled one has code 0.
    """

    def __init__(
        self,
        node: PushNode[Any],
        action: Any,
        robot: RobotParameters,
        body: ArmBody,
        speed: float,
        rate_hz: float,
    ) -> None:
        self._node = node
        self._action = action
        self._body = body
        self._speed = speed
        self._due_s = time.monotonic()
        self._goal: tuple[Any, Future] | None = None
        self._states = node.create_publisher(JointState, robot.joint_states, 10)
        self._touches = TouchPublisher(node, body)
        self._server = ActionServer(
            node,
            action,
            robot.controller,
            self._execute,
            goal_callback=self._judge,
            cancel_callback=self._cancel,
            result_timeout=_RESULT_KEPT_S,
        )
        node.create_timer(1 / rate_hz, self._tick)

    def wind_down(self) -> bool:
        self._end("the controller is shutting down")
        return True

    def _judge(self, goal: Any) -> GoalResponse:
        try:
            check_acceptable(trajectory_from(self._body.chain.names, goal.trajectory))
        except ValueError as error:
            self._node.get_logger().error(f"rejecting a trajectory: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        abortion = ""
        if not handle.is_cancel_requested:
            self._end("a new goal took over")
            self._advance()
            self._goal = handle, (ended := Future())
            self._body.follow(trajectory_from(self._body.chain.names, handle.request.trajectory))
            abortion = await ended
        if handle.is_cancel_requested:
            handle.canceled()
        elif abortion:
            handle.abort()
            return self._action.Result(error_code=-1, error_string=abortion)
        else:
            handle.succeed()
        return self._action.Result()

    def _cancel(self, handle: Any) -> CancelResponse:
        if self._goal and self._goal[0] is handle:
            self._body.hold()
        return CancelResponse.ACCEPT

    def _end(self, abortion: str = "") -> None:
        if self._goal:
            self._body.hold()
            self._goal[1].set_result(abortion)
            self._goal = None

    def _tick(self) -> None:
        body = self._body
        self._advance()
        header = header_message(self._node.now_s(), "")
        self._states.publish(
            JointState(header=header, name=body.chain.names, position=body.angles_rad.tolist())
        )
        self._touches.publish_news()
        if not body.moving:
            self._end()

    def _advance(self) -> None:
        now_s, step_s = time.monotonic(), STEP_S / (self._speed or 1.0)
        self._due_s = max(self._due_s, now_s - MAX_LAG_S)
        steps = int((now_s - self._due_s) / step_s)
        self._due_s += steps * step_s
        for _ in range(_FLAT_OUT_STEPS if self._body.moving and not self._speed else steps):
            self._body.step()
