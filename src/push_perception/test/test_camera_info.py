"""`camera_info` and compressed images, as drivers publish them."""

import io
import struct

import numpy as np
import PIL.Image
import pytest

pytest.importorskip("sensor_msgs.msg", reason="needs `make setup` and `source setup.bash`")

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, RegionOfInterest

from push_core import PushError, Scene
from push_perception import Tracker
from push_perception.ros.camera_info import intrinsics_from, mark_rectified, names_rectified_images
from push_perception.ros.conversions import decompressed, depth_from

SCENE, POSE = Scene.example(), (0.15, 0.05, 0.4)
TRUE = np.array([[570.0, 0, 322.0], [0, 575.0, 236.5], [0, 0, 1]])
OTHER = TRUE * [[1.02], [1.02], [1]]
BARREL = {"distortion_model": "plumb_bob", "d": [-0.1, 0.02, 0.0, 0.0, 0.0]}


def info_of(k=TRUE, p=TRUE, **fields):
    return CameraInfo(width=640, height=480, k=k.ravel(), p=(p @ np.eye(3, 4)).ravel(), **fields)


def error_m(info, depth_m):
    lens = intrinsics_from(info, Image(height=depth_m.shape[0], width=depth_m.shape[1]))
    return np.hypot(*np.subtract(Tracker(SCENE, lens).update(depth_m).pose, POSE)[:2])


@pytest.mark.parametrize(
    ("fields", "window"),
    [
        ({"k": OTHER}, np.s_[:]),
        ({"k": np.eye(3), "roi": RegionOfInterest(width=639, height=479, do_rectify=True)}, np.s_[:]),
        ({"p": np.zeros((3, 3))}, np.s_[:]),
        ({"k": OTHER, "r": [1.0, 0.01, 0.0, -0.01, 1.0, 0.0, 0.0, 0.0, 1.0], **BARREL}, np.s_[:]),
        ({"binning_x": 2, "binning_y": 2}, np.s_[::2, ::2]),
        ({"roi": RegionOfInterest(x_offset=300, y_offset=60, width=340, height=300)}, np.s_[60:360, 300:]),
        (
            {"binning_x": 2, "roi": RegionOfInterest(x_offset=100, width=501, height=400)},
            np.s_[:400, 100:601:2],
        ),
    ],
    ids=["P against K", "K the identity", "no P", "stereo", "binning", "roi", "both"],
)
def test_the_object_is_within_a_millimetre(render, fields, window):
    assert error_m(info_of(**fields), render(SCENE, POSE)[window]) < 0.001


def test_the_topics_name_says_whether_k_and_d_apply(render):
    info = info_of(k=OTHER, **BARREL)
    raw = intrinsics_from(info, Image(width=640, height=480))
    assert (raw.fx, raw.distortion) == (OTHER[0, 0], (-0.1, 0.02))
    mark_rectified(info)
    assert error_m(info, render(SCENE, POSE)) < 0.001
    topics = ["/a/image_rect", "/a/image_rect_raw", "/rect/image_raw", "/a/corrected"]
    assert list(map(names_rectified_images, topics)) == [True, True, False, False]


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"k": np.eye(3), "p": 0 * TRUE}, "no focal length"), ({"binning_x": 2}, "is for 320 x 480 pixels")],
)
def test_an_info_that_does_not_fit_is_named(fields, words):
    with pytest.raises(ValueError, match=words):
        intrinsics_from(info_of(**fields), Image(width=640, height=480))


def compressed(values, image_format, a=0.0, b=0.0):
    PIL.Image.fromarray(np.array(values, np.uint16)).save(png := io.BytesIO(), "PNG")
    return CompressedImage(format=image_format, data=struct.pack("<iff", 0, a, b) + png.getvalue())


def test_compressed_depth_is_unpacked():
    millimetres = compressed([[900, 0, 40000]], "16UC1; compressedDepth png")
    assert depth_from(decompressed(millimetres)) == pytest.approx(np.array([[0.9, 0, 40]]))
    metres = compressed([[10100 / 0.8 - 1009, 0]], "32FC1; compressedDepth", a=10100.0, b=-1009.0)
    assert depth_from(decompressed(metres)) == pytest.approx(np.array([[0.8, 0]]))


@pytest.mark.parametrize("size", [0, 12, 30, 55])
def test_other_compressions_are_named(size):
    message = compressed([[900] * 50], "16UC1; compressedDepth rvl")
    message.data = message.data[:size]
    with pytest.raises(PushError, match=r"compressedDepth rvl.*raw depth topic"):
        decompressed(message)
