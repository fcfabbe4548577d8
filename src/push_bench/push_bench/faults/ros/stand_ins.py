"""What the fault benchmark puts into a graph: a relay for images, a marker's source and a broken model."""

import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from geometry_msgs.msg import PoseStamped
from push_msgs.srv import DescribeModel, Rollout
from rclpy.node import Node
from sensor_msgs.msg import Image

from push_bench.faults.poses import MARKER_TOPIC
from push_bench.faults.tampering import Feed, Frame
from push_core import Pose2D
from push_core.ros.actions import defer
from push_core.ros.conversions import header_message, pose_message
from push_core.ros.images import subscribe_to_images
from push_dynamics import Prediction, load_model
from push_dynamics.ros.conversions import prediction_message, query_from
from push_recording.bags.messages import FRAMES, stamp_of

RELAYED = "relayed/image_raw"
_STAMP, _STAMP_AT = struct.Struct("<iI"), 4
_MARKER_NOISE = (0.0003, 0.0003, 0.0003, 0.0015)


def relay_images(node: Node, feed: Feed) -> None:
    images = node.create_publisher(Image, RELAYED, 2)

    def pass_on(image: bytes) -> None:
        for stamp_s, data, _ in feed.pass_on(Frame(stamp_of(image), image)):
            if stamp_s != stamp_of(data):
                stamp = _STAMP.pack(*divmod(round(stamp_s * 1e9), 10**9))
                images.publish(data[:_STAMP_AT] + stamp + data[_STAMP_AT + _STAMP.size :])
            else:
                images.publish(data)

    subscribe_to_images(node, Image, FRAMES, pass_on, 2, raw=True)


def marker_source(node: Node, feed: Feed, height_m: float) -> Callable[[Pose2D, float], None]:
    """Gives what publishes a true pose and its stamp as a marker's, with noise that it does not state."""
    poses, rng = node.create_publisher(PoseStamped, MARKER_TOPIC, 10), np.random.default_rng(0)

    def measure(true: Pose2D, stamp_s: float) -> None:
        for frame in feed.pass_on(Frame(stamp_s, rng.normal(np.insert(true, 2, height_m), _MARKER_NOISE))):
            x, y, z, yaw = frame.data.tolist()
            pose = pose_message(Pose2D(x, y, yaw))
            pose.position.z = z
            poses.publish(PoseStamped(header=header_message(frame.stamp_s, frame.frame_id), pose=pose))

    return measure


@contextmanager
def broken_model(node: Node, flaw: str) -> Iterator[None]:
    """Serve predictions that are `nan` or too `short`, or a malformed `description`."""
    info = "{}" if flaw == "description" else load_model("limit-surface").describe().model_dump_json()

    def predict(request: Rollout.Request, _: object) -> Rollout.Response:
        query = query_from(request)
        count, horizon = query.pushes.shape[:2]
        motions = (
            np.zeros((count - 1, horizon, 3)) if flaw == "short" else np.full((count, horizon, 3), math.nan)
        )
        return prediction_message(
            Prediction(motions, motions, motions[:, :, None].repeat(query.along, axis=2))
        )

    services = [
        node.create_service(DescribeModel, "describe_model", lambda *_: DescribeModel.Response(info=info)),
        node.create_service(Rollout, "rollout", predict),
    ]
    try:
        yield
    finally:
        for service in services:
            defer(node, node.destroy_service, service)
