"""Collecting what an animation shows from a simulated graph."""

from push_msgs.msg import PushEvent
from rclpy.node import Node

from push_controller import Phase
from push_core.ros.conversions import floats_from, planar_from, push_from
from push_recording.analysis.animation import DrawnPush, Moment
from push_sim.ros.truth import TruthListener


def collect_moments(node: Node, truth: TruthListener) -> list[Moment]:
    """A list that gains a `Moment` with each true pose from now on, with the push then being made."""
    moments: list[Moment] = []
    drawn = None

    def keep_push(event: PushEvent) -> None:
        nonlocal drawn
        if event.phase == Phase.PUSHING:
            route = floats_from(event.route, -1, 3)
            drawn = DrawnPush(event.pushes + 1, push_from(event.planned), planar_from(event.predicted), route)

    node.create_subscription(PushEvent, "push_events", keep_push, 10)
    truth.await_frames(1)
    truth.on_pose = lambda time_s: moments.append(Moment(time_s, truth.pose, truth.tip, drawn))
    truth.pose_now()
    return moments
