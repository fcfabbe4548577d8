"""A stand-in for a tag detector: it publishes the simulator's truth as the noisy pose of a tag."""

from contextlib import suppress

import numpy as np
import rclpy
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from rclpy.executors import ExternalShutdownException
from scipy.spatial.transform import Rotation

TAG_ON_OBJECT_M = (0.04, 0.0, 0.07)
NOISE_M, NOISE_RAD = 0.001, 0.005


def main() -> None:
    rclpy.init()
    node, rng = rclpy.create_node("tag_detector"), np.random.default_rng(0)
    tags = node.create_publisher(PoseStamped, "tag_pose", 10)

    def detect(truth: PoseStamped) -> None:
        p, q = truth.pose.position, truth.pose.orientation
        turn = Rotation.from_quat([q.x, q.y, q.z, q.w])
        x, y, z = rng.normal(turn.apply(TAG_ON_OBJECT_M) + np.array([p.x, p.y, 0.0]), NOISE_M)
        qx, qy, qz, qw = (Rotation.from_rotvec(rng.normal(0, NOISE_RAD, 3)) * turn).as_quat()
        pose = Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))
        tags.publish(PoseStamped(header=truth.header, pose=pose))

    node.create_subscription(PoseStamped, "ground_truth/object_pose", detect, 10)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
