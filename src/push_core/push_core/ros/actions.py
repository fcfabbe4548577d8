"""Actions for code that runs in plain threads, beside one thread that spins the node.

Results have `error_code` and `error_msg`. rclpy's action classes are not thread-safe, so goals change
state, and clients send, only on the spinning thread.
"""

import itertools
import threading
import time
import traceback
import uuid
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.action.client import ClientGoalHandle
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.task import Future
from unique_identifier_msgs.msg import UUID

from push_core import ErrorCode, PushError
from push_core.ros.heartbeat import publish_heartbeat
from push_core.waiting import Silence

_RESULT_KEPT_S = 30  # Every status message lists the goals that are kept.
_RESULT_FLUSH_S = 0.2
BURST = QoSProfile(depth=1000)
"""For an action's services. With the default of 10, a burst of goals overwrites its own requests."""
_ASK_AGAIN_S = 1.0
_MAX_DENIALS = 10  # Answers in a row from a server that it does not know a goal.
_ORDERS = itertools.count()


def defer(node: Node, function: Callable[..., Any], *arguments: Any) -> Future:
    """Have the thread that spins the node call a function. Two such calls may run in either order."""
    if node.executor is None:
        raise RuntimeError(f"nothing spins {node.get_name()}")
    return node.executor.create_task(function, *arguments)


def internal_fault(node: Node, error: Exception) -> PushError:
    """Log an error that has no code of its own, and say what to answer."""
    node.get_logger().error("".join(traceback.format_exception(error)))
    return PushError(ErrorCode.ARM_FAULT, f"{node.get_name()} failed with {error!r}; see its log")


class Job:
    """An accepted goal, as its worker thread sees it. `order` counts all actions' goals as they come."""

    def __init__(self, handle: Any, order: int) -> None:
        self.request = handle.request
        self.goal_id = handle.goal_id
        self.publish_feedback = handle.publish_feedback
        self.order = order
        self.on_stop: Callable[[], None] = lambda: None
        self.reason: PushError | None = None

    def stop(self, code: ErrorCode, message: str) -> None:
        """From any thread. The first reason stands."""
        self.reason = self.reason or PushError(code, message)
        self.on_stop()

    def failure(self, error: PushError) -> dict[str, Any]:
        """The fields of a result for this error, with the reason to stop in place of a bare `CANCELED`."""
        cause = self.reason if self.reason and error.code is ErrorCode.CANCELED else error
        return {"error_code": int(cause.code), "error_msg": cause.message}

    def check(self) -> None:
        """Raise the reason to stop, if there is one."""
        if self.reason:
            raise self.reason


class JobServer:
    """Accepts every goal and every cancel, and runs `work(job) -> result` in a thread for each goal.

    A goal whose work raises an error ends with `bug_code`.
    """

    def __init__(
        self,
        node: Node,
        action: Any,
        name: str,
        work: Callable[[Job], Any],
        on_cancel: Callable[[Job], None] = lambda job: None,
        bug_code: ErrorCode = ErrorCode.ARM_FAULT,
    ) -> None:
        self._bug_code = bug_code
        self._on_cancel = on_cancel
        self._node = node
        self._action = action
        self._work = work
        self._jobs: dict[bytes, Job] = {}
        self._closing = False
        self._ended_s = -_RESULT_FLUSH_S
        publish_heartbeat(node, name, self._jobs.keys)
        self._server = ActionServer(
            node,
            action,
            name,
            self._execute,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            goal_service_qos_profile=BURST,
            result_service_qos_profile=BURST,
            cancel_service_qos_profile=BURST,
            result_timeout=_RESULT_KEPT_S,
        )

    def stop_all(self, code: ErrorCode, message: str) -> None:
        """Stop every job that has arrived, from any thread."""
        for job in list(self._jobs.values()):
            job.stop(code, message)

    def wind_down(self) -> bool:
        """Stop every job, present and future, and say whether all results have had time to leave."""
        self._closing = True
        self.stop_all(ErrorCode.CANCELED, f"{self._node.get_name()} is shutting down")
        return not self._jobs and time.monotonic() - self._ended_s > _RESULT_FLUSH_S

    def _accept(self, handle: Any) -> None:
        self._jobs[bytes(handle.goal_id.uuid)] = Job(handle, next(_ORDERS))
        if self._closing:
            self.wind_down()
        handle.execute()

    def _cancel(self, handle: Any) -> CancelResponse:
        if job := self._jobs.get(bytes(handle.goal_id.uuid)):
            self._on_cancel(job)
            job.stop(ErrorCode.CANCELED, "the goal was cancelled")
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        key, outcome = bytes(handle.goal_id.uuid), Future()
        threading.Thread(target=self._run, args=(self._jobs[key], outcome), daemon=True).start()
        result = await outcome
        if result.error_code == ErrorCode.NONE:
            handle.succeed()
        elif result.error_code == ErrorCode.CANCELED and handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        del self._jobs[key]
        self._ended_s = time.monotonic()
        return result

    def _run(self, job: Job, outcome: Future) -> None:
        try:
            result = self._work(job)
        except Exception as error:  # rclpy would answer with an empty result, whose code means success.
            message = internal_fault(self._node, error).message
            result = self._action.Result(error_code=int(self._bug_code), error_msg=message)
        defer(self._node, outcome.set_result, result)


