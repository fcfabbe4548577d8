"""`push_server`: the closed loop behind the `push_to_pose` action."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from geometry_msgs.msg import PoseWithCovarianceStamped
from push_msgs.action import ExecutePush, PushToPose
from push_msgs.msg import PushEvent, TrackerStatus
from pydantic import Field
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import String

from push_arm.ros.client import ACTION, RemoteExecutor
from push_controller import Goal, PushPlanner
from push_controller.loop import Event, Phase, run_goal
from push_controller.pose_stream import AtRest, Fuser, Patience, PoseStream, StreamObserver
from push_controller.presets import preset_named
from push_controller.ros import conversions
from push_controller.sensing import check_confirmable, checked_estimate
from push_core import ErrorCode, Estimate, PushError
from push_core.ros.actions import Job, JobServer
from push_core.ros.conversions import estimate_from, header_message, time_message
from push_core.ros.node import PushNode, SceneParameters, run_node
from push_core.waiting import wait_until
from push_dynamics.ros.client import DynamicsClients, RemoteDynamics
from push_perception.fusion import Fusion


class ServerParameters(SceneParameters):
    preset: str = Field("default", description="The planner's preset.")
    model: str = Field("", description="A model that dynamics_server serves; empty for the preset's.")
    seed: int = Field(0, ge=0, description="The planner's seed, for every goal.")
    use_camera: bool = Field(True, description="False if object_pose is exact, and needs no fusing.")
    unseen_timeout_s: float = Field(1.0, gt=0, description="How long the tracker may miss the object.")
    camera_timeout_s: float = Field(1.5, gt=0, description="How long the tracker may be silent.")
    look_timeout_s: float = Field(10.0, gt=0, description="How long to wait for the object at rest.")
    dynamics_timeout_s: float = Field(10.0, gt=0, description="How long dynamics_server may take.")
    arm_timeout_s: float = Field(3.0, gt=0, description="How long the arm's node may be silent.")
    push_timeout_s: float = Field(120.0, gt=0, description="How long one push may take.")


class PushServer(PushNode[ServerParameters]):
    def __init__(self) -> None:
        super().__init__("push_server", ServerParameters)
        settings = self.settings
        self._scene = settings.load_scene()
        self._scene_yaml = self._scene.to_yaml()
        preset = preset_named(settings.preset)
        self._model = settings.model or preset.model
        self._stream = PoseStream(self.now_s)
        self._newest: Job | None = None
        self._last_look: Estimate | None = None
        self._succession = threading.Lock()
        self._arm_in_use = threading.Lock()

        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_publisher(String, "scene", latched).publish(String(data=self._scene_yaml))
        self._events = self.create_publisher(PushEvent, "push_events", 100)
        self.create_subscription(PoseWithCovarianceStamped, "object_pose", self._see, qos_profile_sensor_data)
        self.create_subscription(TrackerStatus, "tracker_status", self._hear, qos_profile_sensor_data)
        self._dynamics = DynamicsClients(self, settings.dynamics_timeout_s)
        self._arm = ActionClient(self, ExecutePush, ACTION)
        self._server = JobServer(self, PushToPose, "push_to_pose", self._serve)

    def wind_down(self) -> bool:
        return self._server.wind_down()

    def _see(self, message: PoseWithCovarianceStamped) -> None:
        try:
            self._stream.add(estimate_from(message))
        except ValueError as error:
            self._stream.report(PushError(ErrorCode.CAMERA_FAULT, f"object_pose: {error}"))

    def _hear(self, status: TrackerStatus) -> None:
        if status.error_code != ErrorCode.NONE:
            lost = status.error_code == ErrorCode.OBJECT_LOST
            code = ErrorCode.OBJECT_LOST if lost else ErrorCode.CAMERA_FAULT
            self._stream.report(PushError(code, status.error_msg))

    def _fuser(self, after_s: float) -> Fuser:
        return Fusion(self._scene, after_s) if self.settings.use_camera and self._scene.camera else AtRest()

    def _serve(self, job: Job) -> PushToPose.Result:
        settings = self.settings
        asked = conversions.goal_fields(job.request)
        model = RemoteDynamics(self._dynamics, self._model, job.check)
        patience = Patience(settings.unseen_timeout_s, settings.camera_timeout_s, settings.look_timeout_s)
        observer = StreamObserver(self._stream, self._fuser, patience, job.check)
        executor = RemoteExecutor(
            self, self._arm, observer.check, settings.arm_timeout_s, settings.push_timeout_s
        )

        def announce(event: Event) -> None:
            if event.phase is not Phase.DONE:
                self._last_look = event.estimate or self._last_look
                job.publish_feedback(conversions.feedback_message(event))
            message = conversions.event_message(
                event,
                header=header_message(self.now_s()),
                goal_id=job.goal_id,
                preset=settings.preset,
                seed=settings.seed,
                model=self._model,
                model_identity=model.info.identity if model.info else "",
                scene=self._scene_yaml,
                frame_stamps=[time_message(stamp_s) for stamp_s in observer.frame_stamps_s],
                **asked,
            )
            self._events.publish(message)

        try:
            goal = conversions.goal_from(job.request)
            planner = PushPlanner(
                self._scene, goal, settings.preset, settings.seed, model=model, max_pushes=asked["max_pushes"]
            )
            self._check_before_preempting(goal)
            with self._in_charge(job):
                done = run_goal(planner, observer, executor, announce)
                if done.error_code is ErrorCode.ARM_FAULT and self._newest:
                    # A goal that waits to take over was sent by someone who has not heard of the fault.
                    self._newest.stop(done.error_code, done.error_msg)
        except PushError as error:
            done = Event(Phase.DONE, error_code=error.code, error_msg=error.message)
            announce(done)
        outcome = f"{done.error_code.name}: {done.error_msg}" if done.error_code else "reached"
        self.get_logger().info(f"goal {job.order + 1} ended after {done.pushes} pushes, {outcome}")
        return conversions.result_message(done)

    def _check_before_preempting(self, goal: Goal) -> None:
        """The planner finds a tolerance too fine only at its first look, too late for a running goal."""
        if self._arm_in_use.locked() and (look := self._last_look):
            seen = checked_estimate(self._scene, look.pose, look.covariance)
            check_confirmable(goal.aim(self._scene, seen.pose, None), seen.covariance)

    @contextmanager
    def _in_charge(self, job: Job) -> Iterator[None]:
        """Preempt the older of this valid goal and the newest before it, and wait until the arm is free."""
        with self._succession:
            job.check()
            rival = self._newest or job
            older, self._newest = sorted([rival, job], key=lambda each: each.order)
            if older is not self._newest:
                older.stop(ErrorCode.PREEMPTED, "a newer goal took over")
        if not wait_until(
            lambda: self._arm_in_use.acquire(blocking=False), self.settings.push_timeout_s, job.check
        ):
            raise PushError(ErrorCode.ARM_FAULT, "the goal before this one has not let go of the arm")
        try:
            yield
        finally:
            self._arm_in_use.release()


def main() -> None:
    run_node(PushServer)
