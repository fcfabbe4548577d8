"""The scene file: the one description of a cell."""

import math
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
import shapely
import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from scipy.spatial.transform import Rotation

from push_core.errors import InputError
from push_core.files.documents import parse_yaml, read_limited, readable_up_to, validate
from push_core.files.quantities import parse_number
from push_core.geometry.footprint import Footprint
from push_core.pose import Array, Point
from push_core.scene.contradictions import contradictions

SCENE_VERSION = 1
MAX_VERTICES = 256
MAX_OBSTACLES = 500
MAX_SCENE_BYTES = 2_000_000
TABLE_CLEARANCE_M = 0.001
"""The least gap between the tip and the tabletop."""
_USUAL_TIP_HEIGHT_M = 0.025


def _typed(unit: str = "") -> BeforeValidator:
    """Reads a number that YAML has taken for text."""

    def read(value: Any) -> Any:
        if value is None or isinstance(value, bool):
            raise ValueError("expected a number")
        try:
            return parse_number(value, unit) if isinstance(value, str) else value
        except ValueError as error:
            raise ValueError(f"it is {error}") from None

    return BeforeValidator(read)


def _listed(*names: str) -> BeforeValidator:
    """Shows the form of a list of numbers to whoever gave another."""

    def check(value: Any) -> Any:
        is_list = isinstance(value, list | tuple)
        if isinstance(value, str | dict | float | int) or (is_list and len(value) != len(names)):
            hint = "; write decimals with a point" if is_list and len(value) > len(names) else ""
            raise ValueError(f"expected {len(names)} numbers, as [{', '.join(names)}]{hint}")
        return value

    return BeforeValidator(check)


def _at_most(limit: int, things: str, remedy: str) -> BeforeValidator:
    """Counts a list before anything in it is looked at."""

    def check(value: Any) -> Any:
        if hasattr(value, "__len__") and not isinstance(value, str) and len(value) > limit:
            raise ValueError(f"{len(value)} {things} are over the limit of {limit}; {remedy}")
        return value

    return BeforeValidator(check)


def _quantity(limit: float, unit: str, mistake: str, positive: bool = False) -> Any:
    """A float of at most `limit` either way; a larger one was probably typed in the wrong unit."""

    def check(value: float) -> float:
        if abs(value) > limit:
            raise ValueError(f"{value:g} is over the limit of {limit:g} {unit}; use {unit}, not {mistake}")
        return value

    return Annotated[float, Field(gt=0 if positive else None), _typed(unit), AfterValidator(check)]


def _metres(limit: float, positive: bool = True) -> Any:
    return _quantity(limit, "metres", "millimetres or centimetres", positive)


def _unit_quaternion(values: tuple[float, ...]) -> tuple[float, ...]:
    norm = math.hypot(*values)
    if abs(norm - 1) > 0.05:
        raise ValueError(f"expected a unit quaternion x y z w, but its length is {norm:.3g}")
    return values


if TYPE_CHECKING:
    Coordinate = float
    Size = float
    Height = float
    Radius = float
    Stroke = float
    Spread = float
    Angle = float
    Mass = float
else:
    Coordinate = _metres(5.0, positive=False)
    Size = _metres(5.0)
    Height = _metres(1.0)
    Radius = _metres(0.1)
    Stroke = _metres(0.5)
    Spread = _metres(0.05, positive=False)
    Angle = _quantity(6.3, "radians", "degrees")
    Mass = _quantity(3.0, "kilograms", "grams")
Number = Annotated[float, _typed()]
Sides = Annotated[tuple[Size, Size], _listed("along x", "along y")]
Vertex = Annotated[tuple[Coordinate, Coordinate], _listed("x", "y")]
Ring = Annotated[tuple[Vertex, ...], _at_most(MAX_VERTICES, "vertices", "simplify the outline")]
Position = Annotated[tuple[Coordinate, Coordinate, Coordinate], _listed("x", "y", "z")]
Quaternion = Annotated[
    tuple[Number, Number, Number, Number], _listed("x", "y", "z", "w"), AfterValidator(_unit_quaternion)
]
ViewAngle = Annotated[Angle, Field(gt=0, lt=3)]
_NotTooMany = _at_most(MAX_OBSTACLES, "items", "merge neighbours into one")
_EmptyIfBlank = BeforeValidator(lambda value: () if value is None else value)


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Table(_Section):
    size: Sides


