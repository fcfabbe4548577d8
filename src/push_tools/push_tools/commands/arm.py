"""`push home`, `push recover` and `push confirm`."""

from push_tools import ros_setup
from push_tools.output import results


def home(namespace: ros_setup.Namespace = "") -> None:
    """Lift the stick and park the arm. Ctrl-C stops it."""
    with ros_setup.connected(namespace) as node:
        from push_tools.ros.arm import go_home

        go_home(node)
    results.print("The arm is parked.")


def recover(namespace: ros_setup.Namespace = "") -> None:
    """Clear the arm's fault, once you have checked the arm. Nothing moves until the next goal."""
    with ros_setup.connected(namespace) as node:
        from push_tools.ros.arm import clear_fault

        results.print(clear_fault(node))


def confirm(namespace: ros_setup.Namespace = "") -> None:
    """Allow the push that is waiting. Look at it in RViz first."""
    with ros_setup.connected(namespace) as node:
        from push_tools.ros.arm import confirm_push

        results.print(confirm_push(node))
