"""`frames`: the camera and the tracked objects in TF, for viewers and for goals in other frames."""

import itertools
from contextlib import suppress
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped, Quaternion, Transform, TransformStamped, Vector3
from pydantic import Field
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.subscription import Subscription
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from push_bringup.frame_tree import Edge, camera_edge
from push_core.ros.conversions import TABLE_FRAME, header_message, matrix_from
from push_core.ros.node import LATCHED, PushNode, SceneParameters, run_node
from push_core.scene.topics import of_object
from push_perception.ros.camera_info import CameraInfoListener

OBJECT_FRAME = "object"
_QUEUE = 100
_PERIOD_S = 1.0
_LISTEN_EVERY = 10


class FramesParameters(SceneParameters):
    has_robot: bool = Field(False, description="robot_state_publisher hangs `table` below a robot's base.")


class Frames(PushNode[FramesParameters]):
    def __init__(self) -> None:
        super().__init__("frames", FramesParameters)
        scene = self.settings.load_scene()
        self._camera = scene.camera
        self._edges: dict[str, Edge] = {}
        self._wanted: tuple[str, str] | None = None
        self._published: tuple[str, str] | None = None
        self._ever_published: set[tuple[str, str]] = set()
        self._fixed = self.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._moving = self.create_publisher(TFMessage, "/tf", _QUEUE)
        for name in scene.prisms:
            topic = of_object(scene, name, "object_pose")
            place = partial(self._place_object, f"objects/{name}" if len(scene.prisms) > 1 else OBJECT_FRAME)
            self.create_subscription(PoseWithCovarianceStamped, topic, place, qos_profile_sensor_data)
        self._infos = CameraInfoListener(self)
        if self.settings.has_robot:
            latched = QoSProfile(depth=_QUEUE, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self.create_subscription(TFMessage, "/tf_static", self._hear_edges, latched)
            self._periods = itertools.count()
            self._moving_edges: Subscription | None = None
            self.create_timer(_PERIOD_S, self._listen_now_and_then)
            self._listen_now_and_then()
        self.create_timer(_PERIOD_S, self._place_camera)

    def _listen_now_and_then(self) -> None:
        """`/tf` is busy, so after the first periods it is heard only for one period in every few."""
        period = next(self._periods)
        is_due = period < _LISTEN_EVERY or period % _LISTEN_EVERY == 0 or self._wanted != self._published
        if is_due and self._moving_edges is None:
            self._moving_edges = self.create_subscription(TFMessage, "/tf", self._hear_edges, _QUEUE)
        elif not is_due and self._moving_edges is not None:
            self.destroy_subscription(self._moving_edges)
            self._moving_edges = None

    def _hear_edges(self, message: TFMessage) -> None:
        """Only the first transform of an edge is read, since those that matter here are fixed."""
        for each in message.transforms:
            parent, child = each.header.frame_id, each.child_frame_id
            is_known = child in self._edges and self._edges[child].parent == parent
            if not is_known and (parent, child) not in self._ever_published:
                with suppress(ValueError):  # TF itself ignores a malformed transform.
                    matrix = matrix_from(each.transform.translation, each.transform.rotation)
                    self._edges[child] = Edge(parent, child, matrix)

    def _place_camera(self) -> None:
        """An edge must be wanted for a whole period, in which a lab's own transforms may yet arrive."""
        edge = self._camera_edge()
        before, self._wanted = self._wanted, edge[:2] if edge else None
        if self._wanted != self._published and (edge is None or self._wanted == before):
            self._published = self._wanted
            if edge:
                self._ever_published.add(edge[:2])
            self._fixed.publish(TFMessage(transforms=[_message(edge, self.now_s())] if edge else []))

    def _camera_edge(self) -> Edge | None:
        optical = self._infos.frame()
        if not self._camera or optical in ("", TABLE_FRAME):
            return None
        if self.settings.has_robot:
            return camera_edge(self._edges, optical, self._camera.matrix)
        return Edge(optical, TABLE_FRAME, np.linalg.inv(self._camera.matrix))

    def _place_object(self, frame: str, message: PoseWithCovarianceStamped) -> None:
        header, pose = Header(stamp=message.header.stamp, frame_id=TABLE_FRAME), message.pose.pose
        shift = Vector3(x=pose.position.x, y=pose.position.y)
        transform = Transform(translation=shift, rotation=pose.orientation)
        placed = TransformStamped(header=header, child_frame_id=frame, transform=transform)
        self._moving.publish(TFMessage(transforms=[placed]))


def _message(edge: Edge, stamp_s: float) -> TransformStamped:
    x, y, z = edge.parent_from_child[:3, 3].tolist()
    qx, qy, qz, qw = Rotation.from_matrix(edge.parent_from_child[:3, :3]).as_quat().tolist()
    return TransformStamped(
        header=header_message(stamp_s, edge.parent),
        child_frame_id=edge.child,
        transform=Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=qx, y=qy, z=qz, w=qw)),
    )


def main() -> None:
    run_node(Frames)
