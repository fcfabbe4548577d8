"""`push bench arm --film`: one episode of the arm's suite as an animation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from push_arm.jointed.description import STICK_LINK, scene_robot
from push_arm.jointed.kinematics import TIP_LINK, Chain
from push_bench.cases import Case
from push_core import Pose2D
from push_core.pose import Array, from_frame, pose_errors
from push_sim.arm.body import load_robot
from push_sim.bullet import pybullet
from push_sim.world import STEP_S, World
from push_tools.output import progress

_SIZE_PX = (640, 440)
_OVERSAMPLING = 2
_SPEED_UP, _FRAME_MS, _LAST_FRAME_MS = 2, 100, 2500
_EYE, _FOCUS = (0.85, -0.75, 0.75), (0.0, 0.14, 0.235)
_INK, _WHITE, _GREY, _GOAL = "#22303c", (0.97, 0.97, 0.98, 1), (0.6, 0.62, 0.66, 1), (0.1, 0.62, 0.42, 1)
_LINE_M = 0.004


class _Studio:
    """The episode's world, with the robot's visual meshes and the target's outline."""

    def __init__(self, world: World, urdf: str, target: Pose2D) -> None:
        self._world, self._target, client = world, target, world.client
        self._chain = Chain(urdf)
        self._robot = load_robot(world, urdf, "visual")
        joints = [
            client.getJointInfo(self._robot, index) for index in range(client.getNumJoints(self._robot))
        ]
        self._joints = [joint[0] for joint in joints if joint[1].decode() in self._chain.names]
        for joint in joints:
            if joint[12].decode() not in (STICK_LINK, TIP_LINK):
                client.changeVisualShape(self._robot, joint[0], rgbaColor=_WHITE)
        corners = from_frame(target, world.scene.object.footprint.outline)
        for start, end in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            (dx, dy), middle = end - start, (*(start + end) / 2, 0.0)
            self._box((np.hypot(dx, dy) + 3 * _LINE_M, 3 * _LINE_M, 0.001), middle, np.arctan2(dy, dx), _GOAL)
        x, y, z = scene_robot(world.scene).base.position
        self._box((0.24, 0.3, 0.04), (x, y + 0.04, z - 0.02), 0.0, _GREY)

    def _box(
        self, size: tuple[float, ...], position: tuple[float, ...], yaw: float, colour: tuple[float, ...]
    ) -> None:
        client = self._world.client
        shape = client.createVisualShape(pybullet.GEOM_BOX, halfExtents=np.divide(size, 2), rgbaColor=colour)
        client.createMultiBody(0, -1, shape, position, pybullet.getQuaternionFromEuler((0, 0, yaw)))

    def draw(self, time_s: float, angles: Array, pose: Pose2D) -> Image.Image:
        world, (width, height) = self._world, np.multiply(_SIZE_PX, _OVERSAMPLING).tolist()
        world.client.resetJointStatesMultiDof(self._robot, self._joints, angles[:, None].tolist())
        world.place_object(pose)
        x, y, z = self._chain.tips(angles).tolist()
        world.place_tip((x, y, z))
        view = pybullet.computeViewMatrix(_EYE, _FOCUS, (0, 0, 1))
        lens = pybullet.computeProjectionMatrixFOV(44, width / height, 0.1, 5)
        pixels = world.client.getCameraImage(
            width,
            height,
            view,
            lens,
            lightDirection=(0.6, -1, 1.6),
            lightAmbientCoeff=0.5,
            lightDiffuseCoeff=0.5,
        )[2]
        frame = Image.fromarray(np.asarray(pixels, np.uint8).reshape(height, width, 4)[..., :3]).reduce(
            _OVERSAMPLING
        )
        distance_m, angle_rad = pose_errors(pose, self._target)
        left = f"{1000 * distance_m:.1f} mm and {np.degrees(angle_rad):.1f}° to go"
        caption = f"{time_s:.1f} s, shown at {_SPEED_UP}x\n{left}"
        ImageDraw.Draw(frame).text((16, 12), caption, _INK, ImageFont.load_default(17))
        return frame


def film(path: Path, case: Case, urdf: str, steps: Sequence[tuple[Array, Pose2D]]) -> None:
    """`steps` holds the joints and the object after each step of the simulation."""
    shown = [*range(0, len(steps), round(_SPEED_UP * _FRAME_MS / 1000 / STEP_S)), len(steps) - 1]
    with World(case.scene) as world:
        studio = _Studio(world, urdf, case.goal.target)
        frames = [studio.draw(step * STEP_S, *steps[step]) for step in progress(shown, "frames")]
    palette = frames[0].quantize(96)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    durations_ms = [_FRAME_MS] * (len(frames) - 1) + [_LAST_FRAME_MS]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations_ms, loop=0)
