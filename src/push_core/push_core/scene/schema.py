"""The scene file: the one description of a cell."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import shapely
import yaml
from numpy.typing import ArrayLike
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticKnownError
from scipy.spatial.transform import Rotation

from push_core.errors import InputError
from push_core.files.documents import parse_yaml, read_limited, readable_up_to, validate
from push_core.geometry.footprint import Footprint
from push_core.pose import Array, Point, Pose2D, rotate
from push_core.scene.values import (
    Acceleration,
    Height,
    Mass,
    Name,
    Number,
    ObjectName,
    Pose,
    Position,
    PushLength,
    Quaternion,
    Radius,
    Ring,
    Sides,
    Size,
    Speed,
    Spread,
    ViewAngle,
    at_most,
    listed,
)

SCENE_VERSION = 1
SHIPPED_ARMS = ("fr3", "panda", "ur5e")
MAX_OBSTACLES = 500
MAX_OBJECTS = 20
MAX_SCENE_BYTES = 2_000_000
MARKER_ERROR_M = 0.0005
TABLE_CLEARANCE_M = 0.001
"""The least gap between the tip and the tabletop."""
_USUAL_TIP_HEIGHT_M = 0.025
_ROD_RADIUS_M = 0.006
_LEAST_OVERLAP_M = 0.001  # Of a cylinder's side with the object's.
_ARM_LENGTH_M = 0.855
_LOW_BASE_M = 0.3
_QUATERNION_ORDER = "the order is x y z w"
_NotTooMany = at_most(MAX_OBSTACLES, "items", "merge neighbours into one")
_NotTooManyObjects = at_most(MAX_OBJECTS, "objects", "list those that never move as obstacles")
_Coefficient = Annotated[Number, Field(ge=-2, le=2)]
_EmptyIfBlank = BeforeValidator(lambda value: () if value is None else value)


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@lru_cache(maxsize=2 * MAX_OBSTACLES)
def _footprint(box: Point | None, disc: float | None, polygon: tuple[Point, ...] | None) -> Footprint:
    if box is not None:
        return Footprint.box(*box)
    return Footprint.disc(disc) if disc is not None else Footprint.polygon(polygon or ())


class Table(_Section):
    """A rectangle, or a disc of a radius. The `size` of a disc is that of the square round it."""

    disc: Size | None = None
    size: Sides = Field(None, validate_default=True)

    @field_validator("size", mode="before")
    @classmethod
    def _of_the_disc(cls, size: Any, info: ValidationInfo) -> Any:
        if "disc" not in info.data:  # It has been refused, and that is enough to say.
            return 1.0, 1.0
        square = info.data["disc"] and [2 * info.data["disc"]] * 2
        if not (size or square) or (size and square and size not in (square, tuple(square))):
            raise ValueError("give either size: [along x, along y], or disc: the radius of a round table")
        return square or size

    @property
    def footprint(self) -> Footprint:
        return _footprint(None if self.disc else self.size, self.disc, None)

    @property
    def shape(self) -> shapely.Polygon:
        return self.footprint.shape

    def margins_m(self, points: ArrayLike) -> Array:
        """How far inside the edge each of (..., 2) points lies; negative outside."""
        return -self.footprint.distances(points)

    def __str__(self) -> str:
        return f"{2 * self.disc:g} m across" if self.disc else "{:g} x {:g} m".format(*self.size)


class Prism(_Section):
    """A footprint with upright walls and a flat top."""

    box: Sides | None = None
    disc: Size | None = None
    polygon: Ring | None = None
    height: Height

    @model_validator(mode="after")
    def _has_one_footprint(self) -> Self:
        if [self.box, self.disc, self.polygon].count(None) != 2:
            raise ValueError("give exactly one of box, disc and polygon")
        _footprint(self.box, self.disc, self.polygon)
        return self

    @classmethod
    def of(cls, footprint: Footprint, height_m: float, **more: Any) -> Self:
        if footprint.is_disc:
            return cls(disc=footprint.radius_m, height=height_m, **more)
        return cls(polygon=footprint.points, height=height_m, **more)

    @property
    def footprint(self) -> Footprint:
        return _footprint(self.box, self.disc, self.polygon)

    def at(self, pose: Pose2D) -> "Obstacle":
        """This shape, standing in the way."""
        shape = {"box": self.box, "disc": self.disc, "polygon": self.polygon, "height": self.height}
        return Obstacle.model_construct(
            None, **shape, pose=(pose[0], pose[1], math.remainder(pose[2], math.tau))
        )


class Obstacle(Prism):
    pose: Pose


class Item(Prism):
    """One of several objects. Simulators put it down at `pose`, and the tracker first seeks it there."""

    pose: Pose | None = None

    @property
    def prism(self) -> Prism:
        return Prism.model_construct(box=self.box, disc=self.disc, polygon=self.polygon, height=self.height)


class Pusher(_Section):
    """A ball on a thin rod, or an upright cylinder. The tip's centre is one radius above its lowest point."""

    radius: Radius
    shape: Literal["ball", "cylinder"] = "ball"
    max_push: PushLength = 0.10
    height: Height | None = None
    speed: Speed = 0.10
    free_speed: Speed = 0.25
    acceleration: Acceleration = 1.0
    lifts: bool = True

    @model_validator(mode="after")
    def _clears_the_table(self) -> Self:
        lowest = self.radius + TABLE_CLEARANCE_M
        if self.height is not None and self.height < lowest - 1e-9:
            raise ValueError(
                f"at height {self.height:g} m the tip scrapes the table; use at least {lowest:g}"
            )
        return self

    @property
    def is_ball(self) -> bool:
        return self.shape == "ball"

    @property
    def rod_radius_m(self) -> float:
        """The radius of the stick above the tip."""
        return min(_ROD_RADIUS_M, self.radius) if self.is_ball else self.radius


