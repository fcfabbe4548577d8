"""Playing the model-free baseline's arena from its noisy observations alone."""

import math

import numpy as np

from push_controller import Rollout
from push_core import Pose2D, Scene
from push_core.pose import Array, compose, into_frame, pose_errors, wrap
from push_core.scene.equipment import Pusher
from push_core.scene.things import Prism, Table
from push_dynamics import History, Query, load_model
from push_gym.pilot import Endless, Pilot, Stride

_UNITS = np.array([0.3, 0.175, math.pi])
_NOISE = np.array([0.001, 0.001, 0.02])  # Of each observation, and also of an episode's bias.
_LEVELS, _LEVEL_M = 5, 0.02 / 30  # An axis moves by a whole number of levels in a step.
_SIDES_M = np.array([0.10, 0.12])  # The true ones are up to 5 mm off.
_SCENE = Scene(
    table=Table(size=(0.64, 0.38)),  # The box's corners may overhang the arena.
    object=Prism(box=_SIDES_M.tolist(), height=0.07),
    pusher=Pusher(radius=0.0125, max_push=0.12, speed=0.11, free_speed=0.14),
)
_STRIDE = Stride((_LEVELS + 0.4) * _LEVEL_M, within_m=(0.282, 0.157), order=math.inf)
_STD_M = 0.0005
_TIP_GAIN = 0.25
_MISFIT_M = 0.005
_DRIFT_PER_M = np.array([0.15, 0.15, 2.0])
_DRIFT_BESIDE_M = 0.001
_CORNER_M, _CORNER_PUSHES = 0.006, 0.4
_FADING = 0.8
_SURE_SHARE, _SHRINKING = 0.85, 0.7
_RESTING_STEPS = 9


def near_corners(rollout: Rollout) -> Array:
    """A push that is aimed near a corner may miss the true box, or slip off it."""
    starts, ends = rollout.local_pushes[..., :2], rollout.local_pushes[..., 2:]
    touches = ends + (starts - ends) * (rollout.engaged_m / (rollout.strokes_m + 1e-12))[..., None]
    inside_m = (_SIDES_M / 2 - np.abs(touches)).max(axis=-1)
    return _CORNER_PUSHES * (np.clip(2 - 2 * inside_m / _CORNER_M, 0, 1) * rollout.active).sum(axis=1)


class Filter:
    """A Kalman filter for each coordinate of the box, which the model moves while the tip pushes it.

    The box's true size is unknown. `misfit` is what must be added to `tip` for it to touch the nominal box.
    """

    def __init__(self, tip: Array, pose: Array) -> None:
        self.tip, self.pose, self.misfit = tip, pose, np.zeros(2)
        self._variances, self._is_touching = _NOISE**2, True
        self._model = load_model("default")

    def add(self, move: Array, tip: Array, pose: Array) -> None:
        """Take the tip's commanded move, and the observation after it."""
        gap_m, outward = self._gap(self.tip)
        closing_m, drift_m = -float(move @ outward), _DRIFT_BESIDE_M * (gap_m < _MISFIT_M and move.any())
        self._is_touching = gap_m < (_MISFIT_M if self._is_touching else closing_m / 2) and closing_m >= 0
        if self._is_touching and closing_m > 0:
            start = self.tip - (gap_m - 1e-5) * outward
            push = into_frame(self.pose, [start, start + move]).reshape(1, 1, 4)
            query = Query(_SCENE.object.footprint, _SCENE.contact_radius_m, History(), push)
            self.pose, drift_m = (
                compose(self.pose, self._model.rollout(query).motions[0, 0]),
                math.hypot(*move),
            )
        self._variances += (_DRIFT_PER_M * drift_m) ** 2
        gains, surprise = self._variances / (self._variances + _NOISE**2), pose - self.pose
        self.pose = self.pose + gains * np.append(surprise[:2], wrap(surprise[2]))
        self._variances *= 1 - gains
        self.tip = self.tip + move + _TIP_GAIN * (tip - self.tip - move)
        gap_m, outward = self._gap(self.tip)
        self.misfit = -gap_m * outward if self._is_touching else _FADING * self.misfit

    def _gap(self, tip: Array) -> tuple[float, Array]:
        """The tip's gap to the box, and the direction in which that grows."""
        distances_m = _SCENE.object.footprint.distances(into_frame(self.pose, tip + 1e-6 * np.eye(3, 2, -1)))
        return float(distances_m[0]) - _SCENE.contact_radius_m, (distances_m[1:] - distances_m[0]) / 1e-6


class ArenaExpert:
    """For one episode. If the box rests at the target and the episode goes on, it aims again more finely."""

    def __init__(self, position_m: float, yaw_rad: float, seed: int) -> None:
        self._tolerances = np.array([position_m, yaw_rad])
        self._pilot = Pilot(_SCENE, _STRIDE, load_model("default"), seed, _STD_M)
        self._filter: Filter | None = None
        self._move, self._share, self._rested = np.zeros(2), _SURE_SHARE, 0

    def __call__(self, observation: Array) -> Array:
        target, pose, tip = observation[:3] * _UNITS, observation[3:6] * _UNITS, observation[6:] * _UNITS[:2]
        self._filter = seen = self._filter or Filter(tip, pose)
        seen.add(self._move, tip, pose)
        if self._rested > _RESTING_STEPS:
            self._share, self._rested = _SHRINKING * self._share, 0
        is_done = self._rested > 0 or bool(
            np.less(pose_errors(seen.pose, target), self._share * self._tolerances).all()
        )
        self._rested += is_done
        position_m, yaw_rad = (self._share * self._tolerances).tolist()
        goal = Endless(Pose2D.of(target), position_m, yaw_rad, (near_corners,))
        step = self._pilot.step(goal, seen.tip + seen.misfit, Pose2D.of(seen.pose), is_done)
        step = _STRIDE.bounded(seen.tip + step) - seen.tip
        levels = np.clip(np.rint(step / _LEVEL_M), -_LEVELS, _LEVELS).astype(int)
        self._move = levels * _LEVEL_M
        return levels + _LEVELS
