"""`moveit_arm`: pushes that MoveIt plans and a joint trajectory controller makes."""

import os
import sys
import traceback

from control_msgs.action import FollowJointTrajectory

from push_arm.jointed.ros.node import ArmNode
from push_arm.moveit.planner import MoveItPlanner
from push_core.ros.node import run_node


def main() -> None:
    """moveit_py crashes in its own teardown (moveit2#3721), so the process leaves without one."""
    status = 1
    try:
        run_node(lambda: ArmNode(FollowJointTrajectory, MoveItPlanner))
        status = 0
    except SystemExit as refusal:
        print(refusal, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    os._exit(status)
