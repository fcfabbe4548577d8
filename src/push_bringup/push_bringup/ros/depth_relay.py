"""`depth_relay`: any driver's depth images, passed on to where our nodes and commands listen."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from pydantic import Field
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from push_core import InputError, PushError
from push_core.ros.images import subscribe_to_images
from push_core.ros.node import Parameters, PushNode, offered_qos, run_node
from push_perception.ros.camera_info import IMAGE_TOPIC, INFO_TOPIC, mark_rectified, names_rectified_images
from push_perception.ros.conversions import decompressed

_DISCOVERY_S = 0.5
_QUEUE = 2
_COMPLAINT_PERIOD_S = 10.0


class RelayParameters(Parameters):
    source: str = Field(min_length=1, description="The driver's depth images, with camera_info beside them.")
    rectified: bool = Field(
        False, description="The images are rectified, though their topic does not say so."
    )


class DepthRelay(PushNode[RelayParameters]):
    """Listens as reliably as the driver allows, since best effort can lose most large images.

    Every image is preceded by a `camera_info`, so that late listeners and bags get a latched one too.
    """

    def __init__(self) -> None:
        super().__init__("depth_relay", RelayParameters)
        self._source = self.resolve_topic_name(self.settings.source)
        if self._source == self.resolve_topic_name(IMAGE_TOPIC):
            raise InputError(
                f"the camera's driver publishes on {self._source}, which is ours; give it a namespace"
            )
        base = PurePosixPath(self._source.removesuffix("/compressedDepth"))
        self._is_rectified = self.settings.rectified or names_rectified_images(str(base))
        self._images = self.create_publisher(Image, IMAGE_TOPIC, _QUEUE)
        self._infos = self.create_publisher(CameraInfo, INFO_TOPIC, _QUEUE)
        self._info: CameraInfo | None = None
        self._info_is_new = False
        images = (Image, self._pass_image) if str(base) == self._source else (CompressedImage, self._unpack)
        self._awaited: dict[str, tuple[type, Callable[[Any], None]]] = {
            self._source: images,
            str(base.with_name("camera_info")): (CameraInfo, self._pass_info),
        }
        self._search = self.create_timer(_DISCOVERY_S, self._discover)

    def _discover(self) -> None:
        for topic, (kind, callback) in list(self._awaited.items()):
            expected = f"sensor_msgs/msg/{kind.__name__}"
            if others := {each.topic_type for each in self.get_publishers_info_by_topic(topic)} - {expected}:
                self._complain(f"{topic} carries {others.pop()}, not {expected}; use the raw depth topic")
            elif qos := offered_qos(self, topic, _QUEUE):
                subscribe_to_images(self, kind, topic, callback, qos, raw=kind is Image)
                del self._awaited[topic]
        if not self._awaited:
            self._search.cancel()

    def _pass_info(self, info: CameraInfo) -> None:
        if self._is_rectified:
            mark_rectified(info)
        self._info, self._info_is_new = info, True
        self._infos.publish(info)

    def _pass_image(self, image: Image | bytes) -> None:
        if self._info and not self._info_is_new:
            self._infos.publish(self._info)
        self._info_is_new = False
        self._images.publish(image)

    def _unpack(self, message: CompressedImage) -> None:
        try:
            self._pass_image(decompressed(message))
        except PushError as error:
            self._complain(f"{self._source}: {error.message}")

    def _complain(self, message: str) -> None:
        self.get_logger().error(message, throttle_duration_sec=_COMPLAINT_PERIOD_S)


def main() -> None:
    run_node(DepthRelay)