class Placement(_Section):
    """A frame in the table frame."""

    position: Position
    orientation: Quaternion

    @property
    def matrix(self) -> Array:
        """The (4, 4) transform from this frame to the table frame."""
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(self.orientation).as_matrix()
        matrix[:3, 3] = self.position
        return matrix


class LensCorrection(_Section):
    """How a camera differs from what its driver reports, as `push calibrate` measures it.

    Each scale is the true value over the reported one. `principal_shift` is in focal lengths, and `radial`
    holds the coefficients k1 and k2 of a distortion that the driver leaves out.
    """

    focal_scale: Annotated[Number, Field(gt=0.5, lt=2)] = 1.0
    depth_scale: Annotated[Number, Field(gt=0, le=10_000)] = 1.0
    principal_shift: Annotated[tuple[_Coefficient, _Coefficient], listed("x", "y")] = (0.0, 0.0)
    radial: Annotated[tuple[_Coefficient, _Coefficient], listed("k1", "k2")] = (0.0, 0.0)


class Camera(LensCorrection, Placement):
    """The depth camera's optical frame. The default field of view is a Kinect's."""

    error: Annotated[Spread, Field(ge=0)] = 0.0
    field_of_view: Annotated[tuple[ViewAngle, ViewAngle], listed("horizontal", "vertical")] = (0.99, 0.76)

    def contradictions(self, table: Table) -> Iterator[str]:
        if (z_m := self.position[2]) <= 0:
            yield f"camera.position: z is {z_m:g}, not above the table; use the table frame, with z up"
        shares = np.linspace(-0.5, 0.5, 101)
        spots = np.stack(np.meshgrid(*np.outer(table.size, shares), 0.0), axis=-1).reshape(-1, 3)
        rays = (spots - self.position) @ self.matrix[:3, :3]
        in_view = np.abs(rays[:, :2]) < rays[:, 2:] * np.tan(np.divide(self.field_of_view, 2))
        if not in_view.all(axis=1).any():
            yield f"camera.orientation: its z axis points past the table; {_QUATERNION_ORDER}"


class SourceFrame(Placement):
    """The fixed frame, by its name, in which a source of poses measures."""

    frame: Name


class Marker(Placement):
    """A tag or a rigid body on the object, whose pose comes on a `topic` or as a TF `frame`.

    It is placed in the object's frame. `error` is the standard deviation of its poses' bias, which no
    look can show. Without a `source`, poses are in the table frame or in one that TF connects to it.
    """

    topic: Name | None = None
    frame: Name | None = None
    position: Position = (0.0, 0.0, 0.0)
    orientation: Quaternion = (0.0, 0.0, 0.0, 1.0)
    error: Annotated[Spread, Field(ge=0)] = MARKER_ERROR_M
    source: SourceFrame | None = None

    @model_validator(mode="after")
    def _has_one_name(self) -> Self:
        if (self.topic is None) == (self.frame is None):
            raise ValueError("give exactly one of topic and frame")
        return self


