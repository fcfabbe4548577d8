"""Filming a goal in a simulated graph."""

from push_msgs.msg import PushEvent
from rclpy.node import Node

from push_recording.films.film import Film
from push_sim.ros.truth import TruthListener


def start_film(node: Node, truth: TruthListener) -> Film:
    """A film that takes in each event and each true pose from now on."""
    film = Film(is_true=True)
    node.create_subscription(PushEvent, "push_events", film.add_event, 100)
    truth.await_frames(1)
    truth.on_pose = lambda time_s: film.add_moment(time_s, {"": truth.pose}, truth.tip)
    truth.pose_now()
    return film
