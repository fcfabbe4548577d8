"""`push run --record`, `push analyze` and their videos."""

import csv
import json
import re
from collections import Counter
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageSequence
from rosbags.rosbag2 import Reader
from typer.testing import CliRunner

from push_core import ErrorCode, InputError, Pose2D, Scene
from push_core.data.tables import read_push_table
from push_recording.analysis.study import Study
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
from push_recording.bags.playback import Playback
from push_recording.bags.reader import read_recording
from push_recording.bags.storage import Bag
from push_recording.bags.writer import BagWriter
from push_recording.films.recorded import read_films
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


def test_one_goal_gets_its_recorded_motion_and_frames_and_two_get_rates(run, tmp_path):
    def report(*bags):
        push("analyze", *bags, "--out", tmp_path)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        return page, json.loads(re.search(r'id="films".*?>(.*?)</script>', page)[1])["goals"]

    page, (film,) = report(run[0])
    assert film["keys"][-1][0] == pytest.approx(run[1]["seconds"], abs=0.05)
    assert len(film["keys"]) > 20 * run[1]["seconds"]
    assert page.count('alt="Depth frame"') == run[1]["pushes"] + 1
    assert "Success by threshold" not in page
    page, (film, _) = report(run[0], run[0])
    assert film["keys"][-1][3] == [pytest.approx(list(run[1]["final_pose"].values()), abs=1e-4)]
    assert ("Success by threshold" in page, "Depth frame" in page) == (True, False)


def test_a_bag_without_the_truth_is_filmed_as_it_was_seen(run, light, tmp_path):
    bag = edited([each for each in light if not each[0].startswith("ground_truth")], tmp_path / "bag")
    (film,) = read_films(bag, read_recording(bag).goals)
    assert (film.is_true, film.moments[-1].tip) == (False, None)
    assert film.moments[-1].poses["object"]._asdict() == run[1]["final_pose"]


def test_a_video_of_an_unknown_kind_is_refused_before_the_run(tmp_path):
    with pytest.raises(InputError, match=r"\.gif or an \.mp4"):
        push("run", 0.1, 0, 0, "--video", tmp_path / "run.avi", "--record", tmp_path / "bag")
    assert not any(tmp_path.iterdir())


@pytest.fixture(scope="module")
def arranged(tmp_path_factory):
    """The folder, with a bag and a video, and the printed result."""
    folder = tmp_path_factory.mktemp("arranged")
    objects = {
        "lid": {"disc": 0.04, "height": 0.03, "pose": (0.1, 0.1, 0)},
        "box": {"box": (0.08, 0.06), "height": 0.04, "pose": (-0.1, 0.1, 0)},
        "idle": {"box": (0.05, 0.05), "height": 0.02, "pose": (0.3, -0.2, 0)},
    }
    post = {"disc": 0.02, "height": 0.05, "pose": (-0.3, -0.2, 0)}
    (folder / "scene.yaml").write_text(Scene.example().replace(objects=objects, obstacles=[post]).to_yaml())
    (folder / "goals.yaml").write_text("goals: {lid: [0.1, 0.05, 0], box: [-0.1, 0.05, 0]}")
    given = ["--scene", folder / "scene.yaml", "--goals", folder / "goals.yaml"]
    return folder, push("run", *given, "--record", folder / "bag", "--video", folder / "new/run.gif")


def test_an_arrangement_is_one_goal_with_every_object(arranged, tmp_path):
    folder, result = arranged
    report = push("analyze", folder / "bag", "--out", tmp_path, "--model", "limit-surface")
    (goal,) = report["goals"]
    assert (goal["outcome"], goal["pushes"], report["bags"][0]["flaws"]) == ("reached", result["pushes"], [])
    assert goal["true_position_error"] == pytest.approx(
        max(each["position_error"] for each in result["objects"])
    )
    pushed = Counter(row["object"] for row in report["pushes"] if row["travel"] is not None)
    assert {row["object"]: row["pushes"] for row in report["objects"]} == {**pushed, "idle": 0}
    assert report["summary"][0]["false_successes"] == 0

    (film,) = read_films(folder / "bag", read_recording(folder / "bag").goals)
    assert {each.cue.scene.prisms == Scene.load(folder / "scene.yaml").prisms for each in film.moments} == {
        True
    }
    assert {len(each.cue.scene.obstacles) for each in film.moments} == {1}
    for name, pose in film.moments[-1].poses.items():
        assert pose._asdict() == pytest.approx(result["true_poses"][name])
    assert "ground_truth/objects/idle/object_pose" in {name for name, _, _ in Playback(folder / "bag")}


def test_an_arrangement_is_a_false_success_if_any_object_is_truly_off(arranged):
    (case,) = Study([read_recording(arranged[0] / "bag")]).cases
    case.goal.true_poses["idle"] = Pose2D(0.31, -0.2, 0.0)
    assert case.is_false_success


def test_a_video_runs_at_true_speed(arranged):
    with Image.open(arranged[0] / "new/run.gif") as video:
        durations_ms = [frame.info["duration"] for frame in ImageSequence.Iterator(video)]
    assert sum(durations_ms[:-1]) / 1000 == pytest.approx(arranged[1]["seconds"], abs=0.2)
