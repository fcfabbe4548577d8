import csv
import json
import math
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from push_bench.compare.contenders import contenders_of, scene_cases
from push_bench.compare.statistics import rate_interval, summary_row
from push_bringup.graphs.nodes import SCENES
from push_controller import PoseGoal, PushPlanner
from push_controller.planning.limits import check_starts
from push_core import Footprint, InputError, Pose2D, PushError, Scene
from push_dynamics import History, OwnModel, Prediction, Query
from push_tools.commands.app import app

MINE = """
import numpy as np
from push_controller import plan_of
from push_dynamics import Prediction, load_model

class Flat:
    def rollout(self, query):
        return Prediction(*np.zeros((2, query.pushes.size // 4, 3)))

class Copy:
    def rollout(self, query):
        return load_model("limit-surface").rollout(query)

class Broken:
    def choose(self, problem, rng):
        return 1 / 0

class Bare:
    def choose(self, problem, rng):
        return np.zeros(4)

class Reckless:
    def choose(self, problem, rng):
        return plan_of(problem.predict(np.array([[[-0.085, 0.0, 0.02, 0.0]]])), {}, 0)
"""


@pytest.fixture(autouse=True)
def _folder_with_the_users_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("my_classes.py").write_text(MINE)
    with joblib.parallel_config(backend="sequential"):
        yield


def push(line):
    return json.loads(CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False).stdout)


def test_contenders_meet_the_same_cases_so_a_copy_differs_by_nothing():
    found = push("compare --model limit-surface --model my_classes:Copy --preset default --count 2")
    baseline, copy = found["summary"]
    assert (baseline["successes"], copy["contender"], copy["pairs"]) == (2, "default with my_classes:Copy", 2)
    assert (copy["seconds_difference_low"], copy["pushes_difference_high"]) == (0, 0)
    with Path("out/compare/episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["episode"] for row in rows] == ["0", "0", "1", "1"]
    assert baseline["seconds"] == pytest.approx(np.mean([float(row["seconds"]) for row in rows]))
    assert b"/Type3" not in Path("out/compare/reached.pdf").read_bytes()


def test_a_contender_that_reaches_nothing_still_has_its_row():
    _, paper = push(f"compare --preset paper-basic --scene {SCENES / 'disc.yaml'} --count 1")["summary"]
    assert (paper["successes"], paper["pairs"], paper["seconds_difference"]) == (0, 0, None)


def test_one_contender_is_set_against_the_default():
    assert [each.name for each in contenders_of([], ["lstm"])] == ["default", "lstm"]
    assert len(contenders_of(["default", "a:B"], ["lstm", "c:D", "lstm"])) == 4
    with pytest.raises(InputError, match="nothing to compare"):
        contenders_of(["default"], [])


def test_goals_are_drawn_clear_of_a_scenes_obstacles():
    scene = Scene.load(SCENES / "narrow_gap.yaml")
    for case in scene_cases(scene, 0, 10):
        check_starts(scene, dict.fromkeys(scene.prisms, case.start))
        case.goal.check(scene)
        assert 0.05 <= math.dist(case.start[:2], case.goal.target[:2]) <= 0.2


def test_differences_are_paired_over_the_goals_that_both_reached():
    def rows(seconds):
        shared = {"contender": "", "false_success": False, "pushes": 1, "planning_s": 0.1}
        return [{"success": each < 99, "seconds": each, **shared} for each in seconds]

    summary = summary_row(rows([11, 22, 34, 99, 5]), rows([10, 20, 30, 1, 99]))
    expected = stats.ttest_rel([11, 22, 34], [10, 20, 30]).confidence_interval()
    assert (summary["seconds_difference_low"], summary["seconds_difference_high"]) == pytest.approx(expected)
    assert (summary["pairs"], summary["success_difference"]) == (3, 0)


def test_the_interval_of_a_difference_in_success_covers_the_truth():
    draws = np.random.default_rng(0).uniform(size=(4000, 2, 30))
    intervals = [rate_interval(ours < 0.8, theirs < 0.97) for ours, theirs in draws]
    assert 0.92 < np.mean([each.low < -0.17 < each.high for each in intervals]) < 0.995


def test_a_wrong_shape_is_named_before_the_comparison():
    with pytest.raises(PushError, match=r"Flat gave motions of shape \(\d+, 3\), and must give \(K, H, 3\)"):
        push("compare --model my_classes:Flat")


QUERY = Query(Footprint.disc(0.05), 0.01, History(), np.array([[[-0.1, 0, 0, 0], [0, 0, 0, 0]]]), along=2)
ONES = np.ones((1, 2, 3))


def rolled_out(answer):
    return OwnModel(type("Mine", (), {"rollout": lambda self, query: answer()})()).rollout(QUERY)


def test_what_a_model_leaves_out_is_filled_in():
    prediction = rolled_out(lambda: Prediction(ONES * [[1], [np.nan]], ONES.tolist()))
    assert prediction.along[0].tolist() == [[[0.5] * 3, [1.0] * 3], [[0.0] * 3] * 2]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda: ONES, "gave a ndarray from rollout, and must give a Prediction"),
        (lambda: Prediction(ONES, ONES[..., 0]), r"not \(1, 2, 3\) and \(1, 2\)"),
        (lambda: Prediction(ONES, ONES, ONES), r"along of shape \(1, 2, 3\), .* = \(1, 2, 2, 3\)"),
        (lambda: Prediction(ONES, -ONES), "stds that are"),
        (lambda: Prediction(ONES * np.inf, ONES), "motions that are not finite"),
    ],
)
def test_a_models_wrong_answer_is_named(answer, reason):
    with pytest.raises(PushError, match=f"DYNAMICS_UNAVAILABLE: the model Mine .*{reason}"):
        rolled_out(answer)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Broken", r"ZeroDivisionError.*my_classes\.py, line 16"),
        ("Bare", "not a Plan"),
        ("Reckless", "every push is ruled out by the edge of the table"),
    ],
)
def test_a_planners_wrong_or_unsafe_answer_moves_nothing(name, reason):
    scene = Scene.example().replace(camera=None)
    planner = PushPlanner(scene, PoseGoal(Pose2D(0, 0, 0)), f"my_classes:{name}", model="limit-surface")
    with pytest.raises(PushError, match=reason):
        planner.next_push(Pose2D(0.36, 0, 0))


@pytest.mark.parametrize(
    "option", ["--model my_classes:Bare", "--preset my_classes:Flat", "--model absent:Net"]
)
def test_a_class_of_the_wrong_kind_is_refused(option):
    with pytest.raises(InputError, match=option.split()[1]):
        push(f"run 0.1 0 0 {option}")


def test_a_class_that_a_bag_names_is_not_run_unless_it_is_given_again():
    push("run 0.05 0 0 --model my_classes:Copy --record bag")
    with pytest.raises(InputError, match="if you trust it, give it as --model"):
        push("analyze bag --cost unittest.mock:Mock")
