import math

import gymnasium
import numpy as np
import pytest

from push_core import InputError
from push_gym import PushTExpert


def play(expert, seed=0, state=None, disturb=lambda step, action: action):
    """The agent's steps in pixels, of an episode that must succeed. Observations are rounded to float32."""
    env = gymnasium.make("gym_pusht/PushT-v0", obs_type="state")
    (seen, _), steps_px = env.reset(seed=seed, options={"reset_to_state": state}), []
    expert.reset()
    while True:
        action = expert(seen.astype(np.float32))
        assert env.action_space.contains(action)
        before, (seen, _, is_over, is_cut_short, _) = seen, env.step(disturb(len(steps_px), action))
        steps_px.append(math.dist(before[:2], seen[:2]))
        assert not is_cut_short
        if is_over:
            return steps_px


def test_one_expert_wins_episode_after_episode_within_its_speed():
    expert = PushTExpert()
    episodes = [play(expert, seed) for seed in range(3)]
    assert 24 < max(map(max, episodes)) <= 25
    assert np.mean(list(map(len, episodes))) < 70


@pytest.mark.parametrize("most_px", [10, 50])
def test_other_speeds_are_kept(most_px):
    assert 0.9 * most_px < max(play(PushTExpert(max_step_px=most_px), seed=5)) <= most_px


@pytest.mark.parametrize(
    "state",
    [(200, 200, 200, 190, 0.0), (100, 100, 256, 384, 0.0), (400, 400, 67, 7, 0.0)],
    ids=["agent inside the T", "T against a wall", "T in a corner"],
)
def test_awkward_starts(state):
    assert max(play(PushTExpert(), state=state)) <= 25


def test_the_seed_decides_the_strategy():
    first, again, other = (play(PushTExpert(seed), seed=3) for seed in (1, 1, 2))
    assert first == again != other


def test_it_recovers_from_actions_that_were_not_its_own():
    assert len(play(PushTExpert(), 2, disturb=lambda step, action: action + 60 * (step in (8, 15)))) > 15


def test_it_rests_once_the_t_is_in_place():
    assert PushTExpert()([100, 120, 256, 256, math.pi / 4]).tolist() == [100, 120]


@pytest.mark.parametrize("observation", [{"pixels": 0}, np.zeros((2, 5)), [0, 0, 0, 0, math.nan]])
def test_other_observations_are_refused(observation):
    with pytest.raises(InputError, match='obs_type="state"'):
        PushTExpert()(observation)
