"""`push recover`."""

from push_tools import ros_setup
from push_tools.output import results


def recover(namespace: ros_setup.Namespace = "") -> None:
    """Clear the arm's fault, once you have checked the arm. Nothing moves until the next goal."""
    ros_setup.prepare_ros()
    from push_core.ros.spinning import spinning_node
    from push_tools.ros.arm import clear_fault

    with spinning_node(namespace) as node:
        results.print(clear_fault(node))
