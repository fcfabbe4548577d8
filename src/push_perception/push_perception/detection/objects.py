"""The table and the objects on it, measured from one frame with nothing known beforehand."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from push_core import InputError, Obstacle, PushError, Scene
from push_core.pose import Array
from push_core.scene.equipment import Camera
from push_core.scene.things import MAX_OBJECTS, Table
from push_perception.detection.frame_files import Frame
from push_perception.detection.measure import bounding_box, measure
from push_perception.detection.plane import area_m2, find_table
from push_perception.detection.segments import MIN_POINTS, Cluster, segments
from push_perception.tracking.tracker import Tracker

MAX_RANGE_M = 6.0
MAX_HEIGHT_M = 0.6
_MAX_POINTS = 500_000
_MIN_HEIGHT_M = 0.006
_TOP_BAND_M = 0.005
_OVERHANG_M = 0.02
_SAME_PLACE_M = 0.005
_MEASURING_ERROR_M = 0.0005


@dataclass(frozen=True)
class Found:
    """One object. Without a `flat_top` it is only bounded by `prism`, and cannot be tracked."""

    prism: Obstacle
    flat_top: bool

    @property
    def shape(self) -> str:
        prism = self.prism
        return (
            "irregular" if not self.flat_top else "box" if prism.box else "disc" if prism.disc else "polygon"
        )


@dataclass(frozen=True)
class Detection:
    """`points` are (N, 3) in the table frame. `objects` run from the table's centre outwards."""

    camera: Camera
    table: Table
    objects: list[Found]
    points: Array

    @property
    def flat(self) -> list[int]:
        """The numbers of the objects that have a flat top, and so can be tracked."""
        return [i for i, found in enumerate(self.objects) if found.flat_top]

    def name(self, index: int) -> str:
        return f"{self.objects[index].shape}{index}"

    def tracking_problems(self, indices: Sequence[int], frame: Frame) -> dict[int, str]:
        """Why a tracker with the scene of these objects does not find one in the image, by its number."""
        if frame.intrinsics is None or frame.depth_m is None:
            return {}
        scene = self.scene_of(indices) if len(indices) > 1 else self.scene(indices[0])
        tracker, estimates, problems = Tracker(scene, frame.intrinsics), {}, {}
        with suppress(PushError):  # The tracker keeps it among its problems.
            estimates = tracker.update_all(frame.depth_m)
        for index, name in zip(indices, scene.prisms, strict=True):
            if name not in estimates:
                problems[index] = tracker.problems[name].message.removeprefix(f"{name}: ")
            elif (
                gap_m := math.dist(estimates[name].pose[:2], self.objects[index].prism.pose[:2])
            ) > _SAME_PLACE_M:
                problems[index] = f"the tracker places it {gap_m * 1000:.0f} mm away"
        return problems

    def best_tracked(self, frame: Frame) -> list[int]:
        """The objects that a tracker finds in the frame, if any; else the first with a flat top."""
        flat = self.flat[:MAX_OBJECTS]
        problems = self.tracking_problems(flat, frame) if flat else {}
        return [i for i in flat if i not in problems] or flat[:1]

    def scene(self, index: int | None = None) -> Scene:
        """A scene that pushes one `object`, by default the first that can be tracked, among the others."""
        several = self.scene_of(self.flat[:1] if index is None else [index])
        return several.replace(objects=None, object=several.object)

    def scene_of(self, indices: Sequence[int]) -> Scene:
        """A scene with these `objects`, each where it stands, and with the others as obstacles."""
        if not self.flat:
            raise InputError("a scene needs an object with a flat top in view, and there is none")
        if wrong := [index for index in indices if index not in self.flat]:
            raise InputError(f"object {wrong[0]} is not one with a flat top; choose from {self.flat}")
        return Scene.example().replace(
            table=self.table,
            objects={self.name(i): self.objects[i].prism.model_dump() for i in indices},
            obstacles=tuple(found.prism for i, found in enumerate(self.objects) if i not in indices),
            camera=self.camera,
        )


def detect(points: Array) -> Detection:
    """Measure (N, 3) points in the optical frame. Raises `InputError` if they hold no table."""
    slopes = points[:, :2] / points[:, 2:]
    points = points[np.linalg.norm(points, axis=1) < MAX_RANGE_M]
    if len(points) < MIN_POINTS:
        raise InputError(f"no table is in view: nothing lies within {MAX_RANGE_M:g} m")
    if len(points) > _MAX_POINTS:
        points = np.random.default_rng(0).permutation(points)[:_MAX_POINTS]
    table_from_camera, size_m, noise_m = find_table(points)
    position = table_from_camera[:3, 3]
    if max(*size_m, *np.abs(position)) > 5:
        raise InputError("the plane in view stretches over 5 m: it is a floor or a wall, not a table")
    points = points @ table_from_camera[:3, :3].T + position
    half_angles = np.arctan(np.minimum(slopes.max(axis=0), -slopes.min(axis=0)))
    camera = Camera(
        position=tuple(position.round(5)),
        orientation=tuple(Rotation.from_matrix(table_from_camera[:3, :3]).as_quat().round(6)),
        error=_MEASURING_ERROR_M,
        field_of_view=tuple(np.clip(2 * half_angles, 0.1, 2.9).round(3)),
    )

    over_table = (np.abs(points[:, :2]) < size_m / 2 + 0.15).all(axis=1)
    lowest_m = max(_MIN_HEIGHT_M, 3.5 * noise_m)
    raised = points[over_table & (points[:, 2] > lowest_m) & (points[:, 2] < min(MAX_HEIGHT_M, position[2]))]
    on_table = points[over_table & (np.abs(points[:, 2]) < lowest_m), :2]
    cell_m = float(np.clip(2.5 * math.sqrt(area_m2(on_table, 0.02) / len(on_table)), 0.005, 0.015))
    usual_m = np.median(np.hypot(np.linalg.norm(on_table - position[:2], axis=1), position[2]))

    def stands_out(prism: Obstacle) -> bool:
        """Whether this is more than a ripple of the table, whose noise grows with distance."""
        return prism.height > 1.2 * lowest_m * max(math.dist((*prism.pose[:2], 0), position) / usual_m, 1)

    band_m = max(_TOP_BAND_M, 2.5 * noise_m)
    measured = [_measured(each, position, band_m) for each in segments(raised, position, cell_m, band_m)]
    objects = [
        found
        for found in measured
        if (np.abs(found.prism.pose[:2]) < size_m / 2 + _OVERHANG_M).all() and stands_out(found.prism)
    ]
    objects.sort(key=lambda found: math.hypot(*found.prism.pose[:2]))
    return Detection(camera, Table(size=tuple(size_m.round(3))), objects, points)


def _measured(cluster: Cluster, camera: Array, band_m: float) -> Found:
    points, top, height_m = cluster.points, cluster.top, cluster.height_m
    if top is None:
        return Found(bounding_box(points[:, :2], height_m), flat_top=False)
    # Sliding points along their rays to the top's level takes out the noise of their depth.
    level = camera[:2] + (top[:, :2] - camera[:2]) * (camera[2] - height_m) / (camera[2] - top[:, 2:])
    walls = points[points[:, 2] < height_m - 1.3 * band_m, :2]
    return Found(measure(level, walls, height_m), flat_top=True)
