"""`PlanarPush-v0`: any scene in our simulator, and the expert for it."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict
from numpy.typing import ArrayLike

from push_arm.motion.room import Block, Blocks
from push_controller import Aim, PoseGoal, random_pose
from push_controller.goals.pose_goal import POSITION_TOLERANCE_M, YAW_TOLERANCE_RAD
from push_controller.goals.random_pose import Region
from push_core import InputError, Obstacle, Pose2D, Scene
from push_core.pose import Array
from push_dynamics import load_model
from push_gym.memory import Memory
from push_gym.pictures import top_view
from push_gym.pilot import Endless, Pilot, Stride, checked_state
from push_sim.kinect.camera import HEIGHT, WIDTH, Kinect
from push_sim.physics import Physics
from push_sim.starts import named_object
from push_sim.truth import MAX_TILT_RAD
from push_sim.world import STEP_S, World

RATE_HZ = 10
MAX_STEPS = 600
_OBS_TYPES = ("state", "image", "depth")
_AT_REST_M = 0.0001
_START_GAP_M = 0.01
_RENDERED_PX = 512
_REWARD_SCALE_M = 0.1
_DRAWS = 1000
_SURE_SHARE = 0.999  # Of the tolerances, so that a rounded state is not taken to meet them.


class PlanarPushEnv(gymnasium.Env[Any, Array]):
    """Push an object from a random pose to a random goal, with a tip that is never lifted.

    An action is the tip's velocity along x and y, as a share of the scene's `pusher.speed`. The state is the
    tip's x and y, the object's pose and the goal's. `region` holds the starts and the goals. Without
    `physics`, each episode draws its own. Of several objects, the first or the named one is pushed.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE_HZ}  # noqa: RUF012

    def __init__(
        self,
        scene: Scene | str | Path | None = None,
        obs_type: str = "state",
        render_mode: str | None = None,
        physics: Physics | None = None,
        region: Region | None = None,
        name: str = "",
        position_tolerance_m: float = POSITION_TOLERANCE_M,
        yaw_tolerance_rad: float = YAW_TOLERANCE_RAD,
        image_px: int = 96,
    ) -> None:
        if obs_type not in _OBS_TYPES:
            raise InputError(f"obs_type is {obs_type!r}; choose from {', '.join(_OBS_TYPES)}")
        if not 8 <= image_px <= 2048:
            raise InputError(f"image_px is {image_px}; give 8 to 2048")
        scene = scene if isinstance(scene, Scene) else Scene.load(scene) if scene else Scene.example()
        if obs_type == "depth" and scene.camera is None:
            raise InputError('obs_type="depth" needs a scene with a camera section')
        self._cell = scene = scene.replace(pusher={**dict(scene.pusher), "lifts": False})
        self._name = named_object(scene, name or next(iter(scene.prisms)))
        self.scene = scene.focus(self._name, scene.stated_poses)
        self.goal = PoseGoal(Pose2D(0, 0, 0), position_tolerance_m, yaw_tolerance_rad)
        self.render_mode = render_mode
        self._obs_type, self._physics, self._region, self._image_px = obs_type, physics, region, image_px
        self._closing = ExitStack()

        self.action_space = Box(-1.0, 1.0, (2,), np.float32)
        x, y = np.array(scene.table.size) / 2 + np.hypot(*self.scene.object.footprint.outline.T).max()
        self._most = most = np.array([x, y, x, y, math.pi, x, y, math.pi], np.float32)
        known: dict[str, Any] = {"tip": Box(-most[:2], most[:2]), "goal": Box(-most[5:], most[5:])}
        self.observation_space = {
            "state": Box(-most, most),
            "image": Dict(image=Box(0, 255, (image_px, image_px, 3), np.uint8), **known),
            "depth": Dict(depth=Box(0, 65535, (HEIGHT, WIDTH), np.uint16), **known),
        }[obs_type]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """`options` may give the `start` and the `goal`, each as x, y and yaw."""
        super().reset(seed=seed)
        rng, scene, options = self.np_random, self.scene, options or {}
        if unknown := options.keys() - {"start", "goal"}:
            raise InputError(f"there is no option {unknown.pop()!r}; choose from start and goal")
        start, target = (
            Pose2D.of(options[key]) if key in options else random_pose(scene, rng, self._region)
            for key in ("start", "goal")
        )
        self.goal = PoseGoal(target, self.goal.position_tolerance_m, self.goal.yaw_tolerance_rad)
        self.goal.check(scene)
        PoseGoal(start).check(scene)
        self.close()
        physics = self._physics or Physics.of_paper(rng)
        self._world = self._closing.enter_context(World(self._cell, physics, {self._name: start}))
        places = np.insert(rng.uniform(-0.5, 0.5, (_DRAWS, 2)) * scene.table.size, 2, scene.tip_height_m, 1)
        rooms_m = self._room_m(places, (*scene.obstacles, scene.object.at(start)))
        self._world.place_tip(tuple(places[np.minimum(rooms_m, _START_GAP_M).argmax()].tolist()))
        if self._obs_type == "depth":
            self._kinect = Kinect(self._cell, int(rng.integers(2**31)))
        return self._observe(is_success=False)

    def step(self, action: ArrayLike) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The tip stops at an obstacle and at the table's edge. The episode ends if the object is lost."""
        if np.shape(action) != (2,) or not np.isfinite(action).all():
            raise InputError(f"the action should be two numbers from -1 to 1, not {action!r}")
        world, scene, footprint = self._world, self.scene, self.scene.object.footprint
        before, shares = world.object_pose(self._name), np.asarray(action, float)
        move = np.append(shares, 0.0) / max(math.hypot(*shares), 1.0) * scene.pusher.speed / RATE_HZ
        way = world.tip() + np.linspace(0 * move, move, round(1 / RATE_HZ / STEP_S) + 1)[1:]
        is_free = np.logical_and.accumulate(self._room_m(way, self._cell.obstacles) >= 0)
        for place, may_go in zip(way.tolist(), is_free, strict=True):
            world.step(tuple(place) if may_go else None)

        pose = world.object_pose(self._name)
        aim, is_lost = self.goal.aim(scene, pose, None), world.object_tilt_rad() > MAX_TILT_RAD
        is_lost = is_lost or bool(scene.table.margins_m(footprint.placed(pose).centroid.coords[0]) < 0)
        is_at_rest = footprint.shift_m(before, pose) < _AT_REST_M
        is_success = aim.is_within_tolerance(pose) and is_at_rest and not is_lost
        distance_m, angle_rad = aim.errors(pose)
        nearness = math.exp(-(distance_m + footprint.lever_m * angle_rad) / _REWARD_SCALE_M)
        reward = 1.0 if is_success else -float(MAX_STEPS) if is_lost else nearness - 1.0
        observation, info = self._observe(is_success)
        return observation, reward, is_success or is_lost, False, info

    def render(self) -> Any:
        return self._picture(_RENDERED_PX) if self.render_mode else None

    def close(self) -> None:
        self._closing.close()

    def _room_m(self, tips: Array, things: tuple[Obstacle, ...]) -> Array:
        gaps_m = Blocks([*map(Block.of, things)], self.scene.pusher).gaps(tips)
        return np.minimum(gaps_m, self.scene.table.margins_m(tips[:, :2]))

    def _picture(self, side_px: int) -> Array:
        poses, tip = self._world.object_poses(), np.array(self._world.tip()[:2])
        others = self._cell.focus(self._name, poses).obstacles
        return top_view(self.scene, others, poses[self._name], self.goal.target, tip, side_px)

    def _observe(self, is_success: bool) -> tuple[Any, dict[str, Any]]:
        world, (x, y, yaw) = self._world, self.goal.target
        values = [*world.tip()[:2], *world.object_pose(self._name), x, y, math.remainder(yaw, math.tau)]
        state = np.clip(np.array(values, np.float32), -self._most, self._most)
        info = {"is_success": is_success, "state": state.copy()}
        if self._obs_type == "state":
            return state, info
        is_depth = self._obs_type == "depth"
        seen = (
            self._kinect.render(world.object_poses(), world.tip())
            if is_depth
            else self._picture(self._image_px)
        )
        return {self._obs_type: seen, "tip": state[:2], "goal": state[5:]}, info


