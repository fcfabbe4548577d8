from types import SimpleNamespace

import pytest

from push_arm.jointed.stalls import OwnStalls
from push_core.waiting import Silence


@pytest.mark.parametrize(
    ("frozen_s", "running_s", "blamed"),
    [(0.6, 0.0, "moveit_arm"), (0.6, 0.1, "moveit_arm"), (0.0, 0.6, "franka"), (0.6, 0.6, "franka")],
)
def test_a_silence_is_blamed_on_whoever_stood_still(frozen_s, running_s, blamed):
    time = SimpleNamespace(now_s=0.0)
    stalls, franka = OwnStalls(0.5, lambda: time.now_s), Silence(lambda: time.now_s)
    stalls.note_running()
    franka.hear()
    time.now_s += frozen_s
    for _ in range(round(running_s / 0.05)):
        stalls.note_running()
        time.now_s += 0.05
    assert stalls.blame(franka, "franka is silent").startswith(blamed)
