import runpy
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from push_arm import Unplannable
from push_arm.models import arm_model
from push_bringup.supervisor import Supervisor
from push_core.waiting import wait_until

_FIXTURES = runpy.run_path(str(Path(__file__).parents[2] / "push_sim/test/conftest.py"))
stand_ins, scene, cell = (_FIXTURES[name] for name in ("stand_ins", "scene", "cell"))


def test_the_action_moves_refuses_and_stops_on_ctrl_c(namespace, cell, scene, tmp_path, monkeypatch):
    from std_srvs.srv import Trigger

    from push_arm.jointed.ros.positioning import PositioningServers
    from push_arm.ros.server import ExecutePushServer
    from push_core.ros.spinning import spinning_node
    from push_tools.calibration.ros.cell import RemoteCell

    presses = []

    def check(_):
        if presses:
            raise presses.pop()

    def press_and_wait():
        cell.controller.meanwhile = lambda: None
        presses.append(KeyboardInterrupt)
        assert wait_until(lambda: cell.controller.cancels > cancels, 60)

    monkeypatch.setattr(Supervisor, "check", check)
    with spinning_node(namespace) as node, (tmp_path / "log").open("w") as log:
        node.now_s = time.time
        node.settings = SimpleNamespace(home=arm_model(scene).home)
        PositioningServers(node, cell.arm, ExecutePushServer(node, scene, cell.arm), scene.obstacles)
        node.create_service(Trigger, "recover", lambda *_: Trigger.Response(success=True))
        with RemoteCell(node, [], "joint_states", lambda _: [], log, silence_s=60).arm(scene) as move:
            with pytest.raises(Unplannable, match="not over the table"):
                move((0.0, 0.1, 0.03), via_home=False)
            move((0.0, 0.15, 0.2), via_home=True)
            assert cell.arm.tip() == pytest.approx((0, 0.15, 0.2), abs=1e-4)

            cancels, cell.controller.meanwhile = cell.controller.cancels, press_and_wait
            with pytest.raises(KeyboardInterrupt):
                move((0.1, 0.15, 0.2), via_home=False)
            assert not cell.franka.moving
            assert cell.arm.tip()[0] < 0.01