class Stick(_Section):
    mount: Literal["flange", "hand"] = "flange"
    length: Height = 0.15
    mass: Annotated[Mass, Field(ge=0)] = 0.05


class KeepOut(_Section):
    size: Annotated[tuple[Size, Size, Size], listed("along x", "along y", "along z")]
    position: Position


def _arm_name_or_file(model: str) -> str:
    if model not in SHIPPED_ARMS and not model.endswith((".yaml", ".yml")):
        raise ValueError(f"{model[:40]!r} is no arm; choose {', '.join(SHIPPED_ARMS)} or a .yaml file")
    return model


class Robot(_Section):
    model: Annotated[str, AfterValidator(_arm_name_or_file)] = "fr3"
    base: Placement
    calibrated: bool = False
    stick: Stick = Stick()
    keep_out: Annotated[tuple[KeepOut, ...], _EmptyIfBlank, _NotTooMany] = ()

    def contradictions(self, table: Table) -> Iterator[str]:
        x, y, z = self.base.position
        if (away_m := table.shape.distance(shapely.Point(x, y))) > _ARM_LENGTH_M:
            yield (
                f"robot.base.position: {away_m:.3g} m from the table's edge, and the arm reaches"
                f" {_ARM_LENGTH_M:g} m; give metres from the table's centre"
            )
        tilt_deg = math.degrees(math.acos(np.clip(self.base.matrix[2, 2], -1, 1)))
        if tilt_deg > 60 and z < _LOW_BASE_M:
            yield f"robot.base.orientation: the arm is tipped over by {tilt_deg:.0f}°; {_QUATERNION_ORDER}"


