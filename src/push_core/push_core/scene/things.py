"""The parts of a scene that stand on the table, and the table itself."""

import math
from functools import lru_cache
from typing import Any, Self

import shapely
from numpy.typing import ArrayLike
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from push_core.geometry.footprint import Footprint
from push_core.pose import Array, Point, Pose2D
from push_core.scene.values import (
    Height,
    Pose,
    Ring,
    Sides,
    Size,
    at_most,
)

MAX_OBSTACLES = 500
MAX_OBJECTS = 20
NotTooMany = at_most(MAX_OBSTACLES, "items", "merge neighbours into one")
EmptyIfBlank = BeforeValidator(lambda value: () if value is None else value)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@lru_cache(maxsize=2 * MAX_OBSTACLES)
def _footprint(box: Point | None, disc: float | None, polygon: tuple[Point, ...] | None) -> Footprint:
    if box is not None:
        return Footprint.box(*box)
    return Footprint.disc(disc) if disc is not None else Footprint.polygon(polygon or ())


class Table(Section):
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


class Prism(Section):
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
