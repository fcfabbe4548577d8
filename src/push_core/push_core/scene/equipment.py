"""The parts of a scene that push and watch: the tip, the sensor and the robot."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np
import shapely
from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)

from push_core.pose import Array
from push_core.scene.things import (
    EmptyIfBlank,
    NotTooMany,
    Section,
    Table,
)
from push_core.scene.values import (
    Acceleration,
    Height,
    Mass,
    Name,
    Number,
    Position,
    PushLength,
    Quaternion,
    Radius,
    Size,
    Speed,
    Spread,
    ViewAngle,
    listed,
)

SHIPPED_ARMS = ("fr3", "panda", "ur5e")
MARKER_ERROR_M = 0.0005
TABLE_CLEARANCE_M = 0.001
"""The least gap between the tip and the tabletop."""
_ROD_RADIUS_M = 0.006
_ARM_LENGTH_M = 0.855
_LOW_BASE_M = 0.3
_QUATERNION_ORDER = "the order is x y z w"
_Coefficient = Annotated[Number, Field(ge=-2, le=2)]


class Pusher(Section):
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


class Placement(Section):
    """A frame in the table frame."""

    position: Position
    orientation: Quaternion

    @property
    def matrix(self) -> Array:
        """The (4, 4) transform from this frame to the table frame."""
        from scipy.spatial.transform import Rotation  # Here, so that `import push_core` does not load SciPy.

        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(self.orientation).as_matrix()
        matrix[:3, 3] = self.position
        return matrix


class LensCorrection(Section):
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


class Stick(Section):
    mount: Literal["flange", "hand"] = "flange"
    length: Height = 0.15
    mass: Annotated[Mass, Field(ge=0)] = 0.05


class KeepOut(Section):
    size: Annotated[tuple[Size, Size, Size], listed("along x", "along y", "along z")]
    position: Position


def _arm_name_or_file(model: str) -> str:
    if model not in SHIPPED_ARMS and not model.endswith((".yaml", ".yml")):
        raise ValueError(f"{model[:40]!r} is no arm; choose {', '.join(SHIPPED_ARMS)} or a .yaml file")
    return model


class Robot(Section):
    model: Annotated[str, AfterValidator(_arm_name_or_file)] = "fr3"
    base: Placement
    calibrated: bool = False
    stick: Stick = Stick()
    keep_out: Annotated[tuple[KeepOut, ...], EmptyIfBlank, NotTooMany] = ()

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
