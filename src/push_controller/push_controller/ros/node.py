"""`push_server`: the closed loop behind the `push_to_pose`, `follow_path` and `arrange` actions."""

from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from push_msgs.action import Arrange, FollowPath, PushToPose
from push_msgs.msg import ArmStatus, PushEvent
from pydantic import Field
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Trigger

from push_arm.ros.client import RemoteExecutor
from push_controller import Arranger, Goal, PoseGoal, PushPlanner
from push_controller.arranging.progress import Arrangement
from push_controller.execution.confirmation import Confirmation
from push_controller.execution.loop import Event
from push_controller.execution.runner import GoalRunner, Request
from push_controller.execution.succession import Succession
from push_controller.planning.own import load_cost
from push_controller.planning.planner import MAX_PUSHES
from push_controller.planning.presets import preset_named
from push_controller.ros import conversions, frames, requests
from push_controller.ros.displays import Displays
from push_controller.ros.pose_topics import PoseTopics
from push_controller.ros.scene_topics import SceneTopics
from push_core import ErrorCode, Estimate, Obstacle, Pose2D, PushError, Scene
from push_core.ros.actions import Job, JobServer, defer
from push_core.ros.conversions import header_message
from push_core.ros.node import PushNode, SceneParameters, run_node
from push_core.waiting import Interrupt
from push_dynamics import Dynamics
from push_dynamics.ros.client import DynamicsClients, RemoteDynamics
from push_perception.observer import StreamObserver, Timeouts


class ServerParameters(SceneParameters):
    preset: str = Field("default", description="The planner's preset.")
    model: str = Field("", description="A model that dynamics_server serves; empty for the preset's.")
    cost: str = Field("", description="Your own cost terms as module:Class, separated by commas.")
    seed: int = Field(0, ge=0, description="The planner's seed, for every goal.")
    use_camera: bool = Field(True, description="False if object_pose comes from a source of your own.")
    confirm: bool = Field(False, description="Make each push wait for the `confirm` service.")
    confirm_timeout_s: float = Field(120.0, gt=0, description="How long a push waits to be confirmed.")
    unseen_timeout_s: float = Field(
        Timeouts.unseen_s, gt=0, description="How long the tracker may miss the object."
    )
    camera_timeout_s: float = Field(
        Timeouts.silent_s, gt=0, description="How long the tracker may be silent."
    )
    look_timeout_s: float = Field(
        Timeouts.look_s, gt=0, description="How long to wait for the object at rest."
    )
    dynamics_timeout_s: float = Field(10.0, gt=0, description="How long dynamics_server may take.")
    arm_timeout_s: float = Field(3.0, gt=0, description="How long the arm's node may be silent.")
    lease_s: float = Field(1.0, ge=0.3, description="How long the arm goes on with this node silent.")
    push_timeout_s: float = Field(120.0, gt=0, description="How long one push may take.")