class Call:
    """One goal sent to a server. Once `ended` is set, `result` is None if the server refused or lost it.

    DDS can drop a server's reply, above all to a client that it has only just discovered. So the goal is
    followed by its id and not by its acceptance: a cancel is repeated until the goal ends, and the result is
    asked for again whenever the server is silent. The goal itself is never sent twice.
    """

    def __init__(
        self, node: Node, client: ActionClient, goal: Any, on_feedback: Callable[[Any], None] = lambda _: None
    ) -> None:
        self.goal_id = UUID(uuid=list(uuid.uuid4().bytes))
        self.ended = threading.Event()
        self.accepted = False
        self.status: int = GoalStatus.STATUS_UNKNOWN
        self.result: Any = None
        self._node = node
        self._client = client
        self._on_feedback = on_feedback
        self._handle = ClientGoalHandle(client, self.goal_id, None)
        self._silence = Silence()
        self._cancelled = False
        self._denials = 0
        defer(node, self._send, goal)

    @property
    def succeeded(self) -> bool:
        return bool(self.status == GoalStatus.STATUS_SUCCEEDED)

    def cancel(self) -> None:
        """From any thread. If the server does not yet know the goal, it is cancelled as soon as it does."""
        self._cancelled = True
        defer(self._node, self._send_cancel)

    def _send(self, goal: Any) -> None:
        if self._cancelled:
            self.ended.set()
            return
        answer = self._client.send_goal_async(goal, self._hear_feedback, self.goal_id)
        answer.add_done_callback(self._hear_answer)
        # A group never forgets a timer, so the default one would grow with every goal.
        group, steady = MutuallyExclusiveCallbackGroup(), Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = self._node.create_timer(
            _ASK_AGAIN_S, self._ask_again, callback_group=group, clock=steady
        )

    def _send_cancel(self) -> None:
        if self._cancelled and not self.ended.is_set():
            self._handle.cancel_goal_async()

    def _ask_for_result(self) -> None:
        self._handle.get_result_async().add_done_callback(self._hear_result)

    def _ask_again(self) -> None:
        if self._client.server_is_ready():
            self._send_cancel()
            if self._silence.age_s > _ASK_AGAIN_S:
                self._ask_for_result()

    def _hear_answer(self, future: Future) -> None:
        handle: Any = future.result()
        if not handle.accepted:
            self._end()
        elif self.ended.is_set():  # It came too late, and nobody follows this goal any more.
            self._handle.cancel_goal_async()
        else:
            self._note_at_work()

    def _hear_feedback(self, message: Any) -> None:
        if not self.ended.is_set():
            self._note_at_work()
            self._on_feedback(message.feedback)

    def _note_at_work(self) -> None:
        self._silence.hear()
        self._denials = 0
        if not self.accepted:
            self.accepted = True
            self._send_cancel()
            self._ask_for_result()

    def _hear_result(self, future: Future) -> None:
        """One denial proves nothing: the goal may be on its way, or a second server may have answered."""
        response: Any = future.result()
        if self.ended.is_set():
            return
        if response.status != GoalStatus.STATUS_UNKNOWN:
            self.result, self.status = response.result, response.status
            self.accepted = True
            self._end()
            return
        self._denials += 1
        if self._denials >= _MAX_DENIALS:
            self._handle.cancel_goal_async()
            self._end()
        else:  # Deferred, since rclpy's own callback for this result may not have run yet.
            defer(self._node, self._listen_again)

    def _listen_again(self) -> None:
        """rclpy drops a goal's feedback after any result, and has no public way to ask for it again."""
        if not self.ended.is_set():
            self._client._feedback_callbacks[bytes(self.goal_id.uuid)] = self._hear_feedback

    def _end(self) -> None:
        if not self.ended.is_set():
            self._node.destroy_timer(self._timer)
            self.ended.set()
