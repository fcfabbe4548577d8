"""Bags of every release open whole, those of a later one are refused, and nothing in them is run.

The files in `released` were written by the releases that their folders name. Never write them again.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from mcap.writer import Writer

from push_core import ErrorCode, InputError
from push_core.data.tables import read_push_table
from push_recording.analysis.report import render_report
from push_recording.analysis.study import Study
from push_recording.analysis.tables import tables_of
from push_recording.analysis.what_if import WhatIf
from push_recording.bags.messages import EVENTS, TOPICS, decode, encode, typestore
from push_recording.bags.playback import Playback
from push_recording.bags.reader import read_recording
from push_recording.bags.storage import Bag

RELEASED = Path(__file__).with_name("released")
OLDEST = RELEASED / "0.1.0"
EVENT = TOPICS[EVENTS]
DEFINITION = typestore().generate_msgdef(EVENT, ros_version=2)[0]


def events_of(bag):
    return [topic.decode(data) for topic, _, data in Bag(bag).messages([EVENTS])]


def bag_of(file, messages, definition=DEFINITION):
    with file.open("wb") as stream:
        writer = Writer(stream)
        writer.start("ros2")
        schema = writer.register_schema(EVENT, "ros2msg" if definition else "", definition.encode())
        channel = writer.register_channel(f"/{EVENTS}", "cdr", schema)
        for index, data in enumerate(messages):
            writer.add_message(channel, index, data, index)
        writer.finish()
    return file


def bag_with(file, definition=DEFINITION, part=slice(None), **changes):
    """The oldest bag's events, changed."""
    return bag_of(
        file, [encode(replace(event, **changes)) for event in events_of(OLDEST / "bag")[part]], definition
    )


def test_a_bag_of_0_1_0_and_the_table_that_was_made_of_it():
    recording = read_recording(OLDEST / "bag")
    (goal,) = recording.goals
    assert (recording.flaws, goal.reached, goal.target) == ([], True, (0.03, 0.01, 0.1))
    assert goal.true_pose == pytest.approx((0.03192007, 0.00956023, 0.07162537))
    (episode,) = read_push_table(OLDEST / "pushes.csv", goal.scene)
    assert episode.rows.tolist() == [[*s.before, *s.measured.array, *s.after] for s in goal.steps.values()]
    assert len(list(Playback(OLDEST / "bag"))) == 387  # All but the scene.


def test_a_bag_of_0_2_0_in_which_a_push_was_withdrawn():
    bag = RELEASED / "0.2.0/bag"
    recording = read_recording(bag)
    (goal,) = recording.goals
    assert (recording.flaws, goal.reached, len(goal.steps)) == ([], True, 3)
    assert goal.true_pose == pytest.approx((0.07865264, 0.03096345, 0.37540332))
    assert goal.abandoned_pushes == {"unknown": 1}
    replayed = [decode(EVENT, data) for name, _, data in Playback(bag) if name == EVENTS]
    assert [(event.phase, event.reason) for event in replayed] == [
        (event.phase, "") for event in events_of(bag)
    ]


@pytest.mark.parametrize(
    ("before", "reason", "counted"),
    [
        ("pushing", "refused", "refused"),
        ("pushing", "withdrawn", "withdrawn"),
        ("confirming", "", "withdrawn"),
    ],
)
def test_an_abandoned_push_is_counted_by_its_reason(tmp_path, before, reason, counted):
    events = events_of(RELEASED / "0.2.0/bag")
    assert [event.phase for event in events[5:7]] == ["pushing", "observing"]
    events[5].phase, events[6].reason, events[-1].error_code = before, reason, ErrorCode.NO_PROGRESS
    (case,) = Study([read_recording(bag_of(tmp_path / "a.mcap", map(encode, events)))]).cases
    assert case.goal.abandoned_pushes == {counted: 1}
    assert ("the arm refused" in case.diagnosis()[-1]) == (counted == "refused")


def test_released_events_are_read_from_a_bag_that_holds_no_definitions(tmp_path):
    bare = bag_of(tmp_path / "a.mcap", [data for _, _, data in Bag(OLDEST / "bag").messages([EVENTS])], "")
    assert read_recording(bare).goals[0].steps == read_recording(OLDEST / "bag").goals[0].steps


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2, "phase": "new"}, "version 2.* upgrade"),
        ({"scene": "version: 99"}, "recorded scene: version.* upgrade"),
        ({"phase": "new"}, "cannot be decoded"),
        ({"error_code": 999}, "cannot be decoded"),
        ({"definition": DEFINITION.replace(" travel", " way")}, "cannot be decoded"),
        ({"definition": DEFINITION + "=" * 80 + "\nMSG: 1/A\nbool a\n"}, "cannot be decoded"),
    ],
)
def test_a_later_or_unsound_bag_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"other\.mcap.*{message}"):
        read_recording(bag_with(tmp_path / "other.mcap", **changes))


def test_a_bag_that_was_copied_on_a_mac_is_complete(tmp_path):
    shutil.copytree(OLDEST / "bag", tmp_path / "bag")
    (tmp_path / "bag/._bag.mcap").write_bytes(bytes(4096))
    assert read_recording(tmp_path).flaws == []


def test_no_code_that_a_bag_names_is_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("recorded_cost.py").write_text("open('ran', 'w')")
    Path("metadata.yaml").write_text("!!python/object/apply:builtins.open [ran, w]")
    definition = "string NOTE=\"'+str(open('ran', 'w'))+'\"\n" + DEFINITION
    bag_with(tmp_path / "a.mcap", definition, slice(5), costs=["recorded_cost:Cost"])
    study = Study([read_recording(tmp_path)])
    assert WhatIf(None, "limit-surface", []).alternatives(study.cases[0].goal)[1].chosen
    assert len(list(Playback(tmp_path))) == 5
    assert "recorded_cost:Cost" in render_report(study, tables_of(study))
    assert "recorded_cost" not in sys.modules
    assert not Path("ran").exists()
