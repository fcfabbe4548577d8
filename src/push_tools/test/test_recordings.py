"""`push run --record` and `push analyze`."""

import csv
import json
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise

import numpy as np
import pytest
from rosbags.rosbag2 import Reader
from typer.testing import CliRunner

from push_core import ErrorCode, InputError
from push_core.data.tables import read_push_table
from push_recording.bags.episodes import episodes_of
from push_recording.bags.messages import (
    EVENTS,
    FRAMES,
    LABELS,
    TOPICS,
    build,
    decode,
    encode,
    seconds,
)
from push_recording.bags.reader import read_recording
from push_recording.bags.storage import Bag
from push_recording.bags.writer import BagWriter
from push_tools.commands.app import app

EVENT = TOPICS[EVENTS]
RESULT_KEYS = ("error_code", "error_msg", "final_pose", "position_error", "yaw_error", "pushes")


def push(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A bag and the result that its run printed."""
    bag = tmp_path_factory.mktemp("recordings") / "run"
    return bag, push("run", 0.1, 0.03, 0.4, "--camera", "--model", "limit-surface", "--record", bag)


@pytest.fixture(scope="module")
def light(run):
    """Its messages but the frames, as (name, time, bytes)."""
    return [(topic.name, *rest) for topic, *rest in Bag(run[0]).messages(TOPICS.keys() - {FRAMES})]


def events_of(messages):
    return [decode(EVENT, data) for name, _, data in messages if name == EVENTS]


def edited(messages, folder, **changes):
    with BagWriter(folder) as bag:
        for name, time_s, data in messages:
            bag.write(
                name, time_s, encode(replace(decode(EVENT, data), **changes)) if name == EVENTS else data
            )
    return folder


def test_a_run_analyses_to_its_own_result_push_for_push(run, tmp_path):
    bag, result = run
    report = push("analyze", bag, "--out", tmp_path, "--model", "limit-surface")
    (goal,), pushes = report["goals"], report["pushes"]
    assert {key: goal[key] for key in RESULT_KEYS} == {key: result[key] for key in RESULT_KEYS}
    assert goal["true_position_error"] == pytest.approx(result["true_position_error"])
    assert report["bags"][0]["complete"]
    assert 0 < goal["position_noise"] < 0.001
    assert sorted({row["push"] for row in pushes}) == list(range(1, result["pushes"] + 1))
    assert goal["seconds"] == pytest.approx(result["seconds"], abs=1e-3)
    assert all(row["next_x"] in (None, after["x"]) for row, after in pairwise(pushes))
    assert pushes[-1]["next_x"] == result["final_pose"]["x"]
    for row in pushes:  # Asked about the recorded model, it gives the recorded predictions.
        assert row["what_if_predicted_yaw"] in (None, pytest.approx(row["predicted_yaw"], abs=0.005))
        assert (row["what_if_end_x"] is None) == (row["planned_end_x"] is None)
    assert any(row["what_if_predicted_yaw"] for row in pushes)
    scene, (episode,), _ = episodes_of([read_recording(bag)] * 2)
    assert np.array_equal(read_push_table(tmp_path / "pushes.csv", scene)[0].rows, episode.rows)


def test_the_bag_is_a_standard_one_with_the_frames_that_were_decided_on(run, light):
    named_s = {seconds(stamp) for event in events_of(light) for stamp in event.frame_stamps}
    with Reader(run[0]) as reader:
        frames = reader.messages(reader.topics[f"/{FRAMES}"].connections)
        assert {seconds(decode(TOPICS[FRAMES], data).header.stamp) for _, _, data in frames} == named_s


def test_the_push_table_of_a_goal_with_no_push_has_its_header(light, tmp_path):
    bag = edited([message for message in light if message[0] == EVENTS][:2], tmp_path / "bag")
    assert push("analyze", bag, "--out", tmp_path)["pushes"] == []
    header = "episode,x,y,yaw,start_x,start_y,end_x,end_y,next_x,next_y,next_yaw\n"
    assert (tmp_path / "pushes.csv").read_text() == header


def test_an_earlier_bag_is_never_overwritten(run):
    before = {file: file.read_bytes() for file in run[0].iterdir()}
    with pytest.raises(InputError, match="never overwrites"):
        push("run", 0.1, 0, 0, "--model", "limit-surface", "--record", run[0])
    assert {file: file.read_bytes() for file in run[0].iterdir()} == before


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], []
        self.handle_starttag = lambda tag, attributes: self.tags.append(tag)
        self.handle_data = self.text.append
        self.feed(file.read_text(encoding="utf-8"))


def test_names_and_messages_stay_text(run, light, tmp_path):
    words = '=1+1 $\\x$ </script><marquee>"'
    label = (LABELS, light[0][1], encode(build(TOPICS[LABELS], data=words)))
    failed = {"error_code": ErrorCode.NO_PROGRESS, "error_msg": words, "model": words}
    bag = edited([label, *light], tmp_path / "<marquee>", **failed)
    report = push("analyze", run[0], bag, "--out", tmp_path)
    assert [(row["group"], row["successes"]) for row in report["summary"]] == [("A", 1), (f"B {words}", 0)]
    assert report["goals"][1]["error_msg"] == words
    page = Page(tmp_path / "report.html")
    assert (page.tags.count("marquee"), page.tags.count("script")) == (0, 2)
    assert words in "".join(page.text)
    assert "The model missed most at push" in "".join(page.text)
    with (tmp_path / "goals.csv").open(encoding="utf-8", newline="") as file:
        _, row = csv.DictReader(file)
    assert row["error_msg"] == row["model"] == row["label"] == f"'{words}"
