"""Receiving images reliably, despite a flaw of Fast DDS.

An image travels in pieces. If its publisher gives it up halfway, a reliable subscription of Fast DDS 2.14
keeps an empty message that never leaves its queue. Taken as bytes, that message is merely empty. Taken as an
`Image`, it hangs the process for good.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription


def subscribe_to_images(
    node: Node, kind: type, topic: str, hear: Callable[[Any], None], qos: QoSProfile | int, raw: bool = False
) -> None:
    """Like `Node.create_subscription`, but subscribes anew after an empty message."""
    subscription: Subscription

    def take(data: bytes) -> None:
        nonlocal subscription
        if data:
            hear(data if raw else deserialize_message(data, kind))
        else:
            node.destroy_subscription(subscription)
            subscription = subscribe()

    subscribe = partial(node.create_subscription, kind, topic, take, qos, raw=True)
    subscription = subscribe()
