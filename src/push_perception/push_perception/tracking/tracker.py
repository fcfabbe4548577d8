"""The poses of the scene's objects from one depth image after another."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from push_core import Estimate, InputError, Obstacle, Pose2D, PushError, Scene
from push_core.pose import Array, into_frame
from push_perception.calibration.tip_check import TipCheck
from push_perception.camera import Intrinsics, scene_camera
from push_perception.tracking.choice import MAX_JUMP_M
from push_perception.tracking.follower import Follower
from push_perception.tracking.height_map import ExpectedTable, HeightMap, TableHidden
from push_perception.tracking.identity import NUDGE_M, identify, lies_on
from push_perception.unlisted.occupancy import Occupancy, Whereabouts

_FINEST_PIXEL_M = 0.0009
_STICK_MARGIN_M = 0.003
_TURNS = 2
"""Of more objects than these, each that rests away from the tip is fitted in one frame of so many."""
_FRAMES_PER_SEARCH = 6
"""For an object that is merely hidden. A search costs as much as twenty fits."""
_BRIEFLY_S = 1.0


class Tracker:
    """Finds the scene's objects and follows them.

    Each is first sought at its entry in `poses`, or else at its `pose` in the scene, which tells look-alikes
    and fronts apart. One with neither starts with the look-alike yaw that is nearest to `start_yaw`.
    `nearest` names the object that was nearest to the tip in the last frame, if that is known.
    """

    def __init__(
        self,
        scene: Scene,
        intrinsics: Intrinsics,
        start_yaw: float = 0.0,
        poses: Mapping[str, Pose2D] | None = None,
    ) -> None:
        self.intrinsics = intrinsics
        self.nearest: str | None = None
        self._pushed_s: dict[str, float] = {}
        self._scene = scene
        self._fault: PushError | None = None
        self._frames, self._first_s = 0, math.inf
        self._tip_check = TipCheck(scene)
        self._occupancy = Occupancy(scene)
        self._followers = _followers(scene, {**scene.stated_poses, **(poses or {})}, start_yaw)
        self._prepare()

    @property
    def scene(self) -> Scene:
        return self._scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        scene_camera(scene)
        if scene.prisms != self._scene.prisms:
            self._followers = _followers(scene, scene.stated_poses, 0.0)
        if (scene.camera, scene.pusher) != (self._scene.camera, self._scene.pusher):
            self._tip_check = TipCheck(scene)
        if any(
            getattr(scene, key) != getattr(self._scene, key) for key in ("table", "prisms", "pusher", "robot")
        ):
            self._occupancy = Occupancy(scene)
        changed, self._scene = scene != self._scene, scene
        if changed:
            self._prepare()

    @property
    def problems(self) -> dict[str, PushError]:
        """Why each object that is not seen at present is not, by its name."""
        if self._fault:
            return {each.name: self._fault for each in self._followers}
        return {
            each.name: PushError(each.problem.code, self._label(each, ": ") + each.problem.message)
            for each in self._followers
            if each.problem
        }

    @property
    def problem(self) -> PushError | None:
        """Why the last `update` gave None."""
        return next(iter(self.problems.values()), None)

    @property
    def unlisted(self) -> tuple[Obstacle, ...]:
        """What stands on the table and is neither an object, a listed obstacle nor the arm.

        A thing that has become hidden stays in it. The tuple changes only when such a thing does.
        """
        return self._occupancy.obstacles

    @property
    def size_warning(self) -> str | None:
        """The size that most of the latest frames show, if that is clearly not the scene's.

        Poses allow for the difference.
        """
        warnings = ((self._label(each, " ") or "the object ", each.size_warning) for each in self._followers)
        return "; ".join(subject + text for subject, text in warnings if text) or None

    def update(
        self, depth_m: ArrayLike, stamp_s: float = 0.0, tip: ArrayLike | None = None, settled: bool = True
    ) -> Estimate | None:
        """`update_all` for a scene of one object: its pose, or None if it is not seen."""
        if len(self._followers) > 1:
            raise InputError("the scene has several objects; call update_all, which gives the pose of each")
        return next(iter(self.update_all(depth_m, stamp_s, tip, settled).values()), None)

    def update_all(
        self, depth_m: ArrayLike, stamp_s: float = 0.0, tip: ArrayLike | None = None, settled: bool = True
    ) -> dict[str, Estimate]:
        """The poses that an (H, W) image of metres gives, by name. Depth is 0 or NaN where unknown.

        An object that is left out is in `problems`, or else it rests and has its turn in the next frame.
        `tip` is where the arm measures the ball's centre at about that time, moving or not. It has not
        `settled` if it has moved so lately that a frame with a late stamp may show it elsewhere.
        Raises `CAMERA_FAULT` if the image does not show the table, or a resting ball, where they should be.
        """
        try:
            frame = self._height_map(np.asarray(depth_m), tip)
            self._fault, self._frames, self._first_s = None, self._frames + 1, min(self._first_s, stamp_s)
            found = self._locate(frame, stamp_s, tip)
            self._check_tip(frame, tip if settled else None)
        except PushError as fault:
            self._fault = PushError(fault.code, fault.message)
            for each in self._followers:
                each.problem = self._fault
            if isinstance(fault, TableHidden):
                return {}
            raise
        for estimate in found.values():
            estimate.covariance[[0, 1], [0, 1]] += self._tip_check.variance_m2
        places = [place for each in self._followers if (place := self._whereabouts(each, stamp_s, tip))]
        self._occupancy.update(frame, self._scene, places, tip)
        return {name: replace(estimate, unlisted=self.unlisted) for name, estimate in found.items()}

    def _prepare(self) -> None:
        camera = scene_camera(self._scene)
        pixel_m = math.hypot(*camera.position) / min(self.intrinsics.fx, self.intrinsics.fy)
        self._stride = max(math.ceil(_FINEST_PIXEL_M / pixel_m), 1)
        self._table: ExpectedTable | None = None
        for each in self._followers:
            each.prepare(self._scene, pixel_m * self._stride)

    def _label(self, follower: Follower, separator: str) -> str:
        return follower.name + separator if len(self._followers) > 1 else ""

    def _height_map(self, depth_m: Array, tip: ArrayLike | None) -> HeightMap:
        if self._table is None or self._table.shape != depth_m.shape:
            self._table = ExpectedTable(self._scene, self.intrinsics, depth_m.shape, self._stride)
        frame = self._table.height_map(depth_m)
        if tip is None:
            return frame
        x, y = np.asarray(tip, float)[:2].tolist()
        return replace(frame, stick=(x, y, self._scene.pusher.radius + _STICK_MARGIN_M))

    def _locate(self, frame: HeightMap, stamp_s: float, tip: ArrayLike | None) -> dict[str, Estimate]:
        """Follow the objects whose turn it is, and search for any that is missing and may have moved."""
        followers, before = self._followers, [each.estimate for each in self._followers]
        self.nearest = self._nearest_to(tip)
        others = [each for each in followers if each.name != self.nearest]
        turns = _TURNS if len(followers) > _TURNS else 1
        waiting = [
            each
            for number, each in enumerate(others, self._frames)
            if number % turns and each.last and not each.is_moving
        ]
        missing = self._follow([each for each in followers if each not in waiting], frame, stamp_s)
        is_due = self._frames % _FRAMES_PER_SEARCH < turns
        if any(
            is_due or each.is_seen or each.has_left or each not in others or not each.last for each in missing
        ):
            missing += self._follow(waiting, frame, stamp_s)  # A search must know where all others are now.
            identify(missing, [each for each in followers if each not in missing], frame, stamp_s)
        pairs = zip(followers, before, strict=True)
        return {each.name: each.estimate for each, old in pairs if each.estimate and each.estimate is not old}

    def _follow(self, due: list[Follower], frame: HeightMap, stamp_s: float) -> list[Follower]:
        """Fit each object where it is expected, and give those that are not there."""
        missing = []
        for each in sorted(due, key=lambda each: not each.is_seen):
            taken = [
                one.region
                for one in self._followers
                if one is not each and one.is_seen and one.is_beside(each)
            ]
            fit = None
            if each.is_seen or not (each.has_left or each.name == self.nearest):
                fit = each.follow(frame, stamp_s, taken, each.name != self.nearest and not each.is_moving)
            if fit and (each.is_seen or not lies_on(each, fit, taken)):
                each.accept(fit, frame, stamp_s)
            else:
                each.check_place(frame, taken)
                missing.append(each)
        return missing

    def _nearest_to(self, tip: ArrayLike | None) -> str | None:
        if len(self._followers) == 1:
            return self._followers[0].name
        gap_m, name = min((_gap_m(each, tip), each.name) for each in self._followers)
        return name if gap_m < math.inf else None

    def _check_tip(self, frame: HeightMap, tip: ArrayLike | None) -> None:
        """The ball is not measured beside an object whose place is unknown, which could be taken for it."""
        seen = {each.name for each in self._followers if each.is_seen}
        if seen:
            solids = [(each.prism, each.estimate.pose) for each in self._followers if each.estimate]
            solids += [(each, Pose2D(*each.pose)) for each in self._scene.obstacles]
            self._tip_check.update(frame, tip if self.nearest in seen else None, solids)

    def _whereabouts(self, follower: Follower, stamp_s: float, tip: ArrayLike | None) -> Whereabouts | None:
        """Other objects may be pushed while one stays lost, so after a while it counts as any other thing.

        That is not so for one that was lost beside the tip, until the tip has left it.
        """
        last = follower.name, follower.prism, follower.estimate
        unseen_s = stamp_s - max(follower.last_s, self._first_s, self._pushed_s.get(follower.name, -math.inf))
        if follower.is_seen or unseen_s < _BRIEFLY_S or len(self._followers) == 1:
            if follower.problem and follower.name == self.nearest and _gap_m(follower, tip) < MAX_JUMP_M:
                self._pushed_s[follower.name] = stamp_s
            return Whereabouts(*last, 0.0 if follower.is_seen else MAX_JUMP_M)
        is_hidden = follower.last and not follower.has_left
        return Whereabouts(*last, NUDGE_M) if is_hidden else None


def _gap_m(follower: Follower, tip: ArrayLike | None) -> float:
    """From the tip to where the object was last seen, as seen from above; infinite if either is unknown."""
    if tip is None or follower.estimate is None:
        return math.inf
    return float(follower.prism.footprint.distances(into_frame(follower.estimate.pose, np.asarray(tip)[:2])))


def _followers(scene: Scene, starts: Mapping[str, Pose2D], yaw: float) -> list[Follower]:
    return [Follower(name, prism, starts.get(name), yaw) for name, prism in scene.prisms.items()]
