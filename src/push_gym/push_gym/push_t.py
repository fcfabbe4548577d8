"""An expert for gym-pusht's `PushT-v0`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from push_core import InputError, Pose2D, Scene
from push_core.pose import Array, from_frame, wrap
from push_core.scene.equipment import Pusher
from push_core.scene.things import Prism, Table
from push_dynamics import load_model
from push_gym.memory import Memory
from push_gym.pilot import Endless, Pilot, Stride, checked_state

_M_PER_PX = 0.001
_SIDE_PX = 512
_TEE_PX = np.array([(-60, 0), (60, 0), (60, 30), (15, 30), (15, 120), (-15, 120), (-15, 30), (-60, 30)])
_CENTROID_PX = np.array([0, 285 / 7])
_COVERAGE = 0.951  # A little over the environment's, which a rounded observation must not be taken to meet.
_LONGEST_PX = 60.0  # At a higher speed the agent swings too wide of its way.
_ROUNDING_PX = 0.01
_SCENE = Scene(
    table=Table(size=(0.56, 0.56)),  # Wider than the walls, which the T may touch.
    object=Prism(polygon=((_TEE_PX - _CENTROID_PX) * _M_PER_PX).tolist(), height=0.04),
    pusher=Pusher(radius=0.015, max_push=0.12, speed=0.25, free_speed=0.35),
)

# The agent is a PD servo with the gains 100 and 20, updated ten times in a step. This takes its position, its
# velocity and its command to the same three a step later.
_SERVO = np.linalg.matrix_power([[0.99, 0.008, 0.01], [-1.0, 0.8, 1.0], [0.0, 0.0, 1.0]], 10)
(_COASTING_S, _GAIN), (_KEPT_SHARE, _GAIN_PER_S) = _SERVO[:2, 1:]


def _pose(block: Array) -> Pose2D:
    """The T's pose in the scene, whose origin is the arena's centre. The T's own frame is at its centroid."""
    return Pose2D.of([*(from_frame(block, _CENTROID_PX) - _SIDE_PX / 2) * _M_PER_PX, wrap(block[2])])


_GOAL = Endless(_pose(np.array([256, 256, math.pi / 4])), 0.002, 0.03)


class PushTExpert:
    """Gives an action for each observation of `obs_type="state"`. The seed decides among good strategies.

    The agent moves by at most `max_step_px` in a step. What the model learns of the T is kept from one
    episode to the next.
    """

    def __init__(self, seed: int = 0, max_step_px: float = 25) -> None:
        if not max_step_px >= 1:
            raise InputError(f"max_step_px is {max_step_px}; give 1 or more")
        self._most_px = min(max_step_px, _LONGEST_PX) - _ROUNDING_PX
        stride = Stride(self._most_px * _M_PER_PX, pushing_m=0.025, last_m=0.014, within_m=(0.254, 0.254))
        self._memory = Memory(_SCENE, load_model("default"))
        self._pilot = Pilot(_SCENE, stride, self._memory, seed)
        self.reset()

    def reset(self) -> None:
        """Call this before each episode."""
        self._pilot.reset()
        self._memory.interrupt()
        self._agent: Array | None = None
        self._velocity = np.zeros(2)

    def __call__(self, observation: ArrayLike) -> Array:
        state = checked_state(observation, 5)
        agent, pose = state[:2], _pose(state[2:])
        if self._agent is not None:  # The agent's move shows what it was told, be that our action or not.
            pull = (agent - self._agent - _COASTING_S * self._velocity) / _GAIN
            self._velocity = _GAIN_PER_S * pull + _KEPT_SHARE * self._velocity
        self._agent, tip = agent, (agent - _SIDE_PX / 2) * _M_PER_PX
        self._memory.watch(tip, pose)
        tee, goal = map(_SCENE.object.footprint.placed, (pose, _GOAL.target))
        is_done = tee.intersection(goal).area > _COVERAGE * goal.area
        return self._action(agent, self._pilot.step(_GOAL, tip, pose, is_done) / _M_PER_PX)

    def _action(self, agent: Array, step: Array) -> Array:
        """The command that moves the agent by `step`, or as nearly as one inside the arena can."""
        coasting = _COASTING_S * self._velocity
        bounds = coasting - _GAIN * agent, coasting + _GAIN * (_SIDE_PX - agent)
        steps = np.clip(np.linspace(step, 0 * step, 21), *bounds)
        step = steps[np.maximum(np.hypot(*steps.T), self._most_px + 1e-6).argmin()]
        return np.clip(agent + (step - coasting) / _GAIN, 0, _SIDE_PX).astype(np.float32)
