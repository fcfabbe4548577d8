"""`execute_push` as an `Executor`."""

from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from push_msgs.action import ExecutePush, Home
from push_msgs.msg import Lease
from rclpy.action import ActionClient

from push_arm import Execution, Stage, Unplannable
from push_arm.motion.executor import Monitor, Withdrawn, unmonitored
from push_arm.motion.stroke import Steer
from push_arm.motion.track import Position
from push_core import ErrorCode, Push, PushError, TableState
from push_core.ros import conversions
from push_core.ros.actions import Call
from push_core.ros.heartbeat import Heartbeats
from push_core.ros.node import PushNode
from push_core.waiting import POLL_S, Deadline, Interrupt, remedy_for_silence, wait_until

ACTION = "execute_push"
LEASES = f"{ACTION}/lease"
NEW_OBSTACLE = "the obstacles changed on the way; ask again"
NEW_THING = "the camera saw something new on the table; ask again"
_RENEWAL_S = 0.1
_SOMEWHERE_ABOVE: Position = (0.0, 0.0, 0.3)  # Stands for the tip until a push has told where it is.
_RESULT_AGE_S = 0.1  # The most that an arm's clock which is behind may date the end of a push back.


def _fault(message: str) -> PushError:
    return PushError(ErrorCode.ARM_FAULT, message)


