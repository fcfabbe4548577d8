"""Listening to a graph for what `push check` judges. It publishes nothing and calls nothing."""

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
from push_core.ros.node import LATCHED, now_s, offered_reliability
from push_core.waiting import wait_until
from push_perception.ros.camera_info import CameraInfoListener
from push_perception.ros.conversions import depth_from
from push_tools.check.snapshot import ARM_PARTS, Arrival, CellSnapshot, DepthImage, Diagnostic

_IMAGES = "depth/image_raw"
_ENOUGH_FRAMES = 15


def gather(node: Node, wait_s: float) -> CellSnapshot:
    """Returns once every part has been heard, and after `wait_s` at the latest. Something spins `node`."""
    listener = _Listener(node)
    wait_until(listener.has_heard_all, wait_s, listener.find_camera)
    return listener.snapshot()


class _Listener:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._scene: str | None = None
        self._arm: dict[str, Diagnostic] = {}
        self._forces_n: list[tuple[float, float, float]] = []
        self._has_camera = False
        self._images: list[Arrival] = []
        self._image: Image | None = None
        self._camera_info = CameraInfoListener(node)
        self._poses: list[Arrival] = []
        self._pose: Pose2D | None = None
        self._statuses: list[TrackerStatus] = []
        sensor = qos_profile_sensor_data
        node.create_subscription(String, "scene", self._keep_scene, LATCHED)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._keep_reports, 50)
        node.create_subscription(WrenchStamped, EXTERNAL_FORCE, self._keep_force, sensor)
        node.create_subscription(PoseWithCovarianceStamped, "object_pose", self._keep_pose, sensor)
        node.create_subscription(TrackerStatus, "tracker_status", self._statuses.append, sensor)

    def find_camera(self) -> None:
        """Subscribe as the driver publishes: best effort would lose large images that it does deliver."""
        if self._has_camera:
            return
        if reliability := offered_reliability(self._node, _IMAGES):
            qos = QoSProfile(depth=5, reliability=reliability)
            self._node.create_subscription(Image, _IMAGES, self._keep_image, qos)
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
            and len(self._statuses) >= _ENOUGH_FRAMES
        )

    def snapshot(self) -> CellSnapshot:
        return CellSnapshot(
            namespace=self._node.get_namespace(),
            images=tuple(self._images),
            poses=tuple(self._poses),
            ended_s=now_s(self._node),
            nodes=self._nodes(),
            live_scene=Scene.parse(self._scene, "the live scene") if self._scene else None,
            arm=self._arm,
            forces_n=tuple(self._forces_n),
            has_camera=self._has_camera,
            frame=self._frame(),
            sighting=self._sighting(),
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

    def _sighting(self) -> Pose2D | PushError | None:
        if self._statuses and (last := self._statuses[-1]).error_code:
            return PushError(ErrorCode(last.error_code), last.error_msg)
        return self._pose

    def _arrival(self, header: Header) -> Arrival:
        return Arrival(time_from(header.stamp), now_s(self._node))

    def _keep_scene(self, message: String) -> None:
        self._scene = message.data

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

    def _keep_pose(self, message: PoseWithCovarianceStamped) -> None:
        self._pose = pose_from(message.pose.pose)
        self._poses.append(self._arrival(message.header))
