"""A goal's depth frames, as pictures of the height above the table."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from PIL import Image

from push_core import InputError, PushError, Scene
from push_perception.camera import Intrinsics, scene_camera
from push_perception.images import decode_depth
from push_recording.bags.goals import RecordedGoal
from push_recording.bags.messages import CAMERA_INFO, FRAMES, SAME_STAMP_S, stamp_of
from push_recording.bags.storage import Bag

_MOST_FRAMES, _WIDTH_PX = 12, 320
_COLOURS = colormaps["viridis"].with_extremes(under="#1a1030", bad="black")
_LOWEST, _HIGHEST = -0.5, 1.15  # In heights of the tallest object.


class DepthPicture(NamedTuple):
    """`pushes` had been made when it was taken."""

    stamp_s: float
    pushes: int
    image: Image.Image


def depth_pictures(path: Path, goal: RecordedGoal) -> list[DepthPicture]:
    """The last frame of each look, or of a dozen of them, and the last of a goal that failed."""
    looks = [(look.estimate.stamp_s, pushes) for pushes, look in sorted(goal.looks.items())]
    looks += [] if goal.reached else [(goal.last_stamp_s, goal.pushes)]
    wanted = [
        looks[index] for index in np.linspace(0, len(looks) - 1, min(len(looks), _MOST_FRAMES), dtype=int)
    ]
    info, newest = None, {}
    for topic, _, data in Bag(path).messages({FRAMES, CAMERA_INFO}):
        if topic.namespace == goal.namespace and topic.name == CAMERA_INFO:
            info = info or topic.decode(data)
        elif topic.namespace == goal.namespace and len(data) > 12:
            taken_s = stamp_of(data)
            if look := next((each for each in wanted if taken_s < each[0] + SAME_STAMP_S), None):
                newest[look] = taken_s, topic, data
    pictures = []
    for (_, pushes), (taken_s, topic, data) in sorted(newest.items()):
        with suppress(InputError, PushError):  # The tracker has said what is wrong with such a frame.
            if info and (image := topic.decode(data)):
                pictures.append(DepthPicture(taken_s, pushes, _heights(goal.scene, info, image)))
    return pictures


def _heights(scene: Scene, info: Any, image: Any) -> Image.Image:
    """The lens is taken for a pinhole, which is good enough to look at."""
    camera, stride = scene_camera(scene), math.ceil(image.width / _WIDTH_PX)
    depth_m = decode_depth(
        image.data, image.encoding, image.height, image.width, image.step, image.is_bigendian
    )
    depth_m = depth_m[::stride, ::stride] * camera.depth_scale
    lens = Intrinsics(*info.k[[0, 4, 2, 5]] / (stride * max(info.binning_x, 1)))
    heights = (lens.points(depth_m) @ camera.matrix[2, :3] + camera.position[2]) / scene.object.height
    shades = np.where(depth_m > 0, (heights - _LOWEST) / (_HIGHEST - _LOWEST), np.nan)
    return Image.fromarray(_COLOURS(shades, bytes=True)[..., :3])
