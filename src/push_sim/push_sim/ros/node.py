"""`sim_bridge`: PyBullet in the place of the arm and the camera."""

import math
from typing import Any

from geometry_msgs.msg import PointStamped
from push_msgs.msg import ObstacleArray
from push_msgs.srv import PlaceObject, ReplaceObject
from pydantic import Field
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from push_arm.jointed.ros.parameters import RobotParameters, with_paths
from push_arm.ros.server import ExecutePushServer
from push_arm.topics import TIP
from push_core import InputError, Obstacle, Pose2D, Scene
from push_core.ros.conversions import (
    header_message,
    obstacle_from,
    planar_from,
    point_message,
)
from push_core.ros.node import LATCHED, PushNode, run_node
from push_sim.arm.body import ArmBody
from push_sim.arm.free_tip import FreeTip
from push_sim.arm.ros.follower import JointFollower
from push_sim.arm.ros.trajectory_server import TrajectoryServer
from push_sim.arm.view import ArmKinect
from push_sim.kinect.camera import Kinect
from push_sim.live import LiveWorld
from push_sim.physics import Physics
from push_sim.ros.senses import DepthCamera, ExactPose, Unseen
from push_sim.ros.truth import TruthPublisher
from push_sim.starts import launched_poses, named_object
from push_sim.world import World


class BridgeParameters(RobotParameters):
    speed: float = Field(1.0, ge=0, description="Simulated seconds for each real one; 0 runs flat out.")
    seed: int = Field(0, ge=0, description="Seed of the camera's noise.")
    use_camera: bool = Field(True, description="False publishes the true pose instead of depth images.")
    frame_rate_hz: float = Field(30.0, ge=1, le=120, description="Of images and ground truth.")
    start_x: float = Field(0.0, description="Where the object starts, in metres.")
    start_y: float = Field(0.0, description="Where the object starts, in metres.")
    start_yaw: float = Field(0.0, description="How the object starts, in radians.")
    mass_kg: float = Field(Physics.mass_kg, gt=0, description="The object's mass.")
    table_friction: float = Field(Physics.table_friction, gt=0, description="Between object and table.")
    pusher_friction: float = Field(Physics.pusher_friction, ge=0, description="Between object and tip.")
    gui: bool = Field(False, description="Open PyBullet's window.")
    franka: bool = Field(False, description="A whole arm that follows joint trajectories, not a free tip.")
    follow_joints: bool = Field(False, description="A whole arm that goes where `joint_states` says.")
    joint_rate_hz: float = Field(50.0, ge=10, le=1000, description="Of the jointed arm's joint states.")