class RemoteExecutor:
    """A node's connection to the arm. Another thread must spin the node.

    `answer_s` bounds each silence of the arm's node, `lease_s` each of this one, and `push_s` a whole push.
    No push is sent until `knows_obstacles` holds.
    """

    def __init__(
        self,
        node: PushNode[Any],
        answer_s: float,
        lease_s: float,
        push_s: float,
        knows_obstacles: Callable[[], bool],
    ) -> None:
        self._knows_obstacles = knows_obstacles
        self._node = node
        self._answer_s, self._lease_s, self._push_s = answer_s, lease_s, push_s
        self._action = ActionClient(node, ExecutePush, ACTION)
        self._leases = node.create_publisher(Lease, LEASES, 10)
        self._heartbeats = Heartbeats(node, ACTION)
        self._home = ActionClient(node, Home, "home")
        self._tip = _SOMEWHERE_ABOVE

    def tip(self) -> Position:
        return self._tip

    def clear_view(self, interrupt: Interrupt) -> bool:
        """Park the arm, on a lease like a push's. False if nothing serves `home`, or there is no safe way.

        If something new on the table stops the arm, the view may be clear already. Any other stop is a fault.
        """
        if not self._home.server_is_ready():
            return False
        self._await_arm(interrupt)
        self._tip, silence = _SOMEWHERE_ABOVE, Deadline(self._answer_s)

        def check() -> None:
            interrupt()
            if self._heartbeats.live_servers():
                silence.restart()

        check()
        call = Call(self._node, self._home, Home.Goal())
        try:
            self._follow(call, silence, check)
        except Exception as error:
            self._stop(call, error)
            raise
        if (result := call.result) is None:
            raise _fault("the arm's node has not parked the arm")
        if call.status == GoalStatus.STATUS_CANCELED:  # Its message may name an earlier reason to stop.
            raise _fault("the arm stopped while it parked: the goal was cancelled")
        if result.error_code == ErrorCode.UNREACHABLE:
            return False
        if not call.succeeded and result.error_msg not in (NEW_OBSTACLE, NEW_THING):
            raise _fault(f"the arm stopped while it parked: {result.error_msg}")
        return True

    def execute(
        self,
        push: Push,
        table: TableState,
        monitor: Monitor = unmonitored,
        stay: bool = False,
        steer: Steer | None = None,
    ) -> Execution:
        """What `monitor` raises is raised again once the arm has confirmed its stop.

        A push that was over before the stop came is reported as made.
        """
        self._tip = _SOMEWHERE_ABOVE
        reported = Stage.PLAN, self._node.now_s()
        self._await_arm(lambda: monitor(*reported))
        monitor(*reported)
        goal = ExecutePush.Goal(
            push=conversions.push_message(push),
            object_pose=conversions.planar_message(table.pose),
            object_footprint=conversions.footprint_message(table.object.footprint),
            object_height=table.object.height,
            obstacles=[conversions.obstacle_message(obstacle) for obstacle in table.obstacles],
            start_by=conversions.time_message(self._node.now_s() + self._answer_s),
            lease=self._lease_s,
            stay=stay,
        )
        silence = Deadline(self._answer_s)

        def hear(feedback: ExecutePush.Feedback) -> None:
            nonlocal reported
            silence.restart()
            if feedback.stage in tuple(Stage):
                reported = Stage(feedback.stage), conversions.time_from(feedback.stamp)

        call = Call(self._node, self._action, goal, hear)
        try:
            self._follow(call, silence, lambda: monitor(*reported))
        except Exception as error:
            self._stop(call, error)
            self._note_tip(call.result)
            is_request = isinstance(error, PushError) and error.code is not ErrorCode.ARM_FAULT
            if not (call.succeeded and (is_request or isinstance(error, Withdrawn))):
                raise
        return self._outcome(call)

    def _await_arm(self, interrupt: Interrupt) -> None:
        self._await_one_server(interrupt)
        if not wait_until(self._knows_obstacles, self._answer_s, interrupt):
            raise _fault(f"the arm's node has not said within {self._answer_s:g} s which obstacles it keeps")

    def _await_one_server(self, interrupt: Interrupt) -> None:
        name, servers = self._node.resolve_topic_name(ACTION), self._heartbeats.live_servers
        if wait_until(lambda: self._action.server_is_ready() and servers() == 1, self._answer_s, interrupt):
            return
        if servers() > 1:
            raise _fault(f"several nodes serve {name}, and all would move; give each graph a namespace")
        raise _fault(f"nothing serves {name}; " + remedy_for_silence("start sim_bridge or the arm's node"))

    def _follow(self, call: Call, silence: Deadline, interrupt: Interrupt) -> None:
        deadline, renewal = Deadline(self._push_s), Deadline(_RENEWAL_S)
        lease = Lease(goal_id=call.goal_id, duration=self._lease_s)
        self._leases.publish(lease)
        while not call.ended.wait(POLL_S):
            interrupt()
            if silence.has_passed():
                raise _fault(f"the arm's node has been silent for {self._answer_s:g} s")
            if deadline.has_passed():
                raise _fault(f"the motion has not ended within {self._push_s:g} s")
            if renewal.has_passed():
                renewal.restart()
                self._leases.publish(lease)

    def _stop(self, call: Call, error: Exception) -> None:
        call.cancel()
        if not wait_until(call.ended.is_set, self._answer_s) or (call.accepted and call.result is None):
            reason = error.message if isinstance(error, PushError) else str(error)
            raise _fault(f"{reason}, and the arm has not confirmed a stop; check it") from None
        if call.result and call.result.error_code == ErrorCode.ARM_FAULT:
            raise _fault(call.result.error_msg) from None

    def _outcome(self, call: Call) -> Execution:
        result = call.result
        if result is None:
            raise _fault("the arm's node rejected the push")
        if result.unplannable:
            raise Unplannable(result.error_msg)
        if not call.succeeded or result.error_code != ErrorCode.NONE:
            raise _fault(result.error_msg or "the arm's node gave up the push without a reason")
        ended_s = max(conversions.time_from(result.ended), self._node.now_s() - _RESULT_AGE_S)
        self._note_tip(result)
        return Execution(conversions.push_from(result.measured), ended_s, result.travel, result.clear_for)

    def _note_tip(self, result: ExecutePush.Result | None) -> None:
        if result and result.tip.z > 0:
            self._tip = result.tip.x, result.tip.y, result.tip.z
