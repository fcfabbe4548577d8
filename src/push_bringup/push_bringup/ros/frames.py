"""`frames`: the camera and the tracked object in TF, for viewers and users' programs. Our nodes read no TF.

`table` is made a child of the camera's optical frame. That frame keeps whatever parent its driver gives
it, at any time, and so never has two.
"""

from geometry_msgs.msg import PoseWithCovarianceStamped, Quaternion, Transform, TransformStamped, Vector3
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster
from tf_transformations import inverse_matrix, quaternion_from_matrix, translation_from_matrix

from push_core.ros.conversions import TABLE_FRAME
from push_core.ros.node import PushNode, SceneParameters, run_node

OBJECT_FRAME = "object"


class Frames(PushNode[SceneParameters]):
    def __init__(self) -> None:
        super().__init__("frames", SceneParameters)
        self._camera = self.settings.load_scene().camera
        self._fixed, self._moving = StaticTransformBroadcaster(self), TransformBroadcaster(self)
        qos = qos_profile_sensor_data
        self.create_subscription(PoseWithCovarianceStamped, "object_pose", self._place_object, qos)
        self._infos = self.create_subscription(CameraInfo, "depth/camera_info", self._place_camera, qos)

    def _place_camera(self, info: CameraInfo) -> None:
        self.destroy_subscription(self._infos)
        if self._camera and info.header.frame_id not in ("", TABLE_FRAME):
            camera_from_table = inverse_matrix(self._camera.matrix)
            shift = Vector3(
                **dict(zip("xyz", map(float, translation_from_matrix(camera_from_table)), strict=True))
            )
            turn = Quaternion(
                **dict(zip("xyzw", map(float, quaternion_from_matrix(camera_from_table)), strict=True))
            )
            self._fixed.sendTransform(_transform(info.header, TABLE_FRAME, shift, turn))

    def _place_object(self, message: PoseWithCovarianceStamped) -> None:
        header, pose = Header(stamp=message.header.stamp, frame_id=TABLE_FRAME), message.pose.pose
        shift = Vector3(x=pose.position.x, y=pose.position.y)
        self._moving.sendTransform(_transform(header, OBJECT_FRAME, shift, pose.orientation))


def _transform(header: Header, child: str, shift: Vector3, turn: Quaternion) -> TransformStamped:
    return TransformStamped(
        header=header, child_frame_id=child, transform=Transform(translation=shift, rotation=turn)
    )


def main() -> None:
    run_node(Frames)
