"""What the fault benchmark puts into a graph: a relay for the images, and a model that is broken."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from push_msgs.srv import DescribeModel, Rollout
from rclpy.node import Node
from sensor_msgs.msg import Image

from push_bench.faults.tampering import Tamper, Tampering, untouched
from push_core.ros.actions import defer
from push_dynamics import Prediction, load_model
from push_dynamics.ros.conversions import prediction_message, query_from
from push_recording.bags.messages import FRAMES

RELAYED = "relayed/image_raw"
_KEPT_IMAGES = 30


class Relay:
    def __init__(self, node: Node) -> None:
        self._past: deque[bytes] = deque(maxlen=_KEPT_IMAGES)
        self._tamper: Tamper = untouched
        self._images = node.create_publisher(Image, RELAYED, 2)
        node.create_subscription(Image, FRAMES, self._pass_on, 2, raw=True)

    @contextmanager
    def tampering(self, tampering: Tampering) -> Iterator[None]:
        self._tamper = tampering(self._past.copy())
        try:
            yield
        finally:
            self._tamper = untouched

    def _pass_on(self, image: bytes) -> None:
        self._past.append(image)
        for each in self._tamper(image):
            self._images.publish(each)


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
