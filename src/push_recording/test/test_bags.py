"""Bags as recorders, crashes and other tools leave them."""

import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from push_core import ErrorCode, InputError, Scene
from push_recording.analysis.report import render_report
from push_recording.analysis.study import Study
from push_recording.analysis.tables import tables_of
from push_recording.analysis.what_if import WhatIf
from push_recording.bags.episodes import episodes_of
from push_recording.bags.messages import (
    CAMERA_INFO,
    EVENTS,
    FRAMES,
    LABELS,
    TOPICS,
    build,
    decode,
    encode,
    typestore,
)
from push_recording.bags.playback import Playback
from push_recording.bags.reader import read_recording
from push_recording.bags.storage import Bag
from push_recording.bags.writer import BagWriter

EVENT = TOPICS[EVENTS]
RUN = Path(__file__).with_name("released") / "0.1.0/bag"


@pytest.fixture(scope="module")
def light():
    """A run's messages as (name, time, bytes), by today's definitions."""
    return list(Playback(RUN))


def events_of(messages):
    return [decode(EVENT, data) for name, _, data in messages if name == EVENTS]


def edited(messages, folder, **changes):
    with BagWriter(folder) as bag:
        for name, time_s, data in messages:
            bag.write(
                name, time_s, encode(replace(decode(EVENT, data), **changes)) if name == EVENTS else data
            )
    return folder


def rewritten(messages, folder, plugin, mode=CompressionMode.NONE, namespace=""):
    writer = Writer(folder, version=9, storage_plugin=plugin)
    writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        names = {name for name, _, _ in messages}
        links = {
            n: writer.add_connection(f"{namespace}/{n}", TOPICS[n], typestore=typestore()) for n in names
        }
        for name, time_s, data in messages:
            writer.write(links[name], round(time_s * 1e9), data)
    return folder


def as_ros2_bag_writes(file, events, definition=None, compression=CompressionType.NONE):
    """In one chunk, beside an action's feedback, for which rosbag2 has no definition."""
    with file.open("wb") as stream:
        writer = McapWriter(stream, compression=compression)
        writer.start("ros2")
        text = definition or typestore().generate_msgdef(EVENT, ros_version=2)[0]
        channel = writer.register_channel(
            "/push_events", "cdr", writer.register_schema(EVENT, "ros2msg", text.encode())
        )
        unknown = writer.register_schema("push_msgs/action/PushToPose_FeedbackMessage", "unknown", b"")
        feedback = writer.register_channel("/push_to_pose/_action/feedback", "cdr", unknown)
        for index, data in enumerate(events):
            writer.add_message(feedback, index, b"\0\1\0\0", index)
            writer.add_message(channel, index, data, index)
        writer.finish()
    return file


@pytest.mark.parametrize(
    ("all_frames", "code", "kept"),
    [(False, 0, [3, 11]), (True, 0, range(12)), (False, ErrorCode.OBJECT_LOST, [3, *range(4, 10), 11])],
)
def test_which_frames_are_kept(tmp_path, all_frames, code, kept):
    stamps = [build("builtin_interfaces/msg/Time", sec=sec) for sec in range(12)]
    with BagWriter(tmp_path, all_frames=all_frames) as bag:
        for stamp in stamps:
            if stamp.sec == 10:  # The last frame that it names arrives after the event.
                bag.write(EVENTS, 10, encode(build(EVENT, frame_stamps=stamps[3::8], error_code=code)))
            header = build("std_msgs/msg/Header", stamp=stamp)
            bag.write(FRAMES, stamp.sec, encode(build(TOPICS[FRAMES], header=header)))
    assert [round(time_s) for _, time_s, _ in Bag(tmp_path).messages([FRAMES])] == list(kept)


