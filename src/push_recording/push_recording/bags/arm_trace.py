"""What a bag holds about the arm around each goal that ended with `ARM_FAULT`."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from push_arm.topics import COMMANDED_TRAJECTORY, CONTACT_FORCE, EXTERNAL_FORCE, ROBOT_MODE
from push_core import ErrorCode
from push_core.pose import Array
from push_recording.bags.messages import ARM_STATUS, DRIVER_JOINTS, DRIVER_STATUS, JOINTS, seconds
from push_recording.bags.reader import Recording
from push_recording.bags.storage import Bag

_LEAD_S, _TAIL_S = 1.0, 3.0  # The robot names a reflex only after a silence.
_LONGEST_S = 60.0
_MOVING = "move"
_STATUS_TOPICS = (ROBOT_MODE, DRIVER_STATUS, ARM_STATUS)
_DRIVER_NAMESPACE = "/" + DRIVER_JOINTS.removesuffix(f"/{JOINTS}")


class StatusChange(NamedTuple):
    """A change in what one of the topics `robot_mode`, `driver_status` and `arm_status` says."""

    time_s: float
    topic: str
    text: str


class TrackingError(NamedTuple):
    """The joint that is farthest from its commanded angle, and how far."""

    time_s: float
    joint: str
    angle_rad: float


@dataclass
class ArmTrace:
    """The arm's messages from the goal's last phase until its result, which was recorded at `ended_s`.

    Times are the recorder's. `forces` holds (time, newtons) for each topic of force.
    """

    begun_s: float
    ended_s: float
    status_changes: list[StatusChange] = field(default_factory=list)
    forces: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))
    commands: list[Any] = field(default_factory=list)
    joint_states: dict[str, list[tuple[float, Any]]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def fault_s(self) -> float:
        """When trouble was first reported; the result can come many seconds later."""
        troubles_s = [each.time_s for each in self.status_changes if each.text not in ("", _MOVING)]
        return min([self.ended_s, *(time_s for time_s in troubles_s if time_s >= self.begun_s)])

    @property
    def modes(self) -> list[str]:
        """The robot's modes in turn, from the one that it had before."""
        return [each.text for each in self.status_changes if each.topic == ROBOT_MODE]

    def peak_force_n(self, topic: str) -> float:
        return max((force_n for _, force_n in self.forces.get(topic, ())), default=math.nan)

    @cached_property
    def tracking_errors(self) -> list[TrackingError]:
        """max_j |measured_j(t) - commanded_j(t)| until the fault, with the commands joined by lines."""
        starts_s = [seconds(command.header.stamp) for command in self.commands]
        curves = [_curve(command) for command in self.commands]
        errors = []
        for time_s, state in self.joint_states[DRIVER_JOINTS] or self.joint_states[JOINTS]:
            index = bisect_right(starts_s, seconds(state.header.stamp)) - 1
            if index < 0 or time_s > self.fault_s:
                continue
            (times_s, commanded), since_s = curves[index], seconds(state.header.stamp) - starts_s[index]
            if misses := {
                joint: abs(angle_rad - float(np.interp(since_s, times_s, commanded[joint])))
                for joint, angle_rad in zip(state.name, state.position, strict=False)
                if joint in commanded
            }:
                errors.append(TrackingError(time_s, *max(misses.items(), key=lambda miss: miss[1])))
        return errors

    def add(self, name: str, time_s: float, message: Any) -> None:
        if name in (JOINTS, DRIVER_JOINTS):
            self.joint_states[name].append((time_s, message))
        elif name == COMMANDED_TRAJECTORY:
            if {len(point.positions) for point in message.points} == {len(message.joint_names)}:
                self.commands.append(message)
        else:
            force = message.wrench.force
            self.forces[name].append((time_s, math.hypot(force.x, force.y, force.z)))


def read_arm_traces(recording: Recording) -> dict[str, ArmTrace]:
    """A trace for each goal that ended with `ARM_FAULT`, by the goal's id."""
    by_id: dict[str, ArmTrace] = {}
    by_namespace: dict[str, list[ArmTrace]] = defaultdict(list)
    for goal in sorted(recording.goals, key=lambda goal: goal.last_recorded_s):
        if goal.result and goal.result.error_code is ErrorCode.ARM_FAULT:
            begun_s = max(goal.phase_recorded_s - _LEAD_S, goal.last_recorded_s - _LONGEST_S)
            by_id[goal.id] = ArmTrace(begun_s, goal.last_recorded_s)
            by_namespace[goal.namespace].append(by_id[goal.id])
    if not by_id:
        return {}

    by_topic: dict[tuple[str, str], list[StatusChange]] = defaultdict(list)
    names = {JOINTS, COMMANDED_TRAJECTORY, CONTACT_FORCE, EXTERNAL_FORCE, *_STATUS_TOPICS}
    for topic, time_s, data in Bag(recording.path).messages(names):
        namespace, name = topic.namespace, topic.name
        if name == JOINTS and namespace not in by_namespace and namespace.endswith(_DRIVER_NAMESPACE):
            namespace, name = namespace.removesuffix(_DRIVER_NAMESPACE), DRIVER_JOINTS
        if name in _STATUS_TOPICS:
            changes, message = by_topic[namespace, name], topic.decode(data)
            if message and (not changes or changes[-1].text != _text(name, message)):
                changes.append(StatusChange(time_s, name, _text(name, message)))
        elif (traces := _traces_at(time_s, by_namespace.get(namespace, []))) and (
            message := topic.decode(data)
        ):
            for trace in traces:
                trace.add(name, time_s, message)
    for (namespace, _), changes in by_topic.items():
        for trace in by_namespace[namespace]:
            first = max(bisect_left(changes, (trace.begun_s,)) - 1, 0)
            trace.status_changes += changes[first : bisect_left(changes, (trace.ended_s + _TAIL_S,))]
            trace.status_changes.sort()
    return by_id


def _traces_at(time_s: float, traces: list[ArmTrace]) -> list[ArmTrace]:
    first = bisect_left(traces, time_s, key=lambda trace: trace.ended_s)
    return traces[first : bisect_right(traces, time_s, key=lambda trace: trace.begun_s)]


def _text(name: str, message: Any) -> str:
    if name == DRIVER_STATUS:
        return message.driver or message.robot_mode or message.controller
    return message.data if name == ROBOT_MODE else message.fault


def _curve(command: Any) -> tuple[list[float], dict[str, Array]]:
    """A trajectory's times, and each joint's angles at them."""
    angles_rad = np.array([point.positions for point in command.points])
    times_s = [seconds(point.time_from_start) for point in command.points]
    return times_s, dict(zip(command.joint_names, angles_rad.T, strict=True))
