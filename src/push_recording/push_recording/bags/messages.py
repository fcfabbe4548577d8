"""ROS messages without ROS: the recorded topics, and their types to and from CDR bytes."""

import dataclasses
import re
import struct
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import Typesdict
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from push_arm.topics import COMMANDED_TRAJECTORY, CONTACT_FORCE, EXTERNAL_FORCE, ROBOT_MODE
from push_core import Scene
from push_core.scene.topics import of_object

EVENTS = "push_events"
LABELS = "goal_label"
POSES = "object_pose"
STATUSES = "tracker_status"
FRAMES = "depth/image_raw"
CAMERA_INFO = "depth/camera_info"
TRUE_POSES = "ground_truth/object_pose"
TRUE_TIP = "ground_truth/tip"
GAPS = "recording_gaps"
JOINTS = "joint_states"
DRIVER_JOINTS = "franka/joint_states"
DRIVER_STATUS = "driver_status"
ARM_STATUS = "arm_status"
TRANSFORMS = ("tf", "tf_static")

REPLAYED = {
    EVENTS: "push_msgs/msg/PushEvent",
    LABELS: "std_msgs/msg/String",
    POSES: "geometry_msgs/msg/PoseWithCovarianceStamped",
    STATUSES: "push_msgs/msg/TrackerStatus",
    FRAMES: "sensor_msgs/msg/Image",
    CAMERA_INFO: "sensor_msgs/msg/CameraInfo",
    TRUE_POSES: "geometry_msgs/msg/PoseStamped",
    TRUE_TIP: "geometry_msgs/msg/PointStamped",
    "scene": "std_msgs/msg/String",
    JOINTS: "sensor_msgs/msg/JointState",
}
"""What a replay publishes. None of it commands a motion."""
TOPICS = REPLAYED | {
    GAPS: "std_msgs/msg/String",
    DRIVER_JOINTS: "sensor_msgs/msg/JointState",  # It is read back as JOINTS in the driver's namespace.
    COMMANDED_TRAJECTORY: "trajectory_msgs/msg/JointTrajectory",
    CONTACT_FORCE: "geometry_msgs/msg/WrenchStamped",
    EXTERNAL_FORCE: "geometry_msgs/msg/WrenchStamped",
    ROBOT_MODE: "std_msgs/msg/String",
    DRIVER_STATUS: "push_msgs/msg/DriverStatus",
    ARM_STATUS: "push_msgs/msg/ArmStatus",
    **dict.fromkeys(TRANSFORMS, "tf2_msgs/msg/TFMessage"),
}
"""The type of each recorded topic, by its name within the graph's namespace."""
LATCHED = ("scene", ROBOT_MODE, ARM_STATUS, "tf_static")
SAME_STAMP_S = 1e-5  # Stamps pass through floats on their way to an event.
_OF_AN_OBJECT = re.compile(rf"\bobjects/(\w+)/({POSES}|{STATUSES})$")
_FIRST_FIELD_COUNTS = {TOPICS[EVENTS]: 42}  # In release 0.1.0. New fields go at the end.


def split_topic(topic: str, msgtype: str) -> tuple[str, str, str] | None:
    """A topic's namespace, its name in `TOPICS` and its object, or None if it is not one of them."""
    topic, owner = without_object("/" + topic.lstrip("/"))
    for name, expected in TOPICS.items():
        if msgtype == expected and topic.endswith(f"/{name}"):
            return topic.removesuffix(f"/{name}"), name, owner
    return None


def without_object(topic: str) -> tuple[str, str]:
    """Undo `of_object`: the topic as it is in a scene of one object, and the name that was in it."""
    found = _OF_AN_OBJECT.search(topic)
    return (topic[: found.start()] + found[2], found[1]) if found else (topic, "")


def type_of(name: str) -> str:
    """The type of a topic in `TOPICS`, or of an object's own."""
    return TOPICS[without_object(name)[0]]


def own_topics(scene: Scene) -> set[str]:
    """The recorded topics that each object has for itself."""
    return {of_object(scene, name, topic) for name in scene.prisms for topic in (POSES, STATUSES, TRUE_POSES)}


@cache
def typestore() -> Typestore:
    """Jazzy's types and this release's own."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for file in (files("push_recording.bags") / "msg").iterdir():
        name = f"push_msgs/msg/{file.name.removesuffix('.msg')}"
        store.register(get_types_from_msg(file.read_text(encoding="utf-8"), name))
    return store


def decode(msgtype: str, data: bytes, definition: str = "") -> Any:
    """The message by this release's definition, from bytes by the one that a bag gives.

    Fields that the bag's definition lacks are zero or empty. Damaged bytes give None.
    """
    for store in _candidate_stores(msgtype, definition):
        with suppress(SerdeError, AssertionError, LookupError, ValueError, struct.error, RecursionError):
            message = store.deserialize_cdr(data, msgtype)
            return message if store is typestore() else _renewed(message)
    return None


@cache
def _candidate_stores(msgtype: str, definition: str) -> list[Typestore]:
    """Where a bag gives no definition, an older release's is this one's without its last fields."""
    if not msgtype.startswith("push_msgs/"):
        return [typestore()]
    if definition:
        with suppress(TypesysError, AssertionError, LookupError, ValueError, RecursionError, SyntaxError):
            return [_store_of(get_types_from_msg(definition, msgtype))]
        return []
    constants, described = typestore().fielddefs[msgtype]
    types = get_types_from_msg(typestore().generate_msgdef(msgtype, ros_version=2)[0], msgtype)
    counts = range(len(described) - 1, _FIRST_FIELD_COUNTS.get(msgtype, len(described)) - 1, -1)
    return [typestore(), *(_store_of(types | {msgtype: (constants, described[:count])}) for count in counts)]


def _store_of(types: Typesdict) -> Typestore:
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store


def _renewed(value: Any) -> Any:
    if isinstance(value, list):
        return [_renewed(item) for item in value]
    if not hasattr(value, "__msgtype__") or value.__msgtype__ not in typestore().fielddefs:
        return value
    stored, known = _field_names(value), _field_names(typestore().types[value.__msgtype__])
    if not (stored <= known or known <= stored):
        raise ValueError("releases only add fields, so the definition is damaged")
    return build(value.__msgtype__, **{name: _renewed(getattr(value, name)) for name in stored & known})


def _field_names(message: Any) -> set[str]:
    return {field.name for field in dataclasses.fields(message)} - {"__msgtype__"}


def build(msgtype: str, /, **fields: Any) -> Any:
    """A message in which, as in rclpy, fields that are left out are zero or empty."""
    _, described = typestore().fielddefs[msgtype]
    return typestore().types[msgtype](**{name: _value(kind, fields.get(name)) for name, kind in described})


def encode(message: Any) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def stamp_of(data: bytes) -> float:
    """The stamp of a serialised message that begins with a header, without decoding the rest."""
    sec, nanosec = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
    return sec + nanosec * 1e-9


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def printable(text: str) -> str:
    """Recorded text without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _value(kind: Any, given: Any) -> Any:
    node, detail = kind
    if node == Nodetype.NAME:
        return build(detail) if given is None else given
    if node == Nodetype.BASE:
        return given if given is not None else "" if detail[0] == "string" else 0
    (item_node, item), length = detail
    if item_node == Nodetype.NAME or item[0] == "string":
        return list(given or ())
    return np.zeros(length, item[0]) if given is None else np.asarray(given, item[0])
