import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from push_core import InputError, PushError, Scene
from push_core.pose import pose_errors
from push_gym import PlanarPushExpert

NAME = "push_gym/PlanarPush-v0"
LID = {"disc": 0.04, "height": 0.02}


@pytest.mark.filterwarnings("error::UserWarning:gymnasium")
@pytest.mark.parametrize("obs_type", ["state", "image", "depth"])
def test_gymnasiums_checker_passes(obs_type):
    with gymnasium.make(NAME, obs_type=obs_type, render_mode="rgb_array") as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environments_match_single_ones(mode):
    envs, actions = gymnasium.make_vec(NAME, 2, mode), np.array([[1, 0], [0, -1]], np.float32)
    envs.reset(seed=7)
    states = envs.step(actions)[0]
    envs.close()
    with gymnasium.make(NAME) as env:
        env.reset(seed=8)
        assert env.step(actions[1])[0].tolist() == states[1].tolist() != states[0].tolist()


@pytest.mark.parametrize(
    "scene",
    [
        None,
        Scene(
            table={"disc": 0.3},
            objects={"a": LID, "b": {**LID, "pose": (0, 0.15, 0)}},
            pusher={"radius": 0.01},
        ),
    ],
    ids=["example", "two discs"],
)
def test_the_expert_reaches_the_goal(scene):
    with gymnasium.make(NAME, scene=scene) as env:
        state, info = env.reset(seed=1, options={"start": (-0.15, 0, 0), "goal": (0.15, -0.05, 0.7)})
        expert, has_ended = PlanarPushExpert(env), False
        while not has_ended:
            state, reward, has_ended, is_cut_short, info = env.step(expert(state))
            assert not is_cut_short
    assert (reward, info["is_success"]) == (1, True)
    assert pose_errors(state[2:5], state[5:])[0] <= 0.003


def test_the_tip_stops_at_the_edge_and_a_lost_object_ends_the_episode():
    with gymnasium.make(NAME, scene=Scene.example().replace(camera=None)) as env:
        env.reset(seed=0, options={"start": (0, 0, 0)})
        env.unwrapped._world.place_tip((-0.1, 0.25, 0.025))
        assert [env.step([0, 1])[0][1] for _ in range(8)][-1] == pytest.approx(0.3, abs=0.001)
        env.reset(seed=0, options={"start": (0, 0.24, 0)})
        env.unwrapped._world.place_tip((0, 0.17, 0.025))
        outcomes = [env.step([0, 1]) for _ in range(12)]
    _, reward, _, _, info = next(each for each in outcomes if each[2])
    assert (reward, info["is_success"]) == (-600, False)


def test_mistakes_are_named():
    with pytest.raises(InputError, match="choose from state"):
        gymnasium.make(NAME, obs_type="pixels")
    with pytest.raises(InputError, match="camera"):
        gymnasium.make(NAME, obs_type="depth", scene=Scene.example().replace(camera=None))
    with gymnasium.make(NAME) as env, pytest.raises(PushError, match="edge"):
        env.reset(options={"goal": (150, 50, 0)})


def test_the_tip_stops_at_an_obstacle():
    with gymnasium.make(NAME, scene=Scene.example().replace(obstacles=[{**LID, "pose": (0.3, 0, 0)}])) as env:
        env.reset(seed=0, options={"start": (0, 0, 0)})
        env.unwrapped._world.place_tip((0.22, 0, 0.02))
        assert [env.step([1, 0])[0][0] for _ in range(6)][-1] == pytest.approx(0.2475, abs=0.001)
