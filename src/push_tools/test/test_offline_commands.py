import json
import subprocess
import sys

import joblib
import numpy as np
import pytest
import torch
from distributed import LocalCluster
from typer.testing import CliRunner

from push_core import InputError, Scene
from push_core.data.dataset import Dataset
from push_core.data.episodes import COLUMNS
from push_tools.commands.app import app


@pytest.fixture(autouse=True)
def _in_this_process():
    with joblib.parallel_config(backend="sequential"):
        yield


def push(*arguments, exit_code=0):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return json.loads(result.stdout)


def test_run_takes_negative_coordinates_and_prints_nothing_but_json():
    command = "import push_tools.cli as cli; cli.main()"
    arguments = ["run", "-0.15", "0.05", "-0.5", "--start", "-0.02", "0", "-0.1", "--camera", "--json"]
    result = json.loads(
        subprocess.run([sys.executable, "-c", command, *arguments], capture_output=True, check=True).stdout
    )
    assert result["error_code"] == 0
    assert result["final_pose"]["x"] == pytest.approx(-0.15, abs=0.003)
    assert result["true_position_error"] <= 0.003
    assert result["true_yaw_error"] <= 0.035


def test_run_fails_with_the_code_of_a_bad_goal():
    result = push("run", 0.6, 0, 0, exit_code=1)
    assert (result["error_code"], result["pushes"]) == (2, 0)
    with pytest.raises(InputError, match="not wholly on the table"):
        push("run", 0, 0, 0, "--start", 0.6, 0, 0)


def test_run_follows_a_path_from_a_file(tmp_path):
    (tmp_path / "path.csv").write_text("x,y\n0,0\n0.06,0\n0.06,0.06\n")
    result = push("run", "--path", tmp_path / "path.csv")
    assert result["pushes"] >= 2
    assert result["seconds"] > 0.12 / 0.1
    assert result["true_position_error"] <= 0.003


@pytest.mark.parametrize(
    ("recipe", "architecture"), [("paper-basic", "gru"), ("paper-basic", "lstm"), ("wide", "adaptive")]
)
def test_collect_train_and_evaluate(tmp_path, recipe, architecture):
    data, model = tmp_path / "data", tmp_path / "model.safetensors"
    push("collect", data, "--recipe", recipe, "--episodes", 10, "--pushes", 12)
    trained = push("train", data, "--architecture", architecture, "--epochs", 30, "--out", model)
    assert trained["device"] == ("cuda" if torch.cuda.is_available() else "cpu")

    held_out = Dataset(data).episodes()[9]
    assert trained["position_error"] < np.hypot(*held_out.motions[:, :2].T).mean() / 2
    with pytest.raises(InputError, match="exists"):
        push("train", data, "--out", model)


def test_evaluate_scores_a_push_table(tmp_path):
    push("collect", tmp_path, "--recipe", "paper-basic", "--episodes", 1, "--pushes", 20)
    (episode,) = Dataset(tmp_path).episodes()
    length, width = episode.footprint.sides_m
    scene, table = tmp_path / "scene.yaml", tmp_path / "pushes.csv"
    scene.write_text(Scene.example().replace(object={"box": (length, width), "height": 0.07}).to_yaml())
    np.savetxt(
        table, np.pad(episode.rows, ((0, 0), (1, 0))), delimiter=",", header=",".join(["episode", *COLUMNS])
    )
    learned, textbook = (
        push("evaluate", table, "--scene", scene, "--model", m) for m in ("default", "limit-surface")
    )
    assert learned["pushes"] == 20
    assert learned["position_error"] < textbook["position_error"] / 2
    assert learned["yaw_error"] < textbook["yaw_error"] / 2


def test_resuming_and_a_cluster_change_no_result(tmp_path):
    collect = ("collect", "--recipe", "paper-basic", "--pushes", 1, "--episodes")
    bench = ("bench", "categories", "--count", 2, "--out", tmp_path)
    push(*collect, 20, tmp_path / "local")
    assert push(*collect, 24, tmp_path / "local")["new_episodes"] == 4
    assert push(*collect, 10, tmp_path / "local")["episodes"] == 24
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        push(*collect, 24, tmp_path / "cluster", "--scheduler", cluster.scheduler_address)
        (there,) = push(*bench, "--scheduler", cluster.scheduler_address)["sections"][0]["rows"]
    (here,) = push(*bench)["sections"][0]["rows"]
    # A closed loop can magnify a last digit that differs between processes, so only outcomes are compared.
    for row in (there, here):
        assert (row["episodes"], row["successes"], row["false successes"]) == (2, 2, 0)
    local, remote = (
        [e.rows.tolist() for e in Dataset(tmp_path / name).episodes()] for name in ("local", "cluster")
    )
    assert local == remote
    assert len(local) == 24


def test_the_papers_benchmark_writes_its_tables_and_figures(tmp_path):
    sections = push("bench", "paper", "--count", 1, "--out", tmp_path)["sections"]
    assert [len(section["rows"]) for section in sections] == [7, 2, 10]
    assert sections[2]["rows"][0]["5 cm"] < sections[2]["rows"][0]["3 mm + 2°"]
    assert {path.name for path in tmp_path.iterdir()} == {
        "paper.json",
        *(f"fig{n}.png" for n in range(6, 11)),
    }


def test_the_controller_works_in_mujoco(tmp_path):
    (section,) = push("bench", "mujoco", "--count", 3, "--out", tmp_path)["sections"]
    assert section["rows"][0]["successes"] == 3
