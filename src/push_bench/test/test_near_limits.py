"""The limits hold for objects that the planner does not know yet."""

import math

import numpy as np
import pytest

from push_bench.cases import Case
from push_bench.perception.safety import Episode, run_episode
from push_bench.planning.near_limits import FAMILIES, limit_case, watched
from push_controller import PoseGoal
from push_controller.execution.swerves import SwerveWatch
from push_core import Obstacle, Pose2D, Scene
from push_core.data.dataset import Manifest
from push_dynamics import History, Prediction, Query, load_model
from push_sim.data.collection import collect_episode
from push_sim.physics import Physics
from push_sim.world import World


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("number", [0, 1], ids=["edge", "wall"])
def test_a_goal_close_to_a_limit_is_reached_without_touching_it(family, number):
    outcome, margin_m, tilt_rad = watched(World, None, limit_case(7, family, number))
    assert outcome.succeeded, outcome.message
    assert min(outcome.least_gap_m - 0.008, margin_m) > 0
    assert tilt_rad < math.radians(3)


@pytest.mark.parametrize("offset_m", [-0.06, 0.06])
def test_a_lopsided_bar_passes_between_posts(offset_m):
    posts = [
        Obstacle(box=(0.04, 0.04), height=0.07, pose=(*at, 0)) for at in [(0.054, -0.121), (-0.135, 0.083)]
    ]
    scene = Scene.example().replace(object={"box": (0.2, 0.06), "height": 0.05}, obstacles=posts, camera=None)
    start, goal = Pose2D(-0.053, -0.149, 2.29), PoseGoal(Pose2D(-0.030, 0.131, 2.52))
    case = Case(scene, Physics(centre_of_mass_m=(offset_m, 0.0)), start, goal, 0, "bar")
    outcome, margin_m, _ = watched(World, None, case)
    assert outcome.succeeded, outcome.message
    assert min(outcome.least_gap_m - 0.008, margin_m) > 0


@pytest.mark.parametrize(("side_m", "offset_m"), [(0.05, 0.0), (0.08, 0.025)])
def test_a_square_that_is_seen_only_between_pushes_keeps_its_front(side_m, offset_m):
    scene = Scene.example().replace(object={"box": (side_m, side_m), "height": 0.05})
    goal, physics = PoseGoal(Pose2D(0.13, -0.02, 1.97), 0.005, 0.1), Physics(centre_of_mass_m=(offset_m, 0.0))
    outcome, _ = run_episode(
        Episode(Case(scene, physics, Pose2D(-0.08, 0, 0), goal, 1, "square"), watches=False)
    )
    assert outcome.succeeded, outcome.message


def test_the_stated_spread_is_true_of_fresh_random_pushes():
    model, sigmas, typical = load_model("default"), [], []
    for number in range(40):
        episode = collect_episode(Manifest(recipe="wide", seed=1_000_000, pushes=6), number)
        pushes, motions = episode.pushes, episode.motions
        for i, push in enumerate(pushes):
            history = History(pushes[:i], motions[:i])
            prediction = model.rollout(
                Query(episode.footprint, episode.pusher_radius_m, history, push[None, None])
            )
            errors = np.abs(prediction.motions[0, 0] - motions[i])
            sigmas.append((errors / prediction.stds[0, 0]).max())
            typical.append(errors[2] / prediction.typical_stds[0, 0, 2])
    assert np.mean(np.array(sigmas) > 3) < 0.01
    assert 0.35 < np.median(typical) < 0.9


def test_a_push_that_goes_farther_than_a_confident_model_says_is_cut_short(monkeypatch):
    model = load_model("limit-surface")

    def half_as_far(query, rollout=model.rollout):
        true = rollout(query)
        return Prediction(true.motions / 2, true.stds / 100, true.along / 2)

    monkeypatch.setattr(model, "rollout", half_as_far)
    scene = Scene.example().replace(object={"disc": 0.05, "height": 0.03}, camera=None)
    case = Case(scene, Physics(), Pose2D(0, 0.18, 0), PoseGoal(Pose2D(0, 0.23, 0), 0.01), 0, "disc")
    assert watched(World, "limit-surface", case)[1] > 0.002
    monkeypatch.setattr(SwerveWatch, "__call__", lambda *_: None)
    assert watched(World, "limit-surface", case)[1] < 0


@pytest.mark.parametrize("number", [188, 244])
def test_a_bar_with_no_room_to_turn_beside_the_edge_is_taken_away_from_it(number):
    outcome, margin_m, _ = watched(World, None, limit_case(0, "lopsided", number))
    assert (outcome.succeeded, margin_m > 0) == (True, True), outcome.message