class PushServer(PushNode[ServerParameters]):
    def __init__(self) -> None:
        super().__init__("push_server", ServerParameters)
        settings = self.settings
        self._model = settings.model or preset_named(settings.preset).model
        self._cost_names = settings.cost.replace(",", " ").split()
        self._costs = [load_cost(name) for name in self._cost_names]
        scene = settings.load_scene()
        _warm_up(settings.preset)
        self._poses = {
            name: PoseTopics(self, scene, name, settings.use_camera, partial(self._is_decided, name))
            for name in scene.prisms
        }
        self._displays = Displays(self, {name: each.stream for name, each in self._poses.items()})
        self._scene = SceneTopics(self, scene, self._displays)
        self._confirmation = Confirmation(settings.confirm_timeout_s)
        timeouts = Timeouts(settings.unseen_timeout_s, settings.camera_timeout_s, settings.look_timeout_s)
        arm_timeouts_s = settings.arm_timeout_s, settings.lease_s, settings.push_timeout_s
        executor = RemoteExecutor(self, *arm_timeouts_s, self._scene.copy.is_settled)
        succession = Succession(settings.push_timeout_s)
        # Only a depth camera would tell the way home of a hand, or of an object that has toppled.
        may_park = settings.use_camera and scene.camera and not scene.marker and scene.pusher.lifts
        self._runner = GoalRunner(
            self._scene.live,
            partial(self._observers, timeouts),
            executor,
            succession,
            self._stop_goals,
            self._confirmation if settings.confirm else None,
            executor.clear_view if may_park else None,
        )

        self._events = self.create_publisher(PushEvent, "push_events", 100)
        self.follow_unlisted(self._hear_unlisted)
        self._arm_fault = ""
        statuses = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(ArmStatus, "arm_status", self._hear_arm, statuses)
        # A goal from RViz goes through the action, so that it can be cancelled like any other.
        own = ActionClient(self, PushToPose, "push_to_pose")
        self.create_subscription(
            PoseStamped, "goal_pose", lambda target: own.send_goal_async(PushToPose.Goal(target=target)), 1
        )
        self.create_service(Trigger, "confirm", self._confirm)
        self._dynamics = DynamicsClients(self, settings.dynamics_timeout_s)
        self._servers = [
            JobServer(
                self,
                action,
                name,
                partial(self._serve, action),
                succession.note_cancel,
                ErrorCode.INTERNAL_ERROR,
            )
            for action, name in (
                (Arrange, "arrange"),
                (FollowPath, "follow_path"),
                (PushToPose, "push_to_pose"),
            )
        ]

    def wind_down(self) -> bool:
        ended = [server.wind_down() for server in self._servers]
        return all(ended)

    def _confirm(self, *_: object) -> Trigger.Response:
        given = self._confirmation.give()
        return Trigger.Response(success=given, message="Confirmed" if given else "no push is waiting")

    def _hear_unlisted(self, unlisted: tuple[Obstacle, ...]) -> None:
        for each in self._poses.values():
            each.stream.unlisted = unlisted

    def _hear_arm(self, status: ArmStatus) -> None:
        self._arm_fault = status.fault
        if status.fault:
            self._stop_goals(status.fault)

    def _stop_goals(self, fault: str) -> None:
        """Even a goal that waits to take over was sent by someone who has not heard of the fault."""
        for server in self._servers:
            server.stop_all(ErrorCode.ARM_FAULT, fault)

    def _observers(self, timeouts: Timeouts, interrupt: Interrupt) -> dict[str, StreamObserver]:
        return {
            name: StreamObserver(each.stream, each.fuser, timeouts, interrupt)
            for name, each in self._poses.items()
        }

    def _is_decided(self, name: str, seen: Estimate) -> bool:
        planner = self._runner.planner
        if isinstance(planner, Arranger):
            return planner.is_decided_by(name, seen)
        return bool(planner and planner.is_decided_by(seen))

    def _new_planner(
        self, scene: Scene, goal: Goal | Arrangement, model: Dynamics, limit: int | None
    ) -> PushPlanner | Arranger:
        """It starts from what the one before has learned."""
        how = self.settings.preset, self.settings.seed, model, self._costs, limit
        last = self._runner.planner
        if isinstance(goal, Arrangement):
            known = last.experience if isinstance(last, Arranger) else None
            return Arranger(scene, goal.goals, *how, goal.interchangeable, known)
        return PushPlanner(scene, goal, *how, last.experience if isinstance(last, PushPlanner) else None)

    def _serve(self, action: Any, job: Job) -> Any:
        settings, sent = self.settings, job.request
        try:
            if fault := self._arm_fault:  # Nobody should be asked to allow a push that cannot be made.
                raise PushError(ErrorCode.ARM_FAULT, f"an earlier fault awaits `push recover`: {fault}")
            frames.move_to_table_frame(sent, partial(frames.look_up, self, job.check))
            goal: Goal | Arrangement | PushError = requests.goal_from(sent)
        except PushError as refusal:
            goal = refusal
        asked, model = requests.goal_fields(sent), RemoteDynamics(self._dynamics, self._model, job.check)
        content = goal if isinstance(goal, PushError | Arrangement) else asked

        def new_planner(scene: Scene) -> PushPlanner | Arranger:
            if isinstance(goal, PushError):
                raise goal
            return self._new_planner(scene, goal, model, sent.max_pushes or None)

        def announce(event: Event) -> None:
            message = conversions.event_message(
                event,
                header=header_message(self.now_s()),
                goal_id=job.goal_id,
                preset=settings.preset,
                seed=settings.seed,
                model=self._model,
                model_identity=model.info.identity if model.info else "",
                costs=self._cost_names,
                scene=self._scene.yaml,
                **asked,
            )
            self._events.publish(message)
            defer(self, self._displays.show_event, message)

        def give_feedback(event: Event) -> None:
            job.publish_feedback(conversions.feedback_message(action, event))

        done = self._runner.run(
            Request(
                job, (action, content, sent.max_pushes or MAX_PUSHES), new_planner, announce, give_feedback
            )
        )
        outcome = f"{done.error_code.name}: {done.error_msg}" if done.error_code else "reached"
        self.get_logger().info(f"goal {job.order + 1} ended after {done.pushes} pushes, {outcome}")
        return conversions.result_message(action, done)


def _warm_up(preset: str) -> None:
    """Plan two pushes that are never made, so that the first goal finds the planner's kernels loaded."""
    planner = PushPlanner(Scene.example(), PoseGoal(Pose2D(0.15, 0.05, 0.5)), preset, model="limit-surface")
    planner.next_push(Pose2D(0.0, 0.0, 0.0), tip=(0.0, 0.1, 0.025))
    planner.next_push(Pose2D(0.05, 0.0, 0.1), tip=(0.0, 0.1, 0.025))


def main() -> None:
    run_node(PushServer)
