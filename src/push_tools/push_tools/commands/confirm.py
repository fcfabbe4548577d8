"""`push confirm`."""

from push_tools import ros_setup
from push_tools.output import results


def confirm(namespace: ros_setup.Namespace = "") -> None:
    """Allow the push that is waiting. Look at it in RViz first."""
    ros_setup.prepare_ros()
    from push_core.ros.spinning import spinning_node
    from push_tools.ros.arm import confirm_push

    with spinning_node(namespace) as node:
        results.print(confirm_push(node))