@lru_cache(maxsize=2 * MAX_OBSTACLES)
def _footprint(box: Point | None, disc: float | None, polygon: tuple[Point, ...] | None) -> Footprint:
    if box is not None:
        return Footprint.box(*box)
    return Footprint.disc(disc) if disc is not None else Footprint.polygon(polygon or ())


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


class Obstacle(Prism):
    pose: Annotated[tuple[Coordinate, Coordinate, Angle], _listed("x", "y", "yaw")]


class Pusher(_Section):
    radius: Radius
    max_push: Stroke = 0.10
    height: Height | None = None

    @model_validator(mode="after")
    def _clears_the_table(self) -> Self:
        lowest = self.radius + TABLE_CLEARANCE_M
        if self.height is not None and self.height < lowest - 1e-9:
            raise ValueError(
                f"at height {self.height:g} m the tip scrapes the table; use at least {lowest:g}"
            )
        return self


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


class Camera(Placement):
    """The depth camera's optical frame. The default field of view is a Kinect's."""

    error: Annotated[Spread, Field(ge=0)] = 0.0
    field_of_view: Annotated[tuple[ViewAngle, ViewAngle], _listed("horizontal", "vertical")] = (0.99, 0.76)


class Stick(_Section):
    mount: Literal["flange", "hand"] = "flange"
    length: Height = 0.15
    mass: Annotated[Mass, Field(ge=0)] = 0.05


class KeepOut(_Section):
    size: Annotated[tuple[Size, Size, Size], _listed("along x", "along y", "along z")]
    position: Position


class Robot(_Section):
    model: Literal["fr3", "panda"] = "fr3"
    base: Placement
    calibrated: bool = False
    stick: Stick = Stick()
    keep_out: Annotated[tuple[KeepOut, ...], _EmptyIfBlank, _NotTooMany] = ()


class Scene(_Section):
    """A table, the object on it, and what pushes and watches it. Attributes follow the file's keys."""

    version: Annotated[int, readable_up_to(SCENE_VERSION)] = SCENE_VERSION
    table: Table
    object: Prism
    pusher: Pusher
    obstacles: Annotated[tuple[Obstacle, ...], _EmptyIfBlank, _NotTooMany] = ()
    clearance: Annotated[Spread, Field(ge=0.002)] = 0.01
    camera: Camera | None = None
    robot: Robot | None = None

    @classmethod
    def load(cls, path: str | Path) -> "Scene":
        """Read a scene file, or raise `InputError`, also if its values contradict each other."""
        scene = cls.parse(read_limited(Path(path), MAX_SCENE_BYTES), str(path))
        if problem := next(contradictions(scene), None):
            raise InputError(f"{path}: {problem}")
        return scene

    @classmethod
    def parse(cls, text: str | bytes, source: str = "scene") -> "Scene":
        """Checks each value alone, so that whatever scene was once recorded can be read."""
        return parse_yaml(cls, text, source)

    @classmethod
    def example(cls) -> "Scene":
        """The paper's table and box, with a Kinect and no obstacles."""
        return cls.parse(files("push_core.scene").joinpath("example.yaml").read_bytes())

    def to_yaml(self) -> str:
        content = self.model_dump(mode="json", exclude_none=True)
        return yaml.safe_dump(content, sort_keys=False, default_flow_style=None)

    def replace(self, **sections: Any) -> "Scene":
        """A checked copy with other sections, each a model or a plain dict."""
        return validate(Scene, {**dict(self), **sections}, "scene")

    @property
    def is_calibrated(self) -> bool:
        """Whether base and camera have both been measured, as a real arm needs."""
        return bool(self.robot and self.robot.calibrated and self.camera and self.camera.error)

    @property
    def tipping_arm_m(self) -> float:
        """From the object's centroid to the nearest edge that it could tip over."""
        footprint = self.object.footprint
        return float(footprint.shape.convex_hull.exterior.distance(shapely.Point(footprint.centroid)))

    @property
    def tip_height_m(self) -> float:
        """The height of the tip's centre while it pushes."""
        if self.pusher.height is not None:
            return self.pusher.height
        stable = min(_USUAL_TIP_HEIGHT_M, self.object.height / 2, 0.5 * self.tipping_arm_m)
        return max(stable, self.pusher.radius + TABLE_CLEARANCE_M)

    @property
    def contact_radius_m(self) -> float:
        """The tip's radius at the height where it touches: less than the ball's on a low object."""
        overhang = max(self.tip_height_m - self.object.height, 0.0)
        return math.sqrt(max(self.pusher.radius**2 - overhang**2, 0.0))
