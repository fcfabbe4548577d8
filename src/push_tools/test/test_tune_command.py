"""`push tune` on bags and on push tables."""

import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from push_core import InputError
from push_core.data.episodes import COLUMNS
from push_recording.bags.episodes import episodes_of
from push_recording.bags.reader import read_recording
from push_sim.physics import Physics
from push_tools.commands.app import app


def push(*arguments):
    """The exit status, the JSON and the notes."""
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout), result.stderr


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tune")
    (folder / "path.csv").write_text("x,y\n0,0\n0.12,0\n0.12,0.1\n0,0\n")
    with pytest.MonkeyPatch.context() as patch:  # A lopsided box leaves something to learn.
        patch.setattr(Physics, "of_paper", lambda rng: Physics(centre_of_mass_m=(0.012, 0.01)))
        push("run", "--path", folder / "path.csv", "--preset", "paper-improved", "--record", folder / "bag")
    return folder / "bag"


@pytest.fixture
def rows(bag):
    return episodes_of([read_recording(bag)])[1][0].rows


def table_of(rows, file):
    header = ",".join(["episode", *COLUMNS])
    np.savetxt(file, np.pad(rows, [(0, 0), (1, 0)]), delimiter=",", header=header, comments="")
    return file


def test_a_bag_gives_a_model_that_the_other_commands_take(bag, rows, tmp_path):
    model, table = tmp_path / "tuned.safetensors", table_of(rows, tmp_path / "pushes.csv")
    status, tuning, _ = push("tune", bag, "--out", model)
    assert (status, tuning["model"], tuning["held_out"]) == (0, str(model), len(rows) // 4)
    before, after = (push("evaluate", table, "--model", name)[1] for name in ("default", model))
    assert after["position_error"] < before["position_error"]
    assert push("run", 0.05, 0, 0, "--model", model)[0] == 0
    with pytest.raises(InputError, match="exists"):
        push("tune", bag, "--out", model)


def test_a_table_tunes_as_its_bag_does_and_no_push_counts_twice(bag, rows, tmp_path):
    table = table_of(rows, tmp_path / "pushes.csv")
    _, alone, _ = push("tune", table, "--out", tmp_path / "alone")
    _, both, notes = push("tune", bag, table, "--out", tmp_path / "both")
    assert (both["held_out"], both["after"]) == (alone["held_out"], alone["after"])
    assert f"repeats: {len(rows)}" in notes


def test_a_model_that_is_no_better_is_not_kept(rows, tmp_path):
    misleading = np.arange(len(rows)) % 4 != 3  # All but the held-out pushes turn the object the wrong way.
    rows[misleading, -1] = 2 * rows[misleading, 2] - rows[misleading, -1]
    status, tuning, _ = push("tune", table_of(rows, tmp_path / "pushes.csv"), "--out", tmp_path / "tuned")
    assert (status, tuning["model"]) == (1, None)
    assert not (tmp_path / "tuned").exists()


def test_what_a_bag_lacks_is_said(bag, tmp_path):
    file = shutil.copytree(bag, tmp_path / "bag") / "bag.mcap"
    content = file.read_bytes()
    for length in range(len(content) * 9 // 10, 0, -1000):  # Back to a cut between a push and the next look.
        file.write_bytes(content[:length])
        if episodes_of([read_recording(file)])[2]:
            break
    notes = push("tune", file, "--out", tmp_path / "tuned")[2]
    assert "is incomplete" in notes
    assert "not seen afterwards or was disturbed: 1" in notes
