"""Episodes of an expert in either environment."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import gymnasium
import numpy as np
from pydantic import BaseModel, ConfigDict

from push_core import InputError, Scene
from push_core.files.documents import readable_up_to
from push_core.pose import Array
from push_gym.planar_push import PlanarPushExpert
from push_gym.push_t import PushTExpert

SETTINGS_VERSION = 1
_SEEDS = 2**31, 2**32  # Evaluations use small seeds, and should not meet the starts of the training data.
_ATTEMPTS = 10


class Settings(BaseModel):
    """What decides the content of every episode. `scene` is that of `planar-push`, as YAML."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Annotated[int, readable_up_to(SETTINGS_VERSION)] = SETTINGS_VERSION
    environment: Literal["push-t", "planar-push"]
    seed: int = 0
    image_px: int = 96
    max_step_px: float = 25
    scene: str | None = None

    def make(self) -> gymnasium.Env[Any, Any]:
        """The environment, with images."""
        if self.environment == "push-t":
            size: dict[str, Any] = {"observation_width": self.image_px, "observation_height": self.image_px}
            return gymnasium.make("gym_pusht/PushT-v0", obs_type="pixels_agent_pos", **size)
        scene = Scene.parse(self.scene) if self.scene else None
        return gymnasium.make("push_gym/PlanarPush-v0", scene=scene, obs_type="image", image_px=self.image_px)

    def expert(self, env: gymnasium.Env[Any, Any], seed: int) -> PushTExpert | PlanarPushExpert:
        return (
            PushTExpert(seed, self.max_step_px)
            if self.environment == "push-t"
            else PlanarPushExpert(env, seed)
        )

    def check(self) -> None:
        """Raise the error that every episode would end with, if there is one."""
        with self.make() as env:
            env.reset(seed=0)
            self.expert(env, 0)


@dataclass(frozen=True)
class Demonstration:
    """N steps after `reset(seed=seed)`. Each has the image and the state before it, its action and reward.

    A state is the tip's x and y, then the object's pose, and then the goal's, if that varies.
    """

    seed: int
    images: Array
    states: Array
    actions: Array
    rewards: Array


def expert_episode(settings: Settings, number: int) -> Demonstration:
    """A successful episode, decided by the settings and its number alone. One that fails is drawn again."""
    rng = np.random.default_rng([settings.seed, number])
    with settings.make() as env:
        for _ in range(_ATTEMPTS):
            seed, strategy = rng.integers(*_SEEDS, 2).tolist()
            if demonstration := _attempt(settings, env, seed, strategy):
                return demonstration
    raise InputError(
        f"the expert failed {_ATTEMPTS} episodes in a row; it needs longer steps, or room round the object"
    )


def _attempt(
    settings: Settings, env: gymnasium.Env[Any, Any], seed: int, strategy: int
) -> Demonstration | None:
    is_ours, steps = settings.environment == "planar-push", []
    expert = settings.expert(env, strategy)
    seen, info = env.reset(seed=seed)
    while True:
        state = info["state"] if is_ours else np.append(info["pos_agent"], info["block_pose"])
        image, action = seen["image" if is_ours else "pixels"], expert(state)
        seen, reward, has_ended, is_cut_short, info = env.step(action)
        steps.append((image, state, action, reward))
        if has_ended or is_cut_short:
            columns = map(np.array, zip(*steps, strict=True))
            return Demonstration(seed, *columns) if info["is_success"] else None
