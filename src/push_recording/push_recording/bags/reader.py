"""The goals in a bag."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from push_controller import Phase
from push_controller.execution.event_fields import EVENT_VERSION
from push_core import ErrorCode, InputError, Pose2D
from push_core.pose import wrap
from push_recording.bags.arrangements import task_id, task_starting_with
from push_recording.bags.goals import RecordedGoal, distinct
from push_recording.bags.messages import (
    EVENTS,
    GAPS,
    LABELS,
    POSES,
    SAME_STAMP_S,
    TRUE_POSES,
    printable,
    seconds,
)
from push_recording.bags.storage import Bag, Topic

_TRUTH_AGE_S = 1.0
_HELD_POSES = 64
_MAX_GAPS_NAMED = 5

_Undecoded = deque[tuple[Topic, bytes]]


@dataclass(frozen=True)
class Recording:
    """`goals` are in time order, and an arrangement is one. Each of the `flaws` is a way it is incomplete."""

    path: Path
    goals: list[RecordedGoal]
    flaws: list[str]

    @property
    def warning(self) -> str:
        """A sentence that lists the flaws; empty if the bag is complete."""
        return f"{self.path} is incomplete: {'; '.join(self.flaws)}" if self.flaws else ""


def read_recording(path: Path) -> Recording:
    """Read a bag's goals. Raises `InputError` if it holds none, or comes from a later release."""
    bag = Bag(path)
    try:
        copies, gaps, unreadable = _read_goals(bag)
        ordered = distinct(copies)
        for goal in ordered:
            _ = goal.scene  # A refusal names the bag only here.
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    flaws = bag.flaws + gaps[:_MAX_GAPS_NAMED]
    if len(gaps) > _MAX_GAPS_NAMED:
        flaws.append(f"it has {len(gaps)} gaps in all, listed on {GAPS}")
    if unreadable:
        flaws.append(f"{unreadable} messages cannot be decoded")
    if not ordered:
        raise InputError("; ".join([f"{path} holds no pushing: it has no messages on {EVENTS}", *flaws]))
    for number, goal in enumerate(ordered, 1):
        if not goal.is_whole:
            lack = f"{goal.pushes - len(goal.steps)} of its pushes" if goal.result else "its result"
            flaws.append(f"goal {number} lacks {lack}")
    return Recording(bag.path, ordered, flaws)


def _read_goals(bag: Bag) -> tuple[list[RecordedGoal], list[str], int]:
    """Every copy of every goal, the gaps that the recorder noticed, and how many messages made no sense."""
    copies: list[RecordedGoal] = []
    goals: dict[tuple[str, str], RecordedGoal] = {}
    labels: dict[str, str] = {}
    # Poses far outnumber events, so they are decoded only when an event needs them.
    latest: dict[tuple[str, str, str], _Undecoded] = defaultdict(lambda: deque(maxlen=_HELD_POSES))
    gaps, unreadable = [], 0
    for topic, time_s, data in bag.messages({EVENTS, GAPS, LABELS, POSES, TRUE_POSES}):
        space = topic.namespace
        if topic.name in (POSES, TRUE_POSES):
            latest[space, topic.name, topic.object].append((topic, data))
        elif (message := topic.decode(data)) is None:
            unreadable += 1
        elif topic.name == LABELS:
            labels[space] = message.data
        elif topic.name == GAPS:
            gaps.append(f"{printable(message.data)} at {datetime.fromtimestamp(time_s, UTC):%H:%M:%S} UTC")
        elif not is_known(message):
            unreadable += 1
        else:
            if (key := (space, task_id(message))) not in goals or goals[key].is_begun_again_by(message):
                goals[key] = task_starting_with(message, space, labels.pop(space, ""), time_s)
                copies.append(goals[key])
            goal = goals[key]
            goal.add(message, time_s)
            if message.phase == Phase.PLANNING:
                held = latest[space, POSES, message.moving] or latest[space, POSES, ""]
                goal.variances += _variances(message, held)
            elif message.phase == Phase.DONE and goal.result:
                for name in ("", *(each.name for each in message.objects)):
                    if pose := _pose_at(seconds(message.header.stamp), latest[space, TRUE_POSES, name]):
                        goal.true_poses[name or goal.moving] = pose
    return copies, gaps, unreadable


def is_known(event: Any) -> bool:
    """Whether this release can make sense of an event. Raises `InputError` for one of a later version."""
    if (version := event.version) > EVENT_VERSION:
        raise InputError(
            f"its events are of version {version}, and this release reads up to {EVENT_VERSION};"
            " upgrade planar-push"
        )
    return (
        version >= 1
        and event.phase in list(Phase)
        and event.error_code in list(ErrorCode)
        and len(event.waypoints) % 3 == 0
    )


def planar_pose(message: Any) -> Pose2D:
    """The pose in a `PoseStamped` or a `PoseWithCovarianceStamped`."""
    pose = getattr(message.pose, "pose", message.pose)
    yaw = float(wrap(2 * math.atan2(pose.orientation.z, pose.orientation.w)))
    return Pose2D(pose.position.x, pose.position.y, yaw)


def _newest_first(held: _Undecoded) -> Iterator[tuple[float, Pose2D]]:
    for topic, data in reversed(held):
        if message := topic.decode(data):
            yield seconds(message.header.stamp), planar_pose(message)


def _variances(event: Any, held: _Undecoded) -> list[tuple[float, float]]:
    """The variances of position and yaw over the frames of this event's look, if it had several."""
    if not (stamps_s := [seconds(stamp) for stamp in event.frame_stamps]):
        return []
    recent = takewhile(lambda seen: seen[0] > stamps_s[0] - SAME_STAMP_S, _newest_first(held))
    poses = np.array([pose for stamp_s, pose in recent if stamp_s < stamps_s[-1] + SAME_STAMP_S])
    if len(poses) < 2:
        return []
    return [(poses[:, :2].var(axis=0, ddof=1).sum(), wrap(poses[:, 2] - poses[0, 2]).var(ddof=1))]


def _pose_at(time_s: float, held: _Undecoded) -> Pose2D | None:
    for stamp_s, pose in _newest_first(held):
        if stamp_s < time_s + SAME_STAMP_S:
            return pose if time_s - stamp_s < _TRUTH_AGE_S else None
    return None
