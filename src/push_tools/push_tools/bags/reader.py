"""The goals in a bag."""

import math
import struct
from array import array
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError

from push_controller.event_fields import EVENT_VERSION
from push_core import InputError, Pose2D
from push_core.pose import Array, wrap
from push_tools.bags.goals import RecordedGoal, goal_id
from push_tools.bags.messages import EVENTS, LABELS, POSES, TOPICS, TRUE_POSES, decoder, seconds
from push_tools.bags.storage import Bag, Topic

_SAME_STAMP_S = 1e-5
_TRUTH_AGE_S = 1.0
_UNDECODABLE = (SerdeError, TypesysError, AssertionError, IndexError, KeyError, ValueError, struct.error)


@dataclass(frozen=True)
class Recording:
    """`goals` are in time order. Each of the `flaws` is a way in which the bag is incomplete."""

    path: Path
    goals: list[RecordedGoal]
    flaws: list[str]


def read_recording(path: Path) -> Recording:
    """Raises `InputError` if the bag holds no goal, or comes from a later release."""
    bag = Bag(path)
    goals: dict[str, RecordedGoal] = {}
    labels: dict[str, str] = {}
    tracks: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
    unreadable = 0
    for topic, time_s, data in bag.messages({EVENTS, LABELS, POSES, TRUE_POSES}):
        if (message := decode(topic, data)) is None:
            unreadable += 1
        elif topic.name == EVENTS:
            check_version(message, path)
            if (key := goal_id(message)) not in goals:
                label = labels.pop(topic.namespace, "")
                goals[key] = RecordedGoal.starting_with(message, topic.namespace, label, time_s)
            goals[key].add(message)
        elif topic.name == LABELS:
            labels[topic.namespace] = message.data
        else:
            pose = message.pose.pose if topic.name == POSES else message.pose
            yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
            row = (seconds(message.header.stamp), pose.position.x, pose.position.y, yaw)
            tracks[topic.namespace, topic.name].extend(row)

    flaws = bag.flaws + [f"{unreadable} messages cannot be decoded"] * bool(unreadable)
    if not goals:
        raise InputError("; ".join([f"{path} holds no pushing: it has no messages on {EVENTS}", *flaws]))
    ordered = sorted(goals.values(), key=lambda goal: goal.started_s)
    poses = {key: _by_time(track) for key, track in tracks.items()}
    for number, goal in enumerate(ordered, 1):
        if (seen := poses.get((goal.namespace, POSES))) is not None:
            goal.noise = _noise(goal, seen)
        if goal.result and (truth := poses.get((goal.namespace, TRUE_POSES))) is not None:
            goal.true_pose = _pose_at(truth, goal.last_stamp_s)
        if not goal.is_whole:
            lack = f"{goal.pushes - len(goal.steps)} of its pushes" if goal.result else "its result"
            flaws.append(f"goal {number} lacks {lack}")
    return Recording(bag.path, ordered, flaws)


def decode(topic: Topic, data: bytes) -> Any:
    """The message, or None if it is damaged."""
    try:
        return decoder(TOPICS[topic.name], topic.definition)(data)
    except _UNDECODABLE:
        return None


def check_version(event: Any, path: Path) -> None:
    if not 1 <= event.version <= EVENT_VERSION:
        raise InputError(
            f"{path} has events of version {event.version}, and this release reads up to {EVENT_VERSION};"
            " upgrade planar-push"
        )


def _by_time(track: "array[float]") -> Array:
    """(N, 4): stamp, x, y and yaw, with each column contiguous for searching."""
    rows = np.frombuffer(track).reshape(-1, 4)
    return np.asfortranarray(rows[rows[:, 0].argsort()])


def _noise(goal: RecordedGoal, seen: Array) -> tuple[float, float]:
    """The standard deviation of position and yaw between the frames of a look, pooled over the looks."""
    variances = []
    for look in goal.looks.values():
        if look.frame_stamps_s:
            span_s = (min(look.frame_stamps_s) - _SAME_STAMP_S, max(look.frame_stamps_s) + _SAME_STAMP_S)
            offsets = seen[slice(*seen[:, 0].searchsorted(span_s)), 1:] - look.estimate.pose
            if len(offsets) > 1:
                variances.append([offsets[:, :2].var(axis=0, ddof=1).sum(), wrap(offsets[:, 2]).var(ddof=1)])
    position_m, yaw_rad = np.sqrt(np.mean(variances, axis=0)).tolist() if variances else (math.nan, math.nan)
    return position_m, yaw_rad


def _pose_at(track: Array, time_s: float) -> Pose2D | None:
    stamp_s, x, y, yaw = track[max(int(track[:, 0].searchsorted(time_s + _SAME_STAMP_S)) - 1, 0)].tolist()
    return Pose2D(x, y, float(wrap(yaw))) if abs(time_s - stamp_s) < _TRUTH_AGE_S else None
