"""Random cells as a camera sees them: footprints, camera placements, neighbours and a hand in the way."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.spatial.transform import Rotation

from push_arm.arm import Position
from push_core import Footprint, Obstacle, Pose2D, Scene
from push_core.pose import Array, from_frame, rotate
from push_core.scene.equipment import Camera
from push_core.scene.things import Prism
from push_perception.camera import View, project
from push_sim.kinect.camera import HEIGHT, WIDTH, Flaws, Kinect
from push_sim.kinect.noise import BASELINE_M, lit_depth

KINDS = ("box", "disc", "convex", "concave")
MAX_HIDDEN = 1 / 3
_BORDER_PX = 10
_CONCAVE = (
    [(0, 0), (1, 0), (1, 0.4), (0.4, 0.4), (0.4, 1), (0, 1)],
    [(0.3, 0), (0.7, 0), (0.7, 0.6), (1, 0.6), (1, 1), (0, 1), (0, 0.6), (0.3, 0.6)],
    [(0, 0), (1, 0), (1, 1), (0.7, 1), (0.7, 0.4), (0.3, 0.4), (0.3, 1), (0, 1)],
)


@dataclass(frozen=True)
class Conditions:
    """The camera's flaws, and whether objects are `imperfect`, as `_imperfect` makes them.

    The hand hides pixels from the camera, and others from the projector. The latter have no depth either,
    but count as hidden only if `shadow_counts`.
    """

    flaws: Flaws
    imperfect: bool = False
    shadow_counts: bool = True


@dataclass(frozen=True)
class Sight:
    """The object at `pose`, with `hidden` of its pixels behind the `tip`. The tracker is told `scene`."""

    kind: str
    scene: Scene
    kinect: Kinect
    pose: Pose2D
    tip: Position
    hidden: float


def random_sight(rng: np.random.Generator, conditions: Conditions) -> Sight:
    """An object 5-25 cm across and 1-12 cm high, beside up to two obstacles and two unknown things."""
    kind = str(rng.choice(KINDS))
    prism = Prism.of(_footprint(rng, kind), rng.uniform(0.01, 0.12))
    scene = Scene.example().replace(object=prism, camera=_camera(rng))
    pose = _pose_in_view(rng, scene)
    taken = [prism.footprint.placed(pose)]
    obstacles, clutter = (
        [_neighbour(rng, scene, taken) for _ in range(rng.integers(3))] for _ in ("known", "unknown")
    )
    scene, seed, flaws = scene.replace(obstacles=obstacles), int(rng.integers(2**32)), conditions.flaws
    crisp = Kinect(scene, hand="flange", clutter=clutter)
    tip, hidden = _hand_in_the_way(rng, crisp, pose, shapely.union_all(taken), conditions.shadow_counts)
    if conditions.imperfect:
        prism, flaws = _imperfect(rng, prism, flaws)
    kinect = Kinect(scene.replace(object=prism), seed, clutter, flaws, hand="flange")
    return Sight(kind, scene, kinect, pose, tip, hidden)


def _imperfect(rng: np.random.Generator, prism: Prism, flaws: Flaws) -> tuple[Prism, Flaws]:
    """Length and width each up to 3 mm off, edges rounded by up to 5 mm, and a bulge of up to 2 mm."""
    footprint, errors_m = prism.footprint, rng.uniform(-0.003, 0.003, 2)
    if footprint.is_disc:
        footprint = Footprint.disc(footprint.radius_m + errors_m[0] / 2)
    else:
        strain = errors_m / np.ptp(footprint.vertices, axis=0)
        footprint = Footprint.polygon(footprint.vertices + (footprint.vertices - footprint.centroid) * strain)
    soft = replace(flaws, rounding_m=rng.uniform(0, 0.005), bulge_m=rng.uniform(0, 0.002))
    return Prism.of(footprint, prism.height), soft


def _footprint(rng: np.random.Generator, kind: str) -> Footprint:
    length_m = rng.uniform(0.05, 0.25)
    size_m = np.array([length_m, rng.uniform(max(0.05, length_m / 3), length_m)])
    if kind == "box":
        return Footprint.box(*size_m)
    if kind == "disc":
        return Footprint.disc(size_m[1] / 2)
    if kind == "convex":
        sides = rng.integers(3, 8)
        ring = rotate((1.0, 0.0), (np.arange(sides) + rng.uniform(-0.3, 0.3, sides)) * math.tau / sides)
    else:
        ring = np.array(_CONCAVE[rng.integers(len(_CONCAVE))])
    return Footprint.polygon(((ring - ring.min(axis=0)) / np.ptp(ring, axis=0) - rng.random(2)) * size_m)


def _camera(rng: np.random.Generator) -> Camera:
    """From any side, 0.75-1.2 m away and 40-90° above the table."""
    angles_deg = (rng.uniform(0, 360), rng.uniform(130, 180), rng.uniform(-10, 10))
    turn = Rotation.from_euler("ZXZ", np.multiply(angles_deg, (1, -1, 1)), degrees=True)
    position = (*rng.uniform(-0.05, 0.05, 2), 0) - rng.uniform(0.75, 1.2) * turn.apply((0, 0, 1))
    return Camera(position=tuple(position), orientation=tuple(turn.as_quat()))


def _pose_in_view(rng: np.random.Generator, scene: Scene) -> Pose2D:
    kinect, half_m = Kinect(scene), np.array(scene.table.size) / 2
    view = View.of(kinect.table_from_camera, kinect.intrinsics)
    while True:
        pose = Pose2D.of([*rng.uniform(-half_m, half_m), rng.uniform(-math.pi, math.pi)])
        outline = from_frame(pose, scene.object.footprint.outline)
        pixels = np.array(
            [project(view, x, y, z)[:2] for x, y in outline for z in (0.0, scene.object.height)]
        )
        in_view = (pixels > _BORDER_PX) & (pixels < np.array([WIDTH, HEIGHT]) - _BORDER_PX)
        if in_view.all() and (np.abs(outline) < half_m).all():
            return pose


def _neighbour(rng: np.random.Generator, scene: Scene, taken: list[shapely.Polygon]) -> Obstacle:
    """Something within 10 cm of the object. Half are exactly as high; none is its double to within 1 cm."""
    while True:
        footprint = _footprint(rng, str(rng.choice(KINDS)))
        height_m = scene.object.height if rng.random() < 0.5 else rng.uniform(0.01, 0.12)
        pose = (*rng.uniform(-0.5, 0.5, 2) * scene.table.size, rng.uniform(-math.pi, math.pi))
        sizes_m = [(*footprint.sides_m, height_m), (*scene.object.footprint.sides_m, scene.object.height)]
        gaps_m = shapely.distance(footprint.placed(pose), taken)
        if gaps_m.min() > 0 and gaps_m[0] < 0.1 and np.ptp(sizes_m, axis=0).max() > 0.01:
            taken.append(footprint.placed(pose))
            return Obstacle.of(footprint, height_m, pose=pose)


def _hand_in_the_way(
    rng: np.random.Generator, kinect: Kinect, pose: Pose2D, taken: shapely.Geometry, shadow_counts: bool
) -> tuple[Position, float]:
    """Move the hand out of the line of sight until it hides no more than a share drawn up to `MAX_HIDDEN`."""
    scene, most = kinect.scene, rng.uniform(0, MAX_HIDDEN)

    def seen_m(tip: Position | None) -> Array:
        ideal_m = kinect.ideal(pose, tip)
        return lit_depth(ideal_m, kinect.intrinsics.fx * BASELINE_M) if shadow_counts else ideal_m

    clear_m = seen_m(None)
    on_object = (clear_m > 0) & (clear_m < kinect.ideal(None, None))
    centre = from_frame(pose, scene.object.footprint.centroid)
    camera = kinect.table_from_camera[:3, 3]
    start: Array = centre + (camera[:2] - centre) * (0.22 - scene.object.height) / camera[2]
    step = rotate((0.008, 0.0), rng.uniform(0, math.tau))
    tallest_m = 0.12 + scene.pusher.radius
    while True:
        is_free = taken.distance(shapely.Point(start)) > scene.pusher.radius
        tip = (float(start[0]), float(start[1]), scene.tip_height_m if is_free else tallest_m)
        hidden = float(np.mean(seen_m(tip)[on_object] < clear_m[on_object]))
        if hidden <= most:
            return tip, hidden
        start = start + step