class Scene(_Section):
    """A table, the object on it, and what pushes and watches it. Attributes follow the file's keys.

    With `objects`, `object` is the tallest of them, and `focus` gives the scene in which one is pushed.
    """

    version: Annotated[int, readable_up_to(SCENE_VERSION)] = SCENE_VERSION
    table: Table
    objects: Annotated[dict[ObjectName, Item], Field(min_length=1), _NotTooManyObjects] | None = None
    object: Prism = Field(None, validate_default=True)
    pusher: Pusher
    obstacles: Annotated[tuple[Obstacle, ...], _EmptyIfBlank, _NotTooMany] = ()
    clearance: Annotated[Spread, Field(ge=0.002)] = 0.01
    camera: Camera | None = None
    marker: Marker | None = None
    robot: Robot | None = None

    @field_validator("object", mode="before")
    @classmethod
    def _of_the_objects(cls, given: Any, info: ValidationInfo) -> Any:
        if "objects" not in info.data:  # They have been refused, and that is enough to say.
            return {"disc": 0.1, "height": 0.1}
        if (objects := info.data["objects"]) is None:
            if given is None:
                raise PydanticKnownError("missing")
            return given
        tallest = max(objects.values(), key=lambda each: each.height).prism
        if given not in (None, tallest, tallest.model_dump()):
            raise ValueError("give either object, or objects with a name for each")
        return tallest

    @model_validator(mode="after")
    def _has_one_sensor(self) -> Self:
        if self.marker and len(self.prisms) > 1:
            raise ValueError("a marker follows one object; several need a camera")
        if self.camera and self.marker:
            raise ValueError("a marker takes the camera's place; remove one of the two sections")
        return self

    @classmethod
    def load(cls, path: str | Path) -> "Scene":
        """Read a scene file, or raise `InputError`, also if its values contradict each other.

        The path of an arm's file is taken from the scene's folder.
        """
        scene = cls.parse(read_limited(Path(path), MAX_SCENE_BYTES), str(path))
        if problem := next(scene.contradictions(), None):
            raise InputError(f"{path}: {problem}")
        if (robot := scene.robot) and robot.model not in SHIPPED_ARMS:
            model = Path(path).parent.joinpath(Path(robot.model).expanduser()).resolve()
            return scene.replace(robot=robot.model_copy(update={"model": str(model)}))
        return scene

    @classmethod
    def parse(cls, text: str | bytes, source: str = "scene") -> "Scene":
        """Read a scene from text. Contradictions are allowed, so that any recorded scene can be read."""
        return parse_yaml(cls, text, source)

    @classmethod
    def example(cls) -> "Scene":
        """The paper's table and box, with a Kinect and no obstacles."""
        return cls.parse(files("push_core.scene").joinpath("example.yaml").read_bytes())

    def contradictions(self) -> Iterator[str]:
        """Values that are plausible alone and impossible together, each with its key and the likely fix."""
        table = self.table
        for name, prism in self.prisms.items():
            footprint, key = prism.footprint, f"objects.{name}" if self.objects else name
            extents_m = np.ptp(rotate(footprint.hull, np.radians(np.arange(180))[:, None]), axis=1)
            is_too_wide = table.disc and shapely.minimum_bounding_radius(footprint.shape) > table.disc
            if is_too_wide or not (extents_m + 2 * footprint.radius_m <= table.size).all(axis=1).any():
                sides = "{:.3g} x {:.3g} m".format(*footprint.sides_m)
                yield f"{key}: {sides} does not fit on a table of {table}; give both in metres"
        for index, obstacle in enumerate(self.obstacles):
            if obstacle.footprint.placed(obstacle.pose).covers(table.shape):
                yield f"obstacles[{index}]: it covers the whole table; give both in metres"
        for section in (self.camera, self.robot):
            if section:
                yield from section.contradictions(table)

    def to_yaml(self) -> str:
        content = self.model_dump(
            mode="json", exclude_none=True, exclude={"object"} if self.objects else None
        )
        return yaml.safe_dump(content, sort_keys=False, default_flow_style=None)

    def replace(self, **sections: Any) -> "Scene":
        """A checked copy with other sections, each a model or a plain dict."""
        derived = {"object": None} if sections.get("objects", self.objects) else {}
        return validate(Scene, {**dict(self), **derived, **sections}, "scene")

    @property
    def prisms(self) -> dict[str, Prism]:
        """The shape of everything that may be pushed, by name. A single one is called `object`."""
        return {name: each.prism for name, each in (self.objects or {}).items()} or {"object": self.object}

    @property
    def stated_poses(self) -> dict[str, Pose2D]:
        """The poses that the file gives for its `objects`."""
        return {name: Pose2D(*each.pose) for name, each in (self.objects or {}).items() if each.pose}

    def focus(self, name: str, poses: Mapping[str, Pose2D]) -> "Scene":
        """The scene of one object, in which those others that have `poses` stand as the last obstacles."""
        prisms = self.prisms
        others = (prisms[other].at(pose) for other, pose in poses.items() if other != name)
        changes: dict[str, Any] = {
            "objects": None,
            "object": prisms[name],
            "obstacles": (*self.obstacles, *others),
        }
        if self.objects and not self.pusher.lifts:
            changes["pusher"] = self.pusher.model_copy(update={"height": self.tip_height_m})
        return self.model_copy(update=changes)

    @property
    def is_calibrated(self) -> bool:
        """Whether the base has been measured, and the camera unless a marker takes its place."""
        has_sensor = self.marker or (self.camera and self.camera.error)
        return bool(self.robot and self.robot.calibrated and has_sensor)

    @property
    def tipping_arm_m(self) -> float:
        """The distance from the object's centroid to the nearest edge that it could tip over."""
        return self.object.footprint.inner_hull_radius_m

    @property
    def tip_height_m(self) -> float:
        """The height of the tip's centre while it pushes."""
        if self.pusher.height is not None:
            return self.pusher.height
        if self.objects and not self.pusher.lifts:  # One height must serve them all.
            alone = ({"objects": None, "object": prism} for prism in self.prisms.values())
            return min(self.model_copy(update=each).tip_height_m for each in alone)
        stable = min(_USUAL_TIP_HEIGHT_M, self.object.height / 2, 0.5 * self.tipping_arm_m)
        is_tall = self.object.height > 2 * self.tipping_arm_m
        return max(0.0 if is_tall else stable, self.pusher.radius + TABLE_CLEARANCE_M)

    @property
    def contact_height_m(self) -> float:
        """How high up the tip presses on an object that leans away from it: a cylinder with its low end."""
        below_centre_m = 0.0 if self.pusher.is_ball else self.pusher.radius
        return min(self.tip_height_m - below_centre_m, self.object.height)

    @property
    def contact_radius_m(self) -> float:
        """The tip's radius at the height where it touches: less than a ball's on a low object."""
        if not self.pusher.is_ball:
            overlap_m = self.object.height - self.contact_height_m
            return self.pusher.radius if overlap_m >= _LEAST_OVERLAP_M - 1e-9 else 0.0
        overhang = max(self.tip_height_m - self.object.height, 0.0)
        return math.sqrt(max(self.pusher.radius**2 - overhang**2, 0.0))
