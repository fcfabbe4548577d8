"""The scene file: the one description of a cell."""

import math
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import shapely
import yaml
from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticKnownError

from push_core.errors import InputError
from push_core.files.documents import parse_yaml, read_limited, readable_up_to, validate
from push_core.pose import Pose2D, rotate
from push_core.scene.equipment import (
    SHIPPED_ARMS,
    TABLE_CLEARANCE_M,
    Camera,
    Marker,
    Pusher,
    Robot,
)
from push_core.scene.things import (
    MAX_OBJECTS,
    EmptyIfBlank,
    Item,
    NotTooMany,
    Obstacle,
    Prism,
    Section,
    Table,
)
from push_core.scene.values import (
    ObjectName,
    Spread,
    at_most,
)

SCENE_VERSION = 1
MAX_SCENE_BYTES = 2_000_000
_USUAL_TIP_HEIGHT_M = 0.025
_LEAST_OVERLAP_M = 0.001  # Of a cylinder's side with the object's.
_NotTooManyObjects = at_most(MAX_OBJECTS, "objects", "list those that never move as obstacles")


class Scene(Section):
    """A table, the object on it, and what pushes and watches it. Attributes follow the file's keys.

    With `objects`, `object` is the tallest of them, and `focus` gives the scene in which one is pushed.
    """

    version: Annotated[int, readable_up_to(SCENE_VERSION)] = SCENE_VERSION
    table: Table
    objects: Annotated[dict[ObjectName, Item], Field(min_length=1), _NotTooManyObjects] | None = None
    object: Prism = Field(None, validate_default=True)
    pusher: Pusher
    obstacles: Annotated[tuple[Obstacle, ...], EmptyIfBlank, NotTooMany] = ()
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