class SimBridge(PushNode[BridgeParameters]):
    def __init__(self) -> None:
        super().__init__("sim_bridge", BridgeParameters)
        settings = self.settings
        self._scene = scene = settings.load_scene()
        start = self._on_table(Pose2D(settings.start_x, settings.start_y, settings.start_yaw))
        physics = Physics(settings.mass_kg, settings.table_friction, settings.pusher_friction)
        world = World(scene, physics, launched_poses(scene, start), settings.gui)
        self._world = LiveWorld(world, settings.speed)
        self._has_arm = settings.franka or settings.follow_joints
        franka = ArmBody(world, with_paths(settings.description(scene))) if self._has_arm else None
        self._kinect: Kinect | None = None
        if settings.use_camera and scene.camera:
            self._kinect = ArmKinect(franka, settings.seed) if franka else Kinect(scene, settings.seed)
        without_camera = Unseen if settings.use_camera and scene.marker else ExactPose
        self._sense = DepthCamera(self, self._kinect) if self._kinect else without_camera(self, scene)
        self.create_subscription(String, "scene", self._follow_obstacles, LATCHED)  # type: ignore[arg-type]
        self._listed, self._clutter = scene.obstacles, tuple[Obstacle, ...]()
        self.create_subscription(ObstacleArray, "~/clutter", self._put_clutter, 1)
        self._truth = TruthPublisher(self, scene)
        self._tips = self.create_publisher(PointStamped, TIP, 1)
        self.create_service(PlaceObject, "~/place_object", self._place_object)
        self.create_service(Trigger, "~/remove_object", self._remove_object)
        self.create_service(ReplaceObject, "~/replace_object", self._replace_object)
        self.create_service(Trigger, "~/stick_object", self._stick_object)
        self.create_service(SetBool, "~/fast_forward", self._fast_forward)
        self.create_service(SetBool, "~/cover_camera", self._cover_camera)
        self._arm = self._serve(franka) if franka else self._serve_free_tip()
        self.create_timer(1 / settings.frame_rate_hz, self._publish_frame)

    def wind_down(self) -> bool:
        return self._arm.wind_down()

    def _serve_free_tip(self) -> ExecutePushServer:
        world = self._world
        server: ExecutePushServer = ExecutePushServer(
            self, self._scene, FreeTip(world), lambda: world.watched(server.lease_s)
        )
        return server

    def _serve(self, franka: ArmBody) -> TrajectoryServer | JointFollower:
        if self.settings.follow_joints:
            return JointFollower(self, self.settings, franka)
        from control_msgs.action import FollowJointTrajectory  # The free tip runs without a full ROS.

        settings = self.settings
        return TrajectoryServer(
            self, FollowJointTrajectory, settings, franka, settings.speed, settings.joint_rate_hz
        )

    def _follow_obstacles(self, message: String, info: dict[str, Any]) -> None:
        """A restarted server that begins with the file's obstacles has forgotten, and moves nothing here.

        The simulator does not subscribe to `obstacles` itself, since `ros2 topic pub --once` would then
        not wait for `push_server`.
        """
        try:
            obstacles = Scene.parse(message.data).obstacles
        except InputError as error:
            self.get_logger().error(f"ignoring the live {error}")
            return
        has_forgotten = info["publication_sequence_number"] == 1 and obstacles == self._scene.obstacles
        if not has_forgotten:
            self._listed = obstacles
            self._stand_obstacles()

    def _put_clutter(self, message: ObstacleArray) -> None:
        try:
            self._clutter = tuple(map(obstacle_from, message.obstacles))
            self._stand_obstacles()
        except ValueError as error:
            self._clutter = ()
            self.get_logger().error(f"ignoring the clutter: {error}")

    def _stand_obstacles(self) -> None:
        if (obstacles := self._listed + self._clutter) != self._world.scene.obstacles:
            self._world.set_obstacles(obstacles)
            if self._kinect:
                self._kinect.scene = self._world.scene

    def _publish_frame(self) -> None:
        if isinstance(self._arm, ExecutePushServer) and not self._arm.busy:
            self._world.idle(1 / self.settings.frame_rate_hz)
        poses, tip, stamp_s = self._world.snapshot(self.now_s)
        self._truth.publish(poses, tip, stamp_s)
        if not self._has_arm:  # The jointed arm's own node publishes its tip.
            self._tips.publish(PointStamped(header=header_message(stamp_s), point=point_message(tip)))
        self._sense.publish(poses, tip, stamp_s)

    def _on_table(self, pose: Pose2D) -> Pose2D:
        table = self._scene.table
        if not (all(map(math.isfinite, pose)) and table.margins_m(pose[:2]) > 0):
            raise InputError(
                f"the object cannot stand at {tuple(pose)}: the table is {table} about the origin"
            )
        return pose

    def _place_object(self, request: PlaceObject.Request, _: object) -> PlaceObject.Response:
        try:
            self._put(self._on_table(planar_from(request.pose)), name=named_object(self._scene, request.name))
        except InputError as error:
            return PlaceObject.Response(message=str(error))
        return PlaceObject.Response(success=True)

    def _remove_object(self, *_: object) -> Trigger.Response:
        self._put(None)
        return Trigger.Response(success=True)

    def _replace_object(self, request: ReplaceObject.Request, _: object) -> ReplaceObject.Response:
        try:
            self._put(None, obstacle_from(request.stand_in))
        except ValueError as error:
            return ReplaceObject.Response(message=str(error))
        return ReplaceObject.Response(success=True)

    def _put(self, pose: Pose2D | None, *stand_ins: Obstacle, name: str | None = None) -> None:
        self._world.place_object(pose, name)
        if self._kinect:
            self._kinect.set_clutter(stand_ins)

    def _stick_object(self, *_: object) -> Trigger.Response:
        self._world.stick_object()
        return Trigger.Response(success=True)

    def _fast_forward(self, request: SetBool.Request, _: object) -> SetBool.Response:
        if self._has_arm:
            return SetBool.Response(message="the jointed arm keeps the speed that it was started with")
        self._world.speed = 0.0 if request.data else self.settings.speed
        return SetBool.Response(success=True)

    def _cover_camera(self, request: SetBool.Request, _: object) -> SetBool.Response:
        self._sense.covered = request.data
        return SetBool.Response(success=True)


def main() -> None:
    run_node(SimBridge)