@pytest.mark.parametrize("plugin", StoragePlugin)
@pytest.mark.parametrize("mode", [CompressionMode.NONE, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_every_storage_and_compression_reads_alike(light, tmp_path, plugin, mode):
    folder = rewritten(light, tmp_path / "bag", plugin, mode, "/lab/cell")
    for path in (folder, *folder.glob("bag.*")):
        recording = read_recording(path)
        assert recording.flaws == []
        assert recording.goals[0].namespace == "/lab/cell"
        assert recording.goals[0].steps == read_recording(RUN).goals[0].steps


def test_the_parts_of_a_split_bag_are_read_in_order(light, tmp_path):
    events = [data for name, _, data in light if name == EVENTS]
    for index, data in enumerate(events):
        as_ros2_bag_writes(tmp_path / f"bag_{index + 5}.mcap", [data], compression=CompressionType.LZ4)
    recording = read_recording(tmp_path)
    assert (recording.flaws, recording.goals[0].steps) == ([], read_recording(RUN).goals[0].steps)


def test_a_killed_recorder_loses_no_finished_push(light, tmp_path):
    whole = read_recording(RUN).goals[0]
    with BagWriter(tmp_path / "live") as bag:
        for name, time_s, data in light:
            bag.write(name, time_s, data)
            if name == EVENTS and (event := decode(EVENT, data)).phase == "planning" and event.pushes == 2:
                shutil.copytree(tmp_path / "live", tmp_path / "killed")
    study = Study([read_recording(tmp_path / "killed")])
    report = tables_of(study)
    assert [row["next_x"] for row in report["pushes"]] == [whole.steps[1].after.x, whole.steps[2].after.x]
    assert (report["goals"][0]["error_code"], report["summary"][0]["total"]) == (None, 0)
    assert "is incomplete" in render_report(study, report)


@pytest.mark.parametrize("part", [slice(None), slice(3), slice(5), slice(5, None)])
@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_goal_that_was_recorded_twice_counts_once_and_in_full(light, tmp_path, part, names):
    events = [message for message in light if message[0] == EVENTS]
    label = (LABELS, light[0][1], encode(build(TOPICS[LABELS], data="short")))
    bags = [edited([label, *events], tmp_path / names[0]), edited(events[part], tmp_path / names[1])]
    whole, both = read_recording(RUN).goals[0], read_recording(tmp_path)
    (goal,) = both.goals
    assert (both.flaws, goal.label, goal.abandoned_pushes) == ([], "short", {})
    assert (goal.steps, goal.seconds_in) == (whole.steps, whole.seconds_in)
    assert len(episodes_of([read_recording(bag) for bag in sorted(bags)])[1][0].rows) == whole.pushes


def test_sqlite_is_read_with_its_log_and_leaves_no_file_behind(light, tmp_path):
    folder = rewritten(light, tmp_path / "bag", StoragePlugin.SQLITE3)
    with closing(sqlite3.connect(folder / "bag.db3", isolation_level=None)) as database:
        database.executescript("CREATE TABLE later AS SELECT * FROM messages; DELETE FROM messages")
        database.executescript("PRAGMA journal_mode = WAL; INSERT INTO messages SELECT * FROM later")
        assert read_recording(folder).goals[0].reached
    files = set(folder.iterdir())
    assert read_recording(folder).goals[0].reached
    assert set(folder.iterdir()) == files


def test_a_damaged_byte_does_not_pass_for_data(tmp_path):
    noise = np.random.default_rng(0).bytes(1000)  # It does not compress, and so can be found in the file.
    with BagWriter(tmp_path / "bag") as bag:
        bag.write(LABELS, 1.0, noise)
    file = tmp_path / "bag" / "bag.mcap"
    file.write_bytes(file.read_bytes().replace(noise[500:508], bytes(8)))
    damaged = Bag(file)
    assert (list(damaged.messages([LABELS])), damaged.flaws) == ([], ["bag.mcap is cut short or damaged"])


def test_pushes_that_a_what_if_cannot_predict_are_named(light, tmp_path):
    scene = Scene.example().replace(object={"disc": 0.05, "height": 0.04}).to_yaml()
    study = Study([read_recording(edited(light, tmp_path / "bag", scene=scene))])
    (case,) = study.cases
    case.alternatives = WhatIf("paper-basic", "limit-surface", []).alternatives(case.goal)
    assert f"leave out {case.goal.pushes} of {case.goal.pushes} pushes: UNSUPPORTED" in study.what_if_warning


def test_a_chunk_that_is_cut_anywhere_gives_the_events_before_the_cut(light, tmp_path):
    events = [data for name, _, data in light if name == EVENTS]
    content = as_ros2_bag_writes(tmp_path / "bag.mcap", events).read_bytes()
    ends = [content.index(data) + len(data) for data in events]
    for length in [*range(0, len(content), 97), *ends]:
        (tmp_path / "bag.mcap").write_bytes(content[:length])
        bag = Bag(tmp_path)
        assert len(list(bag.messages([EVENTS]))) == sum(end <= length for end in ends)
        assert bag.flaws == ["bag.mcap is cut short or damaged"]


def test_events_are_read_and_replayed_by_the_definition_in_the_bag(light, tmp_path):
    definition = "string note\n" + typestore().generate_msgdef(EVENT, ros_version=2)[0]
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, EVENT))
    others = [store.types[EVENT](note="more", **vars(event)) for event in events_of(light)]
    file = tmp_path / "other.mcap"
    as_ros2_bag_writes(file, [bytes(store.serialize_cdr(event, EVENT)) for event in others], definition)
    assert read_recording(file).goals[0].steps == read_recording(RUN).goals[0].steps
    assert [data for _, _, data in Playback(file)] == [data for name, _, data in light if name == EVENTS]
    with pytest.raises(InputError, match=r"version 2.*upgrade"):
        read_recording(edited(light, tmp_path / "later", version=2))


