"""The arena of the paper's model-free baseline, from a checkout of JuanDelAguila/pushing-multimodal."""

import math
import runpy
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from push_bench.outside.multimodal_expert import ArenaExpert
from push_bench.report import Options, Report, Section
from push_core import InputError
from push_tools.parallel import run_jobs

_ARENA = "pushing_envs/pushing_env_lstm_categorical.py"
_STEPS = 300
_SUCCESS_REWARD = 50
_THRESHOLDS = {
    "its own: 7.5 mm, 0.17 rad": ((0.0075, 0.17), 300),
    "Table 3: 7.5 mm, 5°": ((0.0075, math.radians(5)), 100),
    "Table 3: 3 mm, 2°": ((0.003, math.radians(2)), 100),
}
"""Each row's tolerances, and its number of episodes by default."""


@cache
def _arena(folder: Path) -> Any:
    """Set as the checkout's own evaluation sets it. Gymnasium stands in for Gym, which it only subclasses.

    It uses PyBullet's first connection, so a process has one.
    """
    import gymnasium

    sys.modules.update({"gym": gymnasium, "gym.spaces": gymnasium.spaces})
    arena = runpy.run_path(str(folder / _ARENA))["PushingEnv"](seed=0)
    arena.disturbances = False
    return arena


def play(folder: Path, tolerances: tuple[float, float], seed: int) -> tuple[bool, int]:
    """Whether the arena calls the episode a success, and its steps."""
    arena, expert = _arena(folder), ArenaExpert(*tolerances, seed)
    arena.seed, (arena.DISTANCE_SUCCESS, arena.THETA_DISTANCE_SUCCESS) = seed, tolerances
    observation, reward, has_ended = arena.reset(), 0.0, False
    while not has_ended:
        observation, reward, has_ended, _ = arena.step(expert(observation))
    return reward == _SUCCESS_REWARD, arena.step_num


def multimodal(options: Options) -> Report:
    if not (options.data and (options.data / _ARENA).is_file()):
        raise InputError(f"give --data a checkout of JuanDelAguila/pushing-multimodal, which has {_ARENA}")
    rows = []
    for name, (tolerances, episodes) in _THRESHOLDS.items():
        seeds = range(options.seed, options.seed + (options.count or episodes))
        played = run_jobs(partial(play, options.data.resolve(), tolerances), seeds, name, options.scheduler)
        steps = [count for succeeded, count in played if succeeded]
        rows.append(
            {
                "threshold": name,
                "episodes": len(played),
                "successes": len(steps),
                "mean steps of those": np.mean(steps) if steps else None,
                "left the table": sum(not succeeded and count < _STEPS for succeeded, count in played),
            }
        )
    return Report([Section("The model-free baseline's arena, within its 300 steps", rows)])
