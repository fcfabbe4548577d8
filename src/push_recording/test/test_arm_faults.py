"""The report shows what led up to an `ARM_FAULT`."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from push_arm.topics import COMMANDED_TRAJECTORY, CONTACT_FORCE, EXTERNAL_FORCE, ROBOT_MODE
from push_controller.execution.event_fields import build_time
from push_core import ErrorCode
from push_recording.analysis.arm_faults import timeline
from push_recording.analysis.report import render_report
from push_recording.analysis.study import Study
from push_recording.analysis.tables import tables_of
from push_recording.bags import messages as topics
from push_recording.bags.messages import EVENTS, TOPICS, build, encode
from push_recording.bags.reader import read_recording
from push_recording.bags.storage import Bag
from push_recording.bags.writer import BagWriter

RELEASED = Path(__file__).with_name("released") / "0.2.0/bag"
REFLEX = "reflex: cartesian_reflex"
JOINTS = ["joint1", "joint2"]


def header(time_s):
    return build("std_msgs/msg/Header", stamp=build_time(build, time_s))


def force(newtons):
    return {"wrench": build("geometry_msgs/msg/Wrench", force=build("geometry_msgs/msg/Vector3", y=newtons))}


def point(time_s, angles):
    after = build("builtin_interfaces/msg/Duration", sec=time_s)
    return build("trajectory_msgs/msg/JointTrajectoryPoint", positions=angles, time_from_start=after)


def jam():
    """A push begins at 100 s. The second joint sticks at 102 s, and a reflex silences the robot at 103 s."""
    yield 10.0, ROBOT_MODE, {"data": "move"}
    yield 20.0, CONTACT_FORCE, force(55.0)
    points = [point(0, [0.0, 0.0]), point(5, [0.5, -0.1])]
    yield 100.0, COMMANDED_TRAJECTORY, {"header": header(100.0), "joint_names": JOINTS, "points": points}
    for since_s in np.arange(0, 3.001, 0.02):
        angles = [-0.02 * min(since_s, 2.0), 0.1 * since_s]
        state = {"header": header(100 + since_s), "name": JOINTS[::-1]}
        yield 100 + since_s, topics.DRIVER_JOINTS, {**state, "position": angles}
        yield 100 + since_s, topics.JOINTS, {**state, "position": [1.0, 1.0]}
        yield 100 + since_s, CONTACT_FORCE, force(30 * max(since_s - 2, 0.0))
        yield 100 + since_s, EXTERNAL_FORCE, force(2 + 30 * max(since_s - 2, 0.0))
        yield 100 + since_s, topics.DRIVER_STATUS, {}
    yield 103.5, ROBOT_MODE, {"data": "silent"}
    yield 105.0, ROBOT_MODE, {"data": REFLEX}
    for time_s in (105.0, 105.5):
        yield time_s, topics.DRIVER_STATUS, {"robot_mode": "a reflex has stopped the robot"}
    yield 130.0, ROBOT_MODE, {"data": "idle"}


def faulted(folder, messages, namespace=""):
    *before, pushing = [topic.decode(data) for topic, _, data in Bag(RELEASED).messages([EVENTS])][:3]
    done = replace(pushing, phase="done", error_code=ErrorCode.ARM_FAULT, error_msg="the arm has stopped")
    events = zip([99.0, 99.5, 99.9, 106.0], [*before, pushing, done], strict=True)
    recorded = [(time_s, EVENTS, event) for time_s, event in events]
    recorded += [(time_s, name, build(TOPICS[name], **fields)) for time_s, name, fields in messages]
    with BagWriter(folder, namespace) as bag:
        for time_s, name, message in sorted(recorded, key=lambda each: each[0]):
            bag.write(name, time_s, encode(message))
    return Study([read_recording(folder)])


@pytest.mark.parametrize("namespace", ["", "lab/cell", "franka"])
def test_a_reflex_is_shown_with_its_force_mode_and_tracking_error(tmp_path, namespace):
    study = faulted(tmp_path, jam(), namespace)
    (case,), tables = study.cases, tables_of(study)
    (row,) = tables["goals"]
    assert (row["fault_mode"], row["fault_force"]) == (REFLEX, pytest.approx(30))
    assert row["fault_tracking_error"] == pytest.approx(0.02, abs=1e-6)
    assert max(error.angle_rad for error in case.arm_trace.tracking_errors if error.time_s < 102) < 1e-6
    assert case.diagnosis()[1:5] == [
        f"The robot's mode went from 'move' to 'silent', then '{REFLEX}'.",
        "The contact force peaked at 30.0 N.",
        "The untared external force peaked at 32.0 N.",
        "At the fault, joint2 was farthest from its command, by 1.15°.",
    ]
    assert [after_s for after_s, _, _ in timeline(case.arm_trace)] == pytest.approx([0, 1.5, 1.5])


def test_the_page_draws_the_fault_and_lists_what_the_driver_said(tmp_path):
    study = faulted(tmp_path, jam())
    page = render_report(study, tables_of(study))
    assert "Force and tracking error before the fault" in page
    assert page.count("a reflex has stopped the robot") == 1


def test_nothing_is_claimed_of_an_arm_that_was_not_recorded(tmp_path):
    study = faulted(tmp_path, [])
    (row,) = tables_of(study)["goals"]
    assert (row["fault_mode"], math.isnan(row["fault_force"])) == ("", True)
    assert len(study.cases[0].diagnosis()) == 2
