"""What release 0.1.0 stored still opens whole, what a later one stores is refused, and nothing is run.

The files in `released` were written by that release. They are never to be written again.
"""

import json
import pickle
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import yaml
from mcap.writer import Writer
from typer.testing import CliRunner

from push_core import ErrorCode, Footprint, InputError, Scene
from push_core.data.dataset import Dataset, Manifest
from push_core.data.tables import read_push_table
from push_dynamics import History, Query, load_model
from push_perception.detection.frame_files import read_frame
from push_recording.bags.messages import EVENTS, TOPICS, decode, encode, typestore
from push_recording.bags.playback import Playback
from push_recording.bags.reader import read_recording
from push_recording.bags.storage import Bag
from push_tools.cli import app
from push_tools.trials.series import Series

RELEASED = Path(__file__).with_name("released")
EVENT = TOPICS[EVENTS]
DEFINITION = typestore().generate_msgdef(EVENT, ros_version=2)[0]


def push(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def bag_with(file, definition=DEFINITION, part=slice(None), **changes):
    """The released bag's events, changed."""
    with file.open("wb") as stream:
        writer = Writer(stream)
        writer.start("ros2")
        schema = writer.register_schema(EVENT, "ros2msg", definition.encode())
        channel = writer.register_channel(f"/{EVENTS}", "cdr", schema)
        for index, (_, _, data) in list(enumerate(Bag(RELEASED / "bag").messages([EVENTS])))[part]:
            writer.add_message(channel, index, encode(replace(decode(EVENT, data), **changes)), index)
        writer.finish()
    return file


def weights_with(file, spoil=lambda tensors: None, **changes):
    with safetensors.safe_open(RELEASED / "tuned.safetensors", "pt") as source:
        card = json.loads(source.metadata()["planar-push"]) | changes
    tensors = safetensors.torch.load((RELEASED / "tuned.safetensors").read_bytes())
    spoil(tensors)
    safetensors.torch.save_file(tensors, file, {"planar-push": json.dumps(card)})
    return file


def holds(whole, part):
    """Whether all that `part` says is in `whole`, which may have gained keys."""
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_a_released_scene():
    file = RELEASED / "scene.yaml"
    assert holds(Scene.load(file).model_dump(mode="json"), yaml.safe_load(file.read_bytes()))


def test_a_released_data_set():
    dataset = Dataset(RELEASED / "data")
    first, second = dataset.episodes()
    assert (dataset.manifest, dataset.missing(2)) == (Manifest(recipe="wide", seed=1, pushes=2), [])
    assert np.array_equal([first.rows, second.rows], np.load(RELEASED / "data/episodes-0000000.npz")["rows"])
    assert (len(first.footprint.points), second.pusher_radius_m) == (9, 0.010818522874151151)


def test_released_weights_predict_what_they_did():
    model = load_model(RELEASED / "tuned.safetensors")
    query = Query(Footprint.box(0.12, 0.1), 0.0125, History(), np.array([[[-0.085, 0.02, -0.04, 0.02]]]))
    prediction = model.rollout(query)
    assert (model.describe().identity, model.card.tuned_count) == ("f61214ce67b08b91", 4)
    assert prediction.motions[0, 0] == pytest.approx([0.03055714, -0.00519676, -0.08778087], rel=1e-3)
    assert prediction.stds[0, 0] == pytest.approx([0.00059071, 0.00143193, 0.02457071], rel=1e-3)


def test_a_released_series():
    series = Series.load(RELEASED / "trials")
    stored = json.loads((RELEASED / "trials/series.json").read_bytes())
    assert holds(json.loads(series.model_dump_json()), stored)
    assert (series.done, series.trials[1].outcome.error_code) == (2, ErrorCode.UNREACHABLE)


def test_a_released_bag_and_the_table_that_was_made_of_it():
    recording = read_recording(RELEASED / "bag")
    (goal,) = recording.goals
    assert (recording.flaws, goal.reached, goal.target) == ([], True, (0.03, 0.01, 0.1))
    assert goal.true_pose == pytest.approx((0.03192007, 0.00956023, 0.07162537))
    (episode,) = read_push_table(RELEASED / "pushes.csv", goal.scene)
    assert episode.rows.tolist() == [[*s.before, *s.measured.array, *s.after] for s in goal.steps.values()]
    assert len(list(Playback(RELEASED / "bag"))) == 387  # All but the scene.


@pytest.mark.parametrize(
    ("name", "read"), [("data/manifest.json", Dataset), ("trials/series.json", Series.load)]
)
def test_a_later_data_set_or_series_is_refused_for_its_version_alone(tmp_path, name, read):
    (file := tmp_path / Path(name).name).write_text('{"novelty": 1, "version": 2}')
    with pytest.raises(InputError) as refusal:
        read(tmp_path)
    assert (
        str(refusal.value)
        == f"{file}: version: this release reads up to version 1, not 2; upgrade planar-push"
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2, "architecture": "new"}, "not 2; upgrade planar-push$"),
        ({"window": 10**9}, "window"),
        (
            {"spoil": lambda tensors: tensors["prior"].fill_(np.nan)},
            "prior holds numbers that are not finite",
        ),
    ],
)
def test_later_or_unsound_weights_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"other\.safetensors: .*{message}"):
        load_model(weights_with(tmp_path / "other.safetensors", **changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2, "phase": "new"}, "version 2.* upgrade"),
        ({"scene": "version: 2"}, "recorded scene: version.* upgrade"),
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
    shutil.copytree(RELEASED / "bag", tmp_path / "bag")
    (tmp_path / "bag/._bag.mcap").write_bytes(bytes(4096))
    assert read_recording(tmp_path).flaws == []


def test_the_push_table_of_a_goal_with_no_push_has_its_header(tmp_path):
    assert push("analyze", bag_with(tmp_path / "a.mcap", part=slice(2)), "--out", tmp_path)["pushes"] == []
    header = "episode,x,y,yaw,start_x,start_y,end_x,end_y,next_x,next_y,next_yaw\n"
    assert (tmp_path / "pushes.csv").read_text() == header


def test_no_code_that_a_bag_names_is_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("recorded_cost.py").write_text("open('ran', 'w')")
    Path("metadata.yaml").write_text("!!python/object/apply:builtins.open [ran, w]")
    definition = "string NOTE=\"'+str(open('ran', 'w'))+'\"\n" + DEFINITION
    bag_with(tmp_path / "a.mcap", definition, slice(5), costs=["recorded_cost:Cost"])
    assert push("analyze", tmp_path, "--model", "limit-surface")["pushes"][0]["what_if_end_x"]
    assert len(list(Playback(tmp_path))) == 5
    assert "recorded_cost:Cost" in Path("out/analysis/report.html").read_text(encoding="utf-8")
    assert "recorded_cost" not in sys.modules
    assert not Path("ran").exists()


def test_a_pickle_is_never_opened_as_weights_or_as_a_frame(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "model.pt").write_bytes(pickle.dumps(Trap()))
    np.save(tmp_path / "frame.npy", np.array([Trap()]))
    with pytest.raises(InputError, match=r"model\.pt is not a weights file"):
        load_model(tmp_path / "model.pt")
    with pytest.raises(InputError, match=r"frame\.npy: .* plain numbers"):
        read_frame(tmp_path / "frame.npy")
    assert not (tmp_path / "ran").exists()
