"""Our simulator as a Gymnasium environment, and experts for it and for Push-T.

Importing this registers `push_gym/PlanarPush-v0` and `gym_pusht/PushT-v0`.
"""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # Its greeting would spoil JSON on standard output.

try:
    import gym_pusht  # noqa: F401
    import gymnasium
except ModuleNotFoundError as missing:
    from push_core import InputError

    raise InputError(f'this needs {missing.name}; in the clone, run pip install ".[gym]"') from None

from push_gym.planar_push import MAX_STEPS, PlanarPushEnv, PlanarPushExpert
from push_gym.push_t import PushTExpert

gymnasium.register(
    "push_gym/PlanarPush-v0", "push_gym.planar_push:PlanarPushEnv", max_episode_steps=MAX_STEPS
)

__all__ = ["PlanarPushEnv", "PlanarPushExpert", "PushTExpert"]
