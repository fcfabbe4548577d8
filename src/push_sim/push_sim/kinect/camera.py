"""A simulated Kinect 360 that looks at the table from the scene's camera pose."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from push_arm.arm import Position
from push_arm.models import arm_model
from push_core import Footprint, Obstacle, Pose2D, Scene
from push_core.pose import Array
from push_core.scene.equipment import LensCorrection, Stick
from push_perception import Intrinsics
from push_perception.camera import View, scene_camera
from push_perception.lens import raw_pixels, true_slopes
from push_sim.kinect.noise import DepthNoise, StereoNoise, fill_holes
from push_sim.kinect.raycast import draw_ball, draw_prism, draw_soft_prism

WIDTH, HEIGHT = 640, 480
FRAME_PERIOD_S = 1 / 30
_PRINCIPAL_POINT = (317.4, 234.3)
_AT_REST_M = 1e-5
_FAR_M = 10.0
_FLOOR_M = -0.75
_TABLE_THICKNESS_M = 0.04
_OVERSAMPLING = 2.3
LAB_LENS = {
    "focal_scale": 0.981,
    "depth_scale": 1.02,
    "principal_shift": [0.006, -0.008],
    "radial": [-0.05, 0.08],
}
"""Keys of a scene's camera, for one that differs from its `camera_info` as much as a lab's may."""
Poses = Pose2D | Mapping[str, Pose2D] | None
"""The pose of the only object, or poses by name. An object that has none is not drawn."""


@dataclass(frozen=True)
class Flaws:
    """What is wrong with a camera, unknown to the scene. Directions are drawn from the seed.

    `warp_m` is the range of a smooth depth error across the table. The camera really stands `shift_m` and
    `turn_rad` from its pose in the scene. The object's top edges appear with the radius `rounding_m`, and its
    faces swollen by `bulge_m`. A `stereo` camera has a RealSense's noise. Its driver may fill holes.
    `slide_m` along the table and `pan_rad` about the vertical move the camera so that it sees the same plane.
    """

    warp_m: float = 0.0
    shift_m: float = 0.0
    turn_rad: float = 0.0
    rounding_m: float = 0.0
    bulge_m: float = 0.0
    stereo: bool = False
    fills_holes: bool = False
    slide_m: float = 0.0
    pan_rad: float = 0.0


class Kinect:
    """Renders VGA depth. `clutter` stands on the table but is not in the scene, which may be replaced.

    `hand` is `holder`, `flange` or `hand`: by default the robot's mount, or the holder if there is no robot.
    `intrinsics` is what a driver would report. The true lens differs from it as the scene's camera says.
    """

    def __init__(
        self,
        scene: Scene,
        seed: int = 0,
        clutter: Sequence[Obstacle] = (),
        flaws: Flaws | None = None,
        hand: str | None = None,
    ) -> None:
        camera, flaws, rng = scene_camera(scene), flaws or Flaws(), np.random.default_rng(seed)
        halves = zip(_PRINCIPAL_POINT, camera.field_of_view, strict=True)
        focal_px = min(half_px / math.tan(angle / 2) for half_px, angle in halves)
        self.scene = scene
        reported_px = focal_px / camera.focal_scale
        self.intrinsics = Intrinsics(reported_px, reported_px, *_PRINCIPAL_POINT)
        self._depth_scale = camera.depth_scale
        cx, cy = raw_pixels(self.intrinsics, np.array(camera.principal_shift)).tolist()
        self._canvas = pinhole = Intrinsics(focal_px, focal_px, cx, cy, shape=(HEIGHT, WIDTH))
        self._sources: Array | None = None
        if any(camera.radial):
            self._canvas, self._sources = _distorting_canvas(self.intrinsics, camera)
        self.table_from_camera = pose = camera.matrix
        shift, axis = (vector / np.linalg.norm(vector) for vector in rng.standard_normal((2, 3)))
        pose[:3, 3] += flaws.shift_m * shift
        pose[:3, :3] = Rotation.from_rotvec(flaws.turn_rad * axis).as_matrix() @ pose[:3, :3]
        pose[:2, 3] += flaws.slide_m * shift[:2] / np.linalg.norm(shift[:2])
        pan = Rotation.from_euler("z", math.copysign(flaws.pan_rad, axis[2]))
        pose[:3, :3] = pan.as_matrix() @ pose[:3, :3]
        self._view = View.of(pose, self._canvas)
        self._hand = _hand_shape(scene, hand or (scene.robot.stick.mount if scene.robot else "holder"))
        self._clutter = tuple(clutter)
        self._flaws = flaws
        self._noise = (StereoNoise if flaws.stereo else DepthNoise)(pinhole, rng)
        self._drawn: Scene | None = None
        self._soft: dict[str, tuple[Pose2D, Array]] = {}
        self._warp_m = flaws.warp_m * self._unit_warp(rng) if flaws.warp_m else None

    def set_clutter(self, clutter: Sequence[Obstacle]) -> None:
        self._clutter, self._drawn = tuple(clutter), None

    def render(self, poses: Poses, tip: Position | None, extra_m: Array | None = None) -> Array:
        """(480, 640) uint16 millimetres, 0 where unknown. Arguments are as for `ideal`."""
        depth_m = self.ideal(poses, tip, extra_m)
        if self._warp_m is not None:
            depth_m += self._warp_m
        if self._sources is not None:
            depth_m = depth_m.take(self._sources)
        depth_m /= self._depth_scale
        depth_mm = self._noise.apply(depth_m)
        if self._flaws.fills_holes:
            fill_holes(depth_mm)
        return depth_mm

    def ideal(self, poses: Poses, tip: Position | None, extra_m: Array | None = None) -> Array:
        """Exact float32 metres, leaving out the objects, or the pusher and its hand, where given None.

        The image is a pinhole's, and finer than VGA if the lens distorts. `extra_m` is exact depth of
        anything else in the same image; 0, NaN or inf where empty.
        """
        scene, view = self.scene, self._view
        if scene is not self._drawn:
            self._background_m, self._drawn, self._soft = self._bare_table(), scene, {}
            self._prisms = scene.prisms
            for prism in (*scene.obstacles, *self._clutter):
                draw_prism(self._background_m, view, prism.footprint, prism.pose, 0.0, prism.height)
        if not isinstance(poses, Mapping):
            poses = {} if poses is None else {next(iter(self._prisms)): poses}
        depth_m = self._background_m.copy()
        for name, pose in poses.items():
            if self._flaws.rounding_m or self._flaws.bulge_m:
                np.minimum(depth_m, self._with_soft_object(name, pose), out=depth_m)
            else:
                draw_prism(depth_m, view, self._prisms[name].footprint, pose, 0.0, self._prisms[name].height)
        if tip is not None:
            x, y, z = tip
            stick = scene.robot.stick if scene.robot else Stick()
            hand, hand_height_m = self._hand
            rod = Footprint.disc(scene.pusher.rod_radius_m)
            end_m = z if scene.pusher.is_ball else z - scene.pusher.radius
            draw_ball(depth_m, view, tip, scene.pusher.radius)
            draw_prism(depth_m, view, rod, (x, y, 0.0), end_m, z + stick.length)
            draw_prism(depth_m, view, hand, (x, y, 0.0), z + stick.length, z + stick.length + hand_height_m)
        if extra_m is not None:
            np.minimum(depth_m, extra_m, out=depth_m, where=extra_m > 0)
        return depth_m

    def _with_soft_object(self, name: str, pose: Pose2D) -> Array:
        """A soft object takes far longer to draw than all else, so its image is kept while it rests."""
        prism, flaws = self._prisms[name], self._flaws
        if name not in self._soft or prism.footprint.shift_m(self._soft[name][0], pose) > _AT_REST_M:
            self._soft[name] = pose, self._background_m.copy()
            draw_soft_prism(self._soft[name][1], self._view, prism, pose, flaws.rounding_m, flaws.bulge_m)
        return self._soft[name][1]

    def _bare_table(self) -> Array:
        view = self._view
        v, u = np.indices(self._canvas.shape or (), sparse=True)
        falls = np.maximum(-(view.rays[2, 0] * u + view.rays[2, 1] * v + view.rays[2, 2]), 1e-6)
        depth_m = np.minimum((view.position[2] - _FLOOR_M) / falls, _FAR_M).astype(np.float32)
        draw_prism(depth_m, view, self.scene.table.footprint, (0, 0, 0), -_TABLE_THICKNESS_M, 0.0)
        return depth_m

    def _unit_warp(self, rng: np.random.Generator) -> Array:
        """A random cubic over the image, with mean 0 and range 1 on the table."""
        points = self._canvas.points(self._bare_table()) @ self.table_from_camera[2, :3]
        on_table = np.abs(points + self._view.position[2]) < 0.001
        b, a = np.ogrid[-1 : 1 : on_table.shape[0] * 1j, -1 : 1 : on_table.shape[1] * 1j]
        warp = np.zeros(on_table.shape)
        for i in range(4):
            warp += a**i * np.polyval(rng.standard_normal(4 - i), b)
        return ((warp - warp[on_table].mean()) / np.ptp(warp[on_table])).astype(np.float32)


def _distorting_canvas(reported: Intrinsics, lens: LensCorrection) -> tuple[Intrinsics, Array]:
    """A finer pinhole camera to draw with, and the flat index in its image of each of the Kinect's pixels."""
    slopes = true_slopes(lens, reported.points(np.ones((HEIGHT, WIDTH)))[..., :2])
    focal_px = _OVERSAMPLING * reported.fx * lens.focal_scale
    pixels = np.rint(focal_px * slopes).astype(int)
    cx, cy = (-pixels.min(axis=(0, 1))).tolist()
    columns, rows = pixels[..., 0] + cx, pixels[..., 1] + cy
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    return Intrinsics(focal_px, focal_px, cx, cy, shape=shape), np.ravel_multi_index((rows, columns), shape)


def _hand_shape(scene: Scene, hand: str) -> tuple[Footprint, float]:
    """The footprint and height of what holds the stick: a tool holder, the arm's wrist, or its gripper."""
    model = arm_model(scene)
    return {
        "holder": (Footprint.disc(0.025), 0.05),
        "flange": (Footprint.disc(model.flange_radius_m), model.wrist_height_m),
        "hand": (Footprint.box(*model.hand_size_m[:2]), model.hand_size_m[2]),
    }[hand]
