"""Someone who types the manual's commands into one folder, and looks at what each has done."""

import csv
import json
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from push_bringup.graphs.simulated import PATIENT_SERVER
from push_core import ErrorCode, Pose2D, Scene
from push_core.data.dataset import Dataset
from push_core.waiting import wait_until
from push_dynamics import load_model
from push_recording.bags.reader import read_recording
from push_sim.kinect.camera import Kinect
from push_tools.commands.app import app
from push_tools.trials.series import Series

from .pages import ROOT
from .rules import parse_push

OFFLINE = {
    "run",
    "analyze",
    "collect",
    "train",
    "evaluate",
    "tune",
    "detect",
    "outline",
    "compare",
    "demonstrate",
}
ON_A_GRAPH = {"up", "send", "check", "trials"}
_PATIENT = [f"--param=push_server.{name}={value}" for name, value in PATIENT_SERVER.items()]
_SHORTCUTS = {
    "collect": ("--episodes", "10", "--pushes", "6"),
    "compare": ("--count", "2"),
    "demonstrate": ("--episodes", "1"),
    "train": ("--epochs", "1"),
    "trials": ("--count", "1"),
    "up": ("--speed", "0", "--no-camera", *_PATIENT),
}
_PUSH = [sys.executable, "-c", "from push_tools.cli import main; main()"]
_DEADLINE_S = 300


def needs(block):
    """`OFFLINE` or `ON_A_GRAPH` if that is all that the block's commands need, and otherwise None."""
    names = {words[1] if words[0] == "push" else words[0] for words in block.commands}
    if names and not block.is_exempt:
        return next((kind for kind in (OFFLINE, ON_A_GRAPH) if names <= kind), None)
    return None


class Reader(ExitStack):
    """Works in the current folder. A command that the manual repeats is run once. A graph runs to the end."""

    def __init__(self):
        super().__init__()
        self.printed = {}
        Path("examples").symlink_to(ROOT / "examples")

    def follow(self, blocks, kind):
        for block in blocks:
            try:
                self._follow(block, kind)
            except Exception as error:
                error.add_note(f"in the block at {block.place}")
                raise

    def _follow(self, block, kind):
        if block.file:
            with Path(block.file).open("a", encoding="utf-8") as file:
                file.write(block.text)
        elif needs(block) is kind:
            for words in block.commands:
                if words not in self.printed:
                    self.printed[words] = self._type(*words[1:], *_SHORTCUTS.get(words[1], ()))
        elif block.language == "text" and block.follows and needs(block.follows) is kind:
            printed = "\n".join(self.printed[words] for words in block.follows.commands)
            assert _shapes(block.text) <= _shapes(printed), printed

    def _type(self, name, *arguments):
        given = parse_push(name, *arguments)
        if name == "up":
            return self._start_graph(arguments)
        if name == "detect":  # The user's own photograph.
            Image.fromarray(Kinect(Scene.example()).render(Pose2D(0.1, 0, 0.3), None)).save(given["frame"])
        if name in OFFLINE:
            result = CliRunner().invoke(app, [name, *arguments], catch_exceptions=False)
            status, printed = result.exit_code, result.output
        else:
            status, printed = _on_the_graph(name, arguments)
        assert status == 0, printed
        assert not given.get("video") or Path(given["video"]).stat().st_size > 10_000
        _EFFECTS[name](printed, **given)
        return printed

    def _start_graph(self, arguments):
        assert not any(words[1] == "up" for words in self.printed), "one graph must serve every page"
        log = Path("up.log")
        file = self.enter_context(log.open("w"))
        up = self.enter_context(subprocess.Popen([*_PUSH, "up", *arguments], stdout=file, stderr=file))
        self.callback(up.terminate)
        wait_until(lambda: "Ready" in log.read_text() or up.poll() is not None, _DEADLINE_S)
        assert "Ready" in log.read_text(), log.read_text()
        return log.read_text()


def _on_the_graph(name, arguments):
    """`push check` measures rates, which a busy machine may miss for a while."""
    runs = []

    def has_ended():
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        runs.append(subprocess.run([*_PUSH, name, *arguments], text=True, timeout=_DEADLINE_S, **pipes))
        return runs[-1].returncode == 0 or name != "check"

    wait_until(has_ended, _DEADLINE_S)
    return runs[-1].returncode, runs[-1].stdout


def _shapes(text):
    return {re.sub(r"[\d.]+", "0", line.strip()) for line in text.splitlines()}


def _reached(printed, position_tolerance, record=None, goals=None, **_):
    errors_mm = re.findall(r"\w+ is (\S+) mm" if goals else r"Reached in \d+ push\w*, (\S+) mm", printed)
    assert max(map(float, errors_mm)) <= position_tolerance * 1000
    if record:
        (goal,) = read_recording(Path(record)).goals
        assert goal.result.error_code == ErrorCode.NONE
        assert len(goal.steps) == goal.pushes > 0
        assert max(abs(goal.true_pose.x - goal.target.x), abs(goal.true_pose.y - goal.target.y)) <= 0.003


def _analyzed(printed, bags, out, **_):
    with Path(out, "pushes.csv").open(encoding="utf-8") as file:
        pushes = len({(row["bag"], row["goal"], row["push"]) for row in csv.DictReader(file)})
    assert pushes == sum(goal.pushes for bag in bags for goal in read_recording(Path(bag)).goals)
    assert all(str(bag) in Path(out, "report.html").read_text(encoding="utf-8") for bag in bags)


def _collected(printed, folder, episodes, **_):
    assert len(Dataset(Path(folder)).episodes()) == episodes


def _demonstrated(printed, folder, episodes, **_):
    assert json.loads(Path(folder, "meta/info.json").read_text())["total_episodes"] == episodes


def _compared(printed, models, presets, out, **_):
    with Path(out, "summary.csv").open(encoding="utf-8") as file:
        rows = [(row["contender"], row["successes"]) for row in csv.DictReader(file)]
    assert rows == [(name, "2") for name in models or presets]


def _wrote_a_model(printed, out, **_):
    assert load_model(Path(out)).describe().identity != load_model("default").describe().identity


def _evaluated(printed, **_):
    assert 0 < float(re.search(r"pushes: (\S+) mm", printed)[1]) < 3


def _detected(printed, picture, write_scene, **_):
    found, true = Scene.load(write_scene).object.box, Scene.example().object.box
    assert max(abs(a - b) for a, b in zip(found, true, strict=True)) < 0.003
    assert Path(picture).is_file()


def _outlined(printed, picture, write_scene, **_):
    assert Scene.load(write_scene).object.footprint.shape.area == pytest.approx(0.0072, rel=1e-3)
    assert Path(picture).is_file()


def _ready(printed, **_):
    assert re.search(r"object seen\s+ok", printed), printed


def _tried(printed, out, count, **_):
    assert Series.load(Path(out)).done == count
    assert Path(out, "fig15.png").is_file()


_EFFECTS = {
    "analyze": _analyzed,
    "check": _ready,
    "collect": _collected,
    "compare": _compared,
    "demonstrate": _demonstrated,
    "detect": _detected,
    "evaluate": _evaluated,
    "outline": _outlined,
    "run": _reached,
    "send": _reached,
    "train": _wrote_a_model,
    "trials": _tried,
    "tune": _wrote_a_model,
}