def test_a_camera_info_that_came_once_is_replayed_before_each_frame(light, tmp_path):
    begun_s, info = light[0][1], encode(build(TOPICS[CAMERA_INFO], width=640))
    frames = [(FRAMES, begun_s + after_s, encode(build(TOPICS[FRAMES]))) for after_s in (1, 2)]
    with BagWriter(tmp_path, all_frames=True) as bag:
        for message in [(CAMERA_INFO, begun_s - 60, info), *light, *frames]:
            bag.write(*message)
    played = [(name, data) for name, _, data in Playback(tmp_path) if name in (CAMERA_INFO, FRAMES)]
    assert played == [(CAMERA_INFO, info), (FRAMES, frames[0][2])] * 2


def test_bags_with_no_pushing_or_with_other_objects_are_refused(light, tmp_path):
    with pytest.raises(InputError, match="not a rosbag2 recording"):
        read_recording(tmp_path)
    quiet = [message for message in light if message[0] != EVENTS]
    with pytest.raises(InputError, match="holds no pushing"):
        read_recording(rewritten(quiet, tmp_path / "quiet", StoragePlugin.SQLITE3))
    scene = Scene.example().replace(object={"box": [0.121, 0.1], "height": 0.07}).to_yaml()
    goal_id = build("unique_identifier_msgs/msg/UUID")
    other = edited(light, tmp_path / "other", scene=scene, goal_id=goal_id)
    with pytest.raises(InputError, match="different objects"):
        episodes_of([read_recording(RUN), read_recording(other)])


def test_memory_does_not_grow_with_the_frames(light, tmp_path):
    frame = encode(build(TOPICS[FRAMES], data=np.zeros(640 * 480 * 2, "u1")))
    with BagWriter(tmp_path / "bag", all_frames=True) as bag:
        for name, time_s, data in light + [(FRAMES, light[-1][1], frame)] * 200:
            bag.write(name, time_s, data)
        shutil.copytree(tmp_path / "bag", tmp_path / "unfinished")
    for folder in ("bag", "unfinished"):
        tracemalloc.start()
        assert read_recording(tmp_path / folder).goals[0].reached
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20 * len(frame)
