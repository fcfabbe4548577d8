"""Joint trajectories to and from messages."""

from collections.abc import Sequence

import numpy as np
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from push_arm.jointed.trajectory import Trajectory
from push_core.pose import Array
from push_core.ros.conversions import time_from


def trajectory_message(names: Sequence[str], trajectory: Trajectory) -> JointTrajectory:
    """The message has no stamp, so the controller starts it at once."""
    speeds, efforts = trajectory.speeds_rad_s, trajectory.efforts_nm
    points = [
        JointTrajectoryPoint(
            positions=trajectory.angles_rad[index].tolist(),
            velocities=[] if speeds is None else speeds[index].tolist(),
            effort=[] if efforts is None else efforts[index].tolist(),
            time_from_start=Duration(seconds=time_s).to_msg(),
        )
        for index, time_s in enumerate(trajectory.times_s.tolist())
    ]
    return JointTrajectory(joint_names=list(names), points=points)


def trajectory_from(names: Sequence[str], message: JointTrajectory) -> Trajectory:
    """The trajectory in the order of `names`, or `ValueError` if it is empty or has other joints."""
    points = message.points
    if sorted(message.joint_names) != sorted(names):
        raise ValueError(f"the joints are {message.joint_names}, not {list(names)}")
    if not points:
        raise ValueError("there are no points")
    shape, order = (len(points), len(names)), [message.joint_names.index(name) for name in names]
    times_s = np.array([time_from(point.time_from_start) for point in points])
    angles = np.reshape([point.positions for point in points], shape)[:, order]
    if not points[0].velocities:
        return Trajectory(times_s, angles)
    return Trajectory(times_s, angles, np.reshape([point.velocities for point in points], shape)[:, order])


def angles_from(message: JointState, names: Sequence[str]) -> Array | None:
    """The angles of these joints, or None if one is missing or not finite, as in a gripper's message."""
    known = dict(zip(message.name, message.position, strict=False))
    angles = np.array([known.get(name, np.nan) for name in names])
    return angles if np.isfinite(angles).all() else None
