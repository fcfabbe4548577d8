"""Listening to a graph for what `push check` judges. It publishes nothing and calls nothing."""

from functools import partial

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped, WrenchStamped
from push_msgs.msg import TrackerStatus
from rclpy.node import Node
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String

from push_arm.topics import EXTERNAL_FORCE
from push_core import ErrorCode, Pose2D, PushError, Scene
from push_core.ros.conversions import pose_from, time_from
from push_core.ros.diagnostics import OK
from push_core.ros.images import subscribe_to_images
from push_core.ros.node import LATCHED, now_s, offered_reliability
from push_core.scene.topics import of_object
from push_core.waiting import wait_until
from push_perception.ros.camera_info import CameraInfoListener
from push_perception.ros.conversions import depth_from
from push_tools.check.snapshot import ARM_PARTS, Arrival, CellSnapshot, DepthImage, Diagnostic

_IMAGES = "depth/image_raw"
_ENOUGH_FRAMES = 15
_ONLY = ""


def gather(node: Node, wait_s: float) -> CellSnapshot:
    """Returns once every part has been heard, and after `wait_s` at the latest. Something spins `node`."""
    listener = _Listener(node)
    wait_until(listener.has_heard_all, wait_s, listener.subscribe)
    return listener.snapshot()


class _Listener:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._scene_text: str | None = None
        self._scene: Scene | None = None
        self._arm: dict[str, Diagnostic] = {}
        self._forces_n: list[tuple[float, float, float]] = []
        self._has_camera = False
        self._images: list[Arrival] = []
        self._image: Image | None = None
        self._camera_info = CameraInfoListener(node)
        self._poses: list[Arrival] = []
        self._last_poses: dict[str, Pose2D] = {}
        self._statuses: dict[str, list[TrackerStatus]] = {}
        sensor = qos_profile_sensor_data
        node.create_subscription(String, "scene", self._keep_scene, LATCHED)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._keep_reports, 50)
        node.create_subscription(WrenchStamped, EXTERNAL_FORCE, self._keep_force, sensor)
        self._follow(_ONLY, "object_pose", "tracker_status")
        self._names = [_ONLY]

    def subscribe(self) -> None:
        """Subscribe to each of several objects once the scene names them, and to images once offered."""
        if self._scene_text and not self._scene:
            self._scene = scene = Scene.parse(self._scene_text, "the live scene")
            if len(scene.prisms) > 1:
                self._names = list(scene.prisms)
                for name in self._names:
                    topic = partial(of_object, scene, name)
                    self._follow(name, topic("object_pose"), topic("tracker_status"))
        self._find_camera()

    def _follow(self, name: str, poses: str, statuses: str) -> None:
        self._statuses[name], sensor = [], qos_profile_sensor_data
        self._node.create_subscription(
            PoseWithCovarianceStamped, poses, partial(self._keep_pose, name), sensor
        )
        self._node.create_subscription(TrackerStatus, statuses, self._statuses[name].append, sensor)

    def _find_camera(self) -> None:
        """Subscribe as the driver publishes: best effort would lose large images that it does deliver."""
        if self._has_camera:
            return
        if reliability := offered_reliability(self._node, _IMAGES):
            qos = QoSProfile(depth=5, reliability=reliability)
            subscribe_to_images(self._node, Image, _IMAGES, self._keep_image, qos)
            self._has_camera = True

    def has_heard_all(self) -> bool:
        nodes = self._nodes()
        if "sim_bridge" in nodes:
            arm = bool(self._arm) or "moveit_arm" not in nodes
        else:
            arm = bool(self._arm) and len(self._forces_n) >= _ENOUGH_FRAMES
        camera = self._camera_info.has_heard() and len(self._images) >= _ENOUGH_FRAMES
        exact = "sim_bridge" in nodes and not self._has_camera and "tracker" not in nodes
        return (
            bool(self._scene)
            and arm
            and (camera or exact or "pose_relay" in nodes)
            and all(len(self._statuses[name]) >= _ENOUGH_FRAMES for name in self._names)
        )

    def snapshot(self) -> CellSnapshot:
        return CellSnapshot(
            namespace=self._node.get_namespace(),
            images=tuple(self._images),
            poses=tuple(self._poses),
            ended_s=now_s(self._node),
            nodes=self._nodes(),
            live_scene=self._scene,
            arm=self._arm,
            forces_n=tuple(self._forces_n),
            has_camera=self._has_camera,
            frame=self._frame(),
            sightings={name: self._sighting(name) for name in self._names},
        )

    def _nodes(self) -> frozenset[str]:
        found = self._node.get_node_names_and_namespaces()
        return frozenset(name for name, namespace in found if namespace == self._node.get_namespace())

    def _frame(self) -> DepthImage | PushError | None:
        if (image := self._image) is None:
            return None
        try:
            return DepthImage(depth_from(image), self._camera_info.intrinsics(image))
        except PushError as error:
            return error
        except ValueError as error:
            return PushError(ErrorCode.CAMERA_FAULT, str(error))

    def _sighting(self, name: str) -> Pose2D | PushError | None:
        if self._statuses[name] and (last := self._statuses[name][-1]).error_code:
            return PushError(ErrorCode(last.error_code), last.error_msg)
        return self._last_poses.get(name)

    def _arrival(self, header: Header) -> Arrival:
        return Arrival(time_from(header.stamp), now_s(self._node))

    def _keep_scene(self, message: String) -> None:
        self._scene_text = message.data

    def _keep_reports(self, message: DiagnosticArray) -> None:
        """`/diagnostics` is shared by all namespaces."""
        names = {f"{self._node.resolve_topic_name('moveit_arm')}: {part}": part for part in ARM_PARTS}
        ours = [status for status in message.status if status.name in names]
        self._arm = self._arm | {
            names[each.name]: Diagnostic(each.level == OK, each.message) for each in ours
        }

    def _keep_force(self, message: WrenchStamped) -> None:
        force = message.wrench.force
        self._forces_n.append((force.x, force.y, force.z))

    def _keep_image(self, image: Image) -> None:
        self._image = image
        self._images.append(self._arrival(image.header))

    def _keep_pose(self, name: str, message: PoseWithCovarianceStamped) -> None:
        self._last_poses[name] = pose_from(message.pose.pose)
        self._poses.append(self._arrival(message.header))
