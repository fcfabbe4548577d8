"""`stand_in_nodes.py NODE ROS_ARGUMENTS` runs one of the arm's nodes where there is no full ROS."""

import runpy
import sys
import types
from pathlib import Path

ARM_TESTS = Path(__file__).parents[2] / "push_arm/test"
BlindPlanner = runpy.run_path(str(ARM_TESTS / "stand_ins.py"))["BlindPlanner"]


def install_control_msgs():
    """`FollowJointTrajectory` on the wire of `PushToPose`, whose frame's name carries the trajectory."""
    from push_msgs.action import PushToPose
    from rclpy.serialization import deserialize_message, serialize_message
    from trajectory_msgs.msg import JointTrajectory

    new_goal, new_result = PushToPose.Goal.__init__, PushToPose.Result.__init__

    def goal(self, trajectory=None):
        new_goal(self)
        self.target.header.frame_id = serialize_message(trajectory).hex() if trajectory else ""

    def result(self, error_code=0, error_string=""):
        new_result(self, error_code=abs(error_code), error_msg=error_string)

    PushToPose.Goal.__init__, PushToPose.Result.__init__ = goal, result
    PushToPose.Goal.trajectory = property(
        lambda self: deserialize_message(bytes.fromhex(self.target.header.frame_id), JointTrajectory)
    )
    PushToPose.Result.error_string = PushToPose.Result.error_msg
    sys.modules["control_msgs.action"] = types.SimpleNamespace(FollowJointTrajectory=PushToPose)
    return PushToPose


def bridge_with_a_driver():
    """`fake/halted` aborts its goal and silences its joints. After `fake/stall` a motion never ends."""
    from std_msgs.msg import Bool
    from std_srvs.srv import SetBool

    from push_core.ros.node import LATCHED
    from push_sim.ros.node import SimBridge

    bridge = SimBridge()
    server, states, advance = bridge._arm, bridge._arm._states, bridge._arm._advance

    def halt(message):
        server._states = types.SimpleNamespace(publish=id) if message.data else states
        if message.data:
            server._end("Current goal cancelled during deactivate transition.")

    def stall(request, response):
        steps = iter(range(20))

        def falter():
            if server._body.moving and next(steps, None) is not None:
                server._body.step()

        server._advance = falter if request.data else advance
        return response

    bridge.create_subscription(Bool, "fake/halted", halt, LATCHED)
    bridge.create_service(SetBool, "fake/stall", stall)
    return bridge


def fake_driver(node):
    """Each service `fake/NAME` does something to the robot. A `command` is the reason to refuse the load."""
    from std_msgs.msg import Bool
    from std_srvs.srv import Trigger

    from push_core.ros.node import LATCHED

    driver = runpy.run_path(str(ARM_TESTS / "fake_driver.py"))["FakeDriver"]()
    halts = node.create_publisher(Bool, "fake/halted", LATCHED)
    driver.on_halt = lambda halted: halts.publish(Bool(data=halted and not driver.broadcasting))
    driver.load_refusal = node.settings.command
    events = {
        "reflex": driver.trip_reflex,
        "jam": lambda: setattr(driver, "force_n", 26.0),
        "unplug": driver.unplug,
        "plug_in": lambda: setattr(driver, "plugged_in", True),
    }
    for name, event in events.items():
        node.create_service(Trigger, f"fake/{name}", lambda _, response, event=event: event() or response)
    return driver


def watchdog_with_a_stopped_clock():
    """Its time passes only on `fake/elapse`, a second for each call, so a busy machine cannot trip it."""
    from std_srvs.srv import Trigger

    from push_arm.jointed.ros.watchdog import Watchdog

    calls = []
    watchdog = Watchdog(clock=lambda: len(calls))
    watchdog.create_service(
        Trigger, "fake/elapse", lambda request, response: calls.append(request) or response
    )
    return watchdog


def main(name):
    from push_core.ros.node import run_node

    action = install_control_msgs()
    if name == "sim_bridge":
        run_node(bridge_with_a_driver)
    elif name == "franka":
        from push_arm.franka.ros.node import FrankaNode

        run_node(lambda: FrankaNode(fake_driver))
    elif name == "watchdog":
        run_node(watchdog_with_a_stopped_clock)
    else:
        from push_arm.jointed.ros.node import ArmNode

        run_node(lambda: ArmNode(action, lambda robot, scene: BlindPlanner()))


if __name__ == "__main__":
    main(sys.argv[1])
