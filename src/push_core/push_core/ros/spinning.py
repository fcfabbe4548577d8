"""A node for a program that is not one, such as a command or a test."""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from push_core import InputError
from push_core.ros.node import start_ros

_SPIN_S = 0.1


@contextmanager
def spinning_node(namespace: str) -> Iterator[Node]:
    """A node that a background thread spins. Ctrl-C leaves it alive, so that it can still cancel."""
    gc.freeze()  # Searching the libraries for garbage would hold up the exit.
    start_ros([])
    try:
        node = Node(f"push_{os.getpid()}", namespace=f"/{namespace.strip('/')}")
    except InvalidNamespaceException as error:
        raise InputError(str(error)) from None
    executor, closing = SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not closing.is_set():
            executor.spin_once(_SPIN_S)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield node
    finally:
        closing.set()
        executor.wake()
        thread.join()
        node.destroy_node()
        rclpy.shutdown()