class PlanarPushExpert:
    """Gives an action for each state. Of the environment it reads only the scene and the tolerances."""

    def __init__(self, env: gymnasium.Env[Any, Any], seed: int = 0) -> None:
        if not isinstance(inner := env.unwrapped, PlanarPushEnv):
            raise InputError("PlanarPushExpert needs push_gym/PlanarPush-v0; for Push-T use PushTExpert")
        self._scene, self._asked = inner.scene, inner.goal.aim(inner.scene, inner.goal.target, None)
        self._step_m, self._seeds = self._scene.pusher.speed / RATE_HZ, np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        """Call this before each episode. The physics may be new, so the object is learned afresh."""
        pusher = self._scene.pusher
        scene = self._scene.replace(pusher={**dict(pusher), "free_speed": min(1.3 * pusher.speed, 1.0)})
        self._memory = Memory(scene, load_model("default"))
        stride = Stride(self._step_m, last_m=0.003)
        self._pilot = Pilot(scene, stride, self._memory, int(self._seeds.integers(2**31)))

    def __call__(self, observation: ArrayLike) -> Array:
        state, asked = checked_state(observation, 8), self._asked
        tip, pose, target = state[:2], Pose2D.of(state[2:5]), Pose2D.of(state[5:])
        tolerances = _SURE_SHARE * asked.position_tolerance_m, _SURE_SHARE * asked.yaw_tolerance_rad
        is_done = Aim(target, *tolerances).is_within_tolerance(pose)
        self._memory.watch(tip, pose)
        step = self._pilot.step(Endless(target, *tolerances), tip, pose, is_done)
        return np.clip(step / self._step_m, -1, 1).astype(np.float32)
