"""gym-pusht's Push-T, on the seeds on which LeRobot evaluates."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from push_bench.report import Options, Report, Section
from push_gym import PushTExpert
from push_tools.parallel import run_jobs

_FIRST_SEED = 1000
_PER_JOB = 50
_ROWS = {"new in each episode": (1, 500), f"kept for {_PER_JOB} episodes": (_PER_JOB, 100)}
"""Each row's episodes for one expert, and in all by default."""
_FILMED, _FILM_PX, _FRAME_MS, _LAST_FRAME_MS = 3, 300, 100, 1500


@dataclass(frozen=True)
class Played:
    succeeded: bool
    steps: int
    longest_px: float


def play(env: Any, expert: PushTExpert, seed: int, frames: list[Any] | None = None) -> Played:
    (state, info), has_ended, steps_px = env.reset(seed=seed), False, []
    expert.reset()
    while not has_ended:
        before, (state, _, is_over, is_cut_short, info) = state, env.step(expert(state))
        steps_px.append(math.dist(before[:2], state[:2]))
        has_ended = is_over or is_cut_short
        if frames is not None:
            frames.append(env.render())
    return Played(bool(info["is_success"]), len(steps_px), max(steps_px))


def _environment(**settings: Any) -> Any:
    import gymnasium  # After push_gym, which says how to install it.

    return gymnasium.make("gym_pusht/PushT-v0", obs_type="state", **settings)


def _play_all(seeds: range, per_expert: int) -> list[Played]:
    played = []
    with _environment() as env:
        for first in range(0, len(seeds), per_expert):
            expert = PushTExpert(seeds[first])
            played += [play(env, expert, seed) for seed in seeds[first : first + per_expert]]
    return played


def _film(path: Path, first_seed: int) -> None:
    """The first episodes at their true speed, side by side, as the environment draws them."""
    rounds: list[list[Any]] = [[] for _ in range(_FILMED)]
    with _environment(visualization_width=_FILM_PX, visualization_height=_FILM_PX) as env:
        for seed, frames in enumerate(rounds, first_seed):
            play(env, PushTExpert(seed), seed, frames)
    count = max(map(len, rounds))
    first, *rest = (
        Image.fromarray(np.hstack([frames[min(step, len(frames) - 1)] for frames in rounds]))
        for step in range(count)
    )
    durations_ms = [_FRAME_MS] * (count - 1) + [_LAST_FRAME_MS]
    first.save(path, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0)


def push_t(options: Options) -> Report:
    first, rows = _FIRST_SEED + options.seed, []
    for name, (per_expert, episodes) in _ROWS.items():
        seeds = range(first, first + (options.count or episodes))
        jobs = [seeds[i : i + _PER_JOB] for i in range(0, len(seeds), _PER_JOB)]
        parts = run_jobs(partial(_play_all, per_expert=per_expert), jobs, name, options.scheduler)
        played = [each for part in parts for each in part]
        steps = [each.steps for each in played]
        rows.append(
            {
                "expert": name,
                "episodes": len(played),
                "successes": sum(each.succeeded for each in played),
                "mean steps": np.mean(steps),
                "median steps": np.median(steps),
                "most steps": max(steps),
                "longest step (px)": max(each.longest_px for each in played),
            }
        )
    if options.film:
        _film(options.film, first)
    return Report([Section(f"Push-T from states, seed {first} on", rows)])
