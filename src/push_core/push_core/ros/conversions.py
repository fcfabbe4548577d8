"""Core types to and from messages. `x_message` makes a message, and `x_from` reads one."""

import array
import math
from functools import lru_cache

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, PoseWithCovarianceStamped, Quaternion, Vector3
from numpy.typing import ArrayLike
from push_msgs import msg
from std_msgs.msg import Header

from push_core import Estimate, Footprint, Obstacle, Pose2D, Push
from push_core.pose import Array
from push_core.scene.things import MAX_OBSTACLES
from push_core.scene.values import MAX_VERTICES

TABLE_FRAME = "table"
_PLANAR = np.ix_([0, 1, 5], [0, 1, 5])  # x, y and yaw in a (6, 6) covariance.
_MAX_TILT_RAD = 0.1


def time_message(time_s: float) -> Time:
    sec, nanosec = divmod(round(time_s * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def time_from(message: Time) -> float:
    return message.sec + message.nanosec * 1e-9


def header_message(stamp_s: float, frame: str = TABLE_FRAME) -> Header:
    return Header(stamp=time_message(stamp_s), frame_id=frame)


def floats_message(values: ArrayLike) -> array.array:
    """A `float64[]` field, copied as one block."""
    return array.array("d", np.asarray(values, dtype=np.float64).tobytes())


def floats_from(field: array.array | bytes, *shape: int) -> Array:
    return np.frombuffer(field, dtype=np.float64).reshape(shape)


def point_message(position: ArrayLike) -> Point:
    x, y, z = np.asarray(position, dtype=float).tolist()
    return Point(x=x, y=y, z=z)


def planar_message(pose: ArrayLike) -> msg.PlanarPose:
    return msg.PlanarPose(**Pose2D.of(pose)._asdict())


def planar_from(message: msg.PlanarPose) -> Pose2D:
    return Pose2D(message.x, message.y, message.yaw)


def pose_message(pose: Pose2D) -> Pose:
    turn = Quaternion(z=float(np.sin(pose.yaw / 2)), w=float(np.cos(pose.yaw / 2)))
    return Pose(position=point_message((pose.x, pose.y, 0.0)), orientation=turn)


def pose_from(message: Pose) -> Pose2D:
    """The pose as seen from above, unchecked."""
    q = message.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    return Pose2D(message.position.x, message.position.y, yaw)


def check_frame(header: Header) -> None:
    if header.frame_id not in ("", TABLE_FRAME):
        raise ValueError(f"the frame {header.frame_id!r} is unknown; give poses in {TABLE_FRAME!r}")


def _check_pose(p: Point | Vector3, q: Quaternion) -> None:
    if not np.isfinite([p.x, p.y, p.z, q.x, q.y, q.z, q.w]).all():
        raise ValueError("the pose holds NaN or infinity; every number must be finite")
    if abs((length := math.hypot(q.x, q.y, q.z, q.w)) - 1) > 0.05:
        raise ValueError(f"the quaternion's length is {length:.3g}, not 1; for no turn set w to 1")


def matrix_from(p: Point | Vector3, q: Quaternion) -> Array:
    """The (4, 4) matrix of a pose's or a transform's two parts, or `ValueError`."""
    from scipy.spatial.transform import Rotation  # Here, so that a command such as `push home` starts sooner.

    _check_pose(p, q)
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), (p.x, p.y, p.z)
    return matrix


def flat_pose_from(message: Pose) -> Pose2D:
    """A pose that lies flat on the table, or `ValueError` with the reason why it does not."""
    _check_pose(message.position, q := message.orientation)
    if (tilt := 2 * math.atan2(math.hypot(q.x, q.y), math.hypot(q.z, q.w))) > _MAX_TILT_RAD:
        raise ValueError(f"the pose is tilted by {tilt:.2f} rad; an object on the table turns about z only")
    return pose_from(message)


def stamped_message(estimate: Estimate | None) -> PoseStamped:
    """NaN stands for no estimate, since zeros would read as the middle of the table."""
    estimate = estimate or Estimate(Pose2D(math.nan, math.nan, math.nan))
    return PoseStamped(header=header_message(estimate.stamp_s), pose=pose_message(estimate.pose))


def estimate_message(estimate: Estimate) -> PoseWithCovarianceStamped:
    message = PoseWithCovarianceStamped(header=header_message(estimate.stamp_s))
    message.pose.pose = pose_message(estimate.pose)
    message.pose.covariance.reshape(6, 6)[_PLANAR] = estimate.covariance
    return message


def estimate_from(message: PoseWithCovarianceStamped) -> Estimate:
    """Raises `ValueError` for a message that cannot be a pose on the table."""
    covariance = message.pose.covariance.reshape(6, 6)[_PLANAR]
    if not np.isfinite(covariance).all() or (covariance.diagonal() < 0).any():
        raise ValueError("the covariance must be finite, with no negative variance")
    check_frame(message.header)
    return Estimate(flat_pose_from(message.pose.pose), covariance, time_from(message.header.stamp))


def push_message(push: Push) -> msg.Push:
    return msg.Push(start_x=push.start[0], start_y=push.start[1], end_x=push.end[0], end_y=push.end[1])


def push_from(message: msg.Push) -> Push:
    return Push((message.start_x, message.start_y), (message.end_x, message.end_y))


def footprint_message(footprint: Footprint) -> msg.Footprint:
    if footprint.is_disc:
        return msg.Footprint(radius=float(footprint.radius_m))
    return msg.Footprint(vertices=floats_message(footprint.vertices))


def footprint_from(message: msg.Footprint) -> Footprint:
    """Raises `ValueError` unless the message is a simple polygon or a disc. Vertices keep their order."""
    return _footprint(message.vertices.tobytes(), message.radius)


@lru_cache(maxsize=MAX_OBSTACLES)  # Every request repeats its footprint, whose properties are costly.
def _footprint(packed: bytes, radius_m: float) -> Footprint:
    if not packed:
        if not 0 < radius_m < math.inf:
            raise ValueError("a footprint needs vertices or a positive radius")
        return Footprint.disc(radius_m)
    vertices = floats_from(packed, -1, 2)
    if len(vertices) > MAX_VERTICES or not np.isfinite(vertices).all():
        raise ValueError(f"a footprint has at most {MAX_VERTICES} vertices, all finite")
    tidy, given = Footprint.polygon(vertices), Footprint(tuple((x, y) for x, y in vertices.tolist()))
    return given if given.shape.exterior.is_ccw and len(given.points) == len(tidy.points) else tidy


def obstacle_message(obstacle: Obstacle) -> msg.Obstacle:
    return msg.Obstacle(
        footprint=footprint_message(obstacle.footprint),
        pose=planar_message(obstacle.pose),
        height=obstacle.height,
    )


def obstacle_from(message: msg.Obstacle) -> Obstacle:
    return Obstacle.of(footprint_from(message.footprint), message.height, pose=planar_from(message.pose))
