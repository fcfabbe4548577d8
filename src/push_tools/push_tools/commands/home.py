"""`push home`."""

from push_tools import ros_setup
from push_tools.output import results


def home(namespace: ros_setup.Namespace = "") -> None:
    """Lift the stick and park the arm. Ctrl-C stops it."""
    ros_setup.prepare_ros()
    from push_core.ros.spinning import spinning_node
    from push_tools.ros.arm import go_home

    with spinning_node(namespace) as node:
        go_home(node)
    results.print("The arm is parked.")
