"""`execute_push`, served with any `Arm`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from push_msgs.action import ExecutePush
from push_msgs.msg import Lease

from push_arm import Arm, ArmExecutor, Execution, Stage, Unplannable
from push_arm.arm import TipLimits
from push_arm.motion.ways import Ways
from push_arm.ros.client import ACTION, LEASES
from push_arm.ros.obstacle_copy import keep_obstacle_copy
from push_core import ErrorCode, Pose2D, Push, PushError, Scene, TableState
from push_core.ros import conversions
from push_core.ros.actions import Job, JobServer
from push_core.ros.node import PushNode
from push_core.scene.things import Prism
from push_core.waiting import Deadline

_HEARTBEAT_S = 0.1


class ExecutePushServer:
    """Makes one push at a time, and refuses any that comes meanwhile. Every motion runs inside `guard`."""

    def __init__(
        self,
        node: PushNode[Any],
        scene: Scene,
        arm: Arm[Any],
        guard: Callable[[], AbstractContextManager[None]] = nullcontext,
        limits: TipLimits | None = None,
        is_in_view: Callable[[], bool] = lambda: False,
    ) -> None:
        self._executor = ArmExecutor(scene, arm, node.now_s, limits, is_in_view)
        self._guard = guard
        self._node = node
        self._scene = scene
        self._arm = arm
        self._moving = threading.Lock()
        self._job: Job | None = None
        self._stage = Stage.PLAN
        self._leases: dict[bytes, Deadline] = {}
        self._overdue = False
        node.create_subscription(Lease, LEASES, self._renew, 10)
        _warm_up()
        keep_obstacle_copy(node)
        self._server = JobServer(node, ExecutePush, ACTION, self._serve)
        node.create_timer(_HEARTBEAT_S, self._beat)

    @property
    def busy(self) -> bool:
        return self._moving.locked()

    @property
    def lease_s(self) -> float:
        """How long the running push may go on with its sender silent."""
        return job.request.lease if (job := self._job) and isinstance(job.request, ExecutePush.Goal) else 0.0

    def wind_down(self) -> bool:
        return self._server.wind_down()

    @contextmanager
    def in_charge(self, job: Job) -> Iterator[None]:
        """The sole use of the arm, which stops when the job does, its lease runs out or anything fails."""
        if not self._moving.acquire(blocking=False):
            raise PushError(ErrorCode.ARM_FAULT, "the arm is busy with another motion")
        try:
            job.on_stop = self._arm.stop
            self._stage = Stage.PLAN
            self._job = job
            with self._guard():
                yield
        except Unplannable:
            job.check()  # A refusal invites another try, which must not follow a stop.
            raise
        except Exception:
            self._arm.stop()
            raise
        finally:
            self._job, job.on_stop = None, lambda: None
            self._moving.release()

    def _report(self, job: Job) -> None:
        stamp = conversions.time_message(
            self._node.now_s()
        )  # Read first, so that no stage is dated too late.
        tip = conversions.point_message(self._arm.tip())
        job.publish_feedback(ExecutePush.Feedback(tip=tip, stage=self._stage.value, stamp=stamp))

    def _beat(self) -> None:
        """A lease must be overdue twice in a row: after a stall of this process, the next may wait unread."""
        if job := self._job:
            if isinstance(job.request, ExecutePush.Goal):
                self._report(job)
            key = bytes(job.goal_id.uuid)
            if (lease_s := self.lease_s) > 0:
                self._leases.setdefault(key, Deadline(lease_s))
            lease = self._leases.get(key)
            was_overdue, self._overdue = self._overdue, bool(lease and lease.has_passed())
            if was_overdue and self._overdue:
                job.stop(
                    ErrorCode.CANCELED, "the arm stopped because the node that sent the push fell silent"
                )

    def _renew(self, lease: Lease) -> None:
        """A lease may come before its goal, so the newest is kept beside the running push's."""
        running = bytes(job.goal_id.uuid) if (job := self._job) else None
        self._leases = {key: each for key, each in self._leases.items() if key == running}
        self._leases[bytes(lease.goal_id.uuid)] = Deadline(lease.duration)

    def _serve(self, job: Job) -> ExecutePush.Result:
        try:
            execution = self._execute_alone(job)
        except Unplannable as reason:
            code = ErrorCode.UNREACHABLE
            return ExecutePush.Result(error_code=int(code), error_msg=str(reason), unplannable=True)
        except PushError as error:
            return ExecutePush.Result(**job.failure(error), tip=conversions.point_message(self._arm.tip()))
        return ExecutePush.Result(
            measured=conversions.push_message(execution.push),
            ended=conversions.time_message(execution.ended_s),
            travel=float(execution.travel_m),
            tip=conversions.point_message(self._arm.tip()),
            clear_for=execution.clear_for_s,
        )

    def _execute_alone(self, job: Job) -> Execution:
        goal = job.request
        table = self._table_from(goal)
        start_by_s = conversions.time_from(goal.start_by)
        if start_by_s and (late_s := self._node.now_s() - start_by_s) > 0:
            raise PushError(
                ErrorCode.ARM_FAULT, f"the push came {late_s:.1f} s too late; do the machines' clocks agree?"
            )

        def enter(stage: Stage, _: float) -> None:
            job.check()  # Planning revives a stopped arm, so `stop` alone could come too early.
            if stage is not self._stage:
                self._stage = stage
                self._report(job)

        with self.in_charge(job):
            return self._executor.execute(conversions.push_from(goal.push), table, enter, goal.stay)

    def _table_from(self, goal: ExecutePush.Goal) -> TableState:
        shape = self._scene.object
        try:
            if goal.object_height:
                shape = Prism.of(conversions.footprint_from(goal.object_footprint), goal.object_height)
            obstacles = tuple(map(conversions.obstacle_from, goal.obstacles))
        except ValueError as error:
            message = f"the object or an obstacle is malformed: {error}"
            raise PushError(ErrorCode.INVALID_GOAL, message) from None
        return TableState(shape, conversions.planar_from(goal.object_pose), obstacles)


def _warm_up() -> None:
    """Find a way that is never taken, so that the first push finds its kernels loaded."""
    scene = Scene.example()
    table, tip = TableState.of(scene, Pose2D(0.0, 0.0, 0.0)), (0.1, 0.0, scene.tip_height_m)
    next(Ways(scene, table, tip, Push((-0.085, 0.0), (-0.04, 0.0))).tracks())
