"""The steps of a calibration: three touches by hand, then the ball shown to the camera."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from push_arm import Unplannable
from push_arm.jointed.description import scene_robot
from push_arm.jointed.kinematics import Chain
from push_arm.motion.room import transit_height_m
from push_core import ErrorCode, InputError, PushError, Scene
from push_core.pose import Array
from push_core.scene.editing import Changes, changed_scene
from push_core.scene.equipment import LensCorrection
from push_perception.calibration.ball import MIN_RADIUS_PX, Ball, BallNotSeen, ball_candidates, ball_centre
from push_perception.calibration.camera_fit import (
    CameraEstimate,
    CameraFit,
    check_spread,
    fit_camera,
    rough_camera,
    table_points,
)
from push_perception.calibration.transforms import transformed
from push_perception.detection.plane import find_table
from push_perception.lens import rectifier
from push_perception.tracking.height_map import ExpectedTable
from push_tools.calibration.cell import Cell, Mover, Person, Sample
from push_tools.calibration.places import region_points, short_tour, spread_places
from push_tools.calibration.touches import TouchPlan, touches_for

Progress = Callable[[Iterable[Array], str], Iterable[Array]]

_SOMEWHERE = {"position": [0.01, 0.02, 0.03], "orientation": [0.1, 0.3, 0.3, 0.9]}
_SEARCH_VIEWS, _SEARCH_FRAMES = 16, 3
_VIEWS, _VIEW_FRAMES = 40, 8
_STRIDE = 3
_PLANE_COLUMNS = 100
_MAX_MOTION_M = 0.0003
_MAX_ARRIVAL_TRIES = 3
_MAX_REST_TRIES = 5
_SIGHT = (
    "the camera must see the ball under the wrist, so let it look in from across the table, at least 25° "
    "from upright and 0.6 m away, or fit a longer stick"
)
_GO_AHEAD = (
    "Guide the ball to about 0.2 m above the middle of the table, with the stick upright. Take away the "
    "stops, the object and all else that the scene does not list. Hand the arm back to its driver "
    "(in Desk, choose Execution), and stand clear "
    "with the stop button in hand. The arm will move slowly over the whole table."
)


@dataclass(frozen=True)
class Calibration:
    """`changes` are what the scene file needs to become `scene`. `skipped` counts views by their flaw.

    A scene with a marker has no camera to `fit`.
    """

    scene: Scene
    changes: Changes
    fit: CameraFit | None
    skipped: Counter[str]


def sample_changes(scene: Scene) -> Changes:
    """An example of the keys that a calibration of this scene writes."""
    camera = {**_SOMEWHERE, "error": 0.001, "focal_scale": 1.01, "radial": [0.01, 0.02]}
    return {"robot": {"base": _SOMEWHERE, "calibrated": True}} | ({} if scene.marker else {"camera": camera})


def placement(matrix: Array) -> dict[str, Any]:
    """A frame as the scene file has it, to a hundredth of a millimetre."""
    quaternion = Rotation.from_matrix(matrix[:3, :3]).as_quat(canonical=True)
    return {
        "position": (matrix[:3, 3].round(5) + 0).tolist(),
        "orientation": (quaternion.round(6) + 0).tolist(),
    }


class Procedure:
    """`chain` is the arm as it stands in `scene`, whose base need only be roughly right."""

    def __init__(
        self,
        scene: Scene,
        chain: Chain,
        cell: Cell,
        person: Person,
        progress: Progress = lambda places, _: places,
    ) -> None:
        self._scene = scene.replace(camera=None)
        self._old_depth_scale = scene.camera.depth_scale if scene.camera else 1.0
        self._chain = chain
        self._base_from_chain = np.linalg.inv(scene_robot(scene).base.matrix)
        self._cell = cell
        self._person = person
        self._progress = progress
        self._ball = Ball(scene.pusher.radius, scene.pusher.rod_radius_m)
        self._skipped = Counter[str]()
        self._last_frame_m: Array | None = None
        self._has_moved = False

    def run(self, keep_base: bool = False) -> Calibration:
        """Raises `InputError` for poor data, and `PushError` for a fault of the arm or the camera."""
        if keep_base and not scene_robot(self._scene).calibrated:
            raise InputError("the scene's base has never been calibrated, so it cannot be kept")
        if keep_base and self._scene.marker:
            raise InputError("the scene has a marker and no camera, so only the base can be calibrated")
        if not self._scene.pusher.is_ball:
            raise InputError(
                "calibration needs a ball as the tip; fit one, and describe it in the scene for now"
            )
        touches = touches_for(self._scene)
        if not self._scene.marker:
            self._level_from_camera(self._sample(_SEARCH_FRAMES))  # Before the user has done any work.
        base = {} if keep_base else self._touch(touches)
        self._scene = changed_scene(self._scene, base)
        if self._scene.marker:
            return Calibration(self._scene, base, None, self._skipped)
        self._get_go_ahead()
        with self._cell.arm(self._scene) as move:
            fit, camera = self._measure_camera(move, self._find_camera(move))
        error_m = math.hypot(max(fit.held_out_error_m, fit.region_error_m), touches.error_m)
        camera["error"] = math.ceil(error_m * 1e5) / 1e5
        scene = changed_scene(self._scene, {"camera": camera})
        return Calibration(scene, {**base, "camera": camera}, fit, self._skipped)

    @property
    def _base(self) -> Array:
        return scene_robot(self._scene).base.matrix

    def _sample(self, frames: int) -> Sample:
        """The frames, rectified by the driver's intrinsics and scaled by the scene's old depth scale."""
        sample = self._cell.sample(frames)
        self._raw = sample.lens, sample.frames_m.shape[1:]
        rectify = rectifier(*self._raw, LensCorrection(depth_scale=self._old_depth_scale))
        return Sample(np.array(list(map(rectify, sample.frames_m))), rectify.pinhole, sample.angles_rad)

    def _at_rest(self, frames: int = 0) -> tuple[Array, Sample | None]:
        """The tip and a sample. A yielding arm creeps on for a while after a move, so this waits for it."""
        for _ in range(_MAX_REST_TRIES):
            sample = self._sample(frames) if frames else None
            angles_rad = sample.angles_rad if sample else self._cell.joint_angles()
            tips = transformed(self._base @ self._base_from_chain, self._chain.tips(angles_rad))
            if (moved_m := np.linalg.norm(np.ptp(tips, axis=0))) <= _MAX_MOTION_M:
                return tips.mean(axis=0), sample
        raise InputError(
            f"the ball moved by {moved_m * 1000:.1f} mm while it was measured (max "
            f"{_MAX_MOTION_M * 1000:g}); let go of the arm, and wait until it rests"
        )

    def _touch(self, touches: TouchPlan) -> Changes:
        tips = []
        for instruction, place in zip(touches.instructions, touches.places, strict=True):
            self._person.guide(instruction, tuple(place.tolist()))
            tips.append(self._at_rest()[0])
        in_base = transformed(np.linalg.inv(self._base), np.array(tips))
        return {"robot": {"base": placement(touches.fit(in_base, self._base)), "calibrated": True}}

    def _get_go_ahead(self) -> None:
        self._person.permit(_GO_AHEAD)
        least_m = transit_height_m(self._scene, ())
        while (height_m := self._at_rest()[0][2]) < least_m:
            self._person.permit(
                f"The ball is {height_m:.3f} m high, and must be above {least_m:.3f}. {_GO_AHEAD}"
            )

    def _views(self, move: Mover, places: Iterable[Array], frames: int) -> Iterator[tuple[Array, Sample]]:
        """The measured tip and the sample at each place that the arm can get to."""
        refusals = 0
        for place in places:
            try:
                move(tuple(place.tolist()), via_home=not self._has_moved)
            except Unplannable as reason:
                self._skipped["out of reach"] += 1
                if not self._has_moved and (refusals := refusals + 1) == _MAX_ARRIVAL_TRIES:
                    message = f"the arm has no safe way to start: {reason}; guide it clear by hand"
                    raise PushError(ErrorCode.UNREACHABLE, message) from None
                continue
            self._has_moved = True
            tip, sample = self._at_rest(frames)
            if not (sample and sample.frames_m[0].any()):
                raise PushError(ErrorCode.CAMERA_FAULT, "the image holds no depth; is the camera covered?")
            if self._last_frame_m is not None and np.array_equal(sample.frames_m[0], self._last_frame_m):
                message = "the image is the same although the arm has moved; restart the camera's driver"
                raise PushError(ErrorCode.CAMERA_FAULT, message)
            self._last_frame_m = sample.frames_m[-1]
            yield tip, sample

    def _level_from_camera(self, sample: Sample) -> Array:
        stride = sample.frames_m.shape[2] // _PLANE_COLUMNS + 1
        depth_m = _median_depth(sample.frames_m[:, ::stride, ::stride])
        if (share := np.mean(depth_m > 0)) < 0.05:
            raise InputError(f"only {share:.0%} of the image has depth; is the camera covered, or too near?")
        nearest_m = np.quantile(depth_m[depth_m > 0], 0.1)
        if (radius_px := sample.lens.fx * self._ball.radius_m / nearest_m) < MIN_RADIUS_PX:
            raise InputError(
                f"from {nearest_m:.2f} m the ball is {radius_px:.1f} pixels in radius (min "
                f"{MIN_RADIUS_PX:g}); move the camera nearer. If it is not so far away, the depth is raw "
                "disparity, or its unit is not 1 mm: set camera.depth_scale to the unit in millimetres"
            )
        return find_table(sample.lens.strided(stride).points(depth_m)[depth_m > 0])[0]

    def _find_camera(self, move: Mover) -> CameraEstimate:
        """The camera, roughly, from as few places as it takes."""
        level_from_camera, tips, candidates = None, [], []
        places = self._progress(spread_places(self._scene, _SEARCH_VIEWS), "Looking for the ball")
        for tip, sample in self._views(move, places, _SEARCH_FRAMES):
            if level_from_camera is None:
                level_from_camera = self._level_from_camera(sample)
            tips.append(tip)
            depth_m = _median_depth(sample.frames_m)
            candidates.append(ball_candidates(depth_m, sample.lens, level_from_camera, self._ball, tip[2]))
            if rough := rough_camera(level_from_camera, tips, candidates):
                return rough
        if not tips:
            raise InputError("the arm has no room over the table; check robot.base, keep_out and obstacles")
        raise InputError(
            f"the ball was not found: something like it showed in {sum(map(np.any, candidates))} of "
            f"{len(tips)} places, but too few match the arm's; {_SIGHT}, and check pusher.radius and "
            "camera.depth_scale"
        )

    def _measure_camera(self, move: Mover, rough: CameraEstimate) -> tuple[CameraFit, dict[str, Any]]:
        """The fit, and the keys of the scene's camera."""
        scene, up = self._scene.replace(camera=self._camera_keys(rough)), rough.table_from_camera[2, :3]
        self._skipped.clear()
        places = short_tour(spread_places(scene, _VIEWS), self._at_rest()[0])
        tips, centres, backgrounds = [], [], []
        for tip, sample in self._views(move, self._progress(places, "Measuring the ball"), _VIEW_FRAMES):
            backgrounds.append(sample.frames_m[0, ::_STRIDE, ::_STRIDE].copy())
            try:
                centres.append(ball_centre(sample.frames_m, sample.lens, rough.reported(tip), up, self._ball))
                tips.append(tip)
            except BallNotSeen as reason:
                self._skipped[str(reason)] += 1
        region = region_points(scene)
        try:
            check_spread(np.array(tips), region)
        except InputError as error:
            flaws = "".join(f"; at {count} places it was {flaw}" for flaw, count in self._skipped.items())
            raise InputError(f"{error}{flaws}; {_SIGHT}") from None
        bare_m, coarse = _median_depth(np.array(backgrounds)), sample.lens.strided(_STRIDE)
        table = table_points(bare_m, coarse, rough, scene.table)
        tops = np.insert(region, 2, scene.object.height, axis=1)
        fit = fit_camera(rough.table_from_camera, np.array(tips), np.array(centres), table, tops)
        camera = self._camera_keys(fit.camera)
        tracked = ExpectedTable(scene.replace(camera=camera), coarse, bare_m.shape)
        tracked.height_map(bare_m / self._old_depth_scale)  # The tracker must accept what it will see.
        return fit, camera

    def _camera_keys(self, camera: CameraEstimate) -> dict[str, Any]:
        keys: dict[str, Any] = {name: (np.round(value, 5) + 0).tolist() for name, value in camera.lens}
        keys["depth_scale"] = float(f"{camera.lens.depth_scale * self._old_depth_scale:.6g}")
        angles_rad = rectifier(*self._raw, camera.lens).field_of_view
        keys["field_of_view"] = [math.floor(100 * angle) / 100 for angle in angles_rad]
        return {**placement(camera.table_from_camera), **keys}


def _median_depth(frames_m: Array) -> Array:
    """The middle one of each pixel's depths, which is unknown where half of them are."""
    return np.sort(frames_m, axis=0)[(len(frames_m) - 1) // 2]
