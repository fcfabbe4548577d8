import math

import pytest

from push_arm import Unplannable
from push_arm.jointed.trajectory_checks import SAMPLE_S, speeds_m_s
from push_core import ErrorCode, Obstacle, PushError


def go_on():
    pass


def test_the_tip_goes_slowly_over_obstacles_and_parks_slowly(cell):
    cell.arm.move_tip((-0.12, 0.1, 0.11), (), go_on)
    wall = Obstacle(box=(0.02, 0.3), height=0.2, pose=(-0.03, 0.1, 0))
    cell.arm.move_tip((0.06, 0.1, 0.12), [wall], go_on)
    assert cell.arm.tip() == pytest.approx((0.06, 0.1, 0.12), abs=1e-4)
    across = cell.franka.chain.tips(cell.controller.sent[-2].angles_rad)
    assert across[:, 2].min() > 0.23
    cell.arm.park((), go_on, slowly=True)
    tracks = [cell.franka.chain.tips(each.sampled(SAMPLE_S)) for each in cell.controller.sent]
    assert max(speeds_m_s(track).max() for track in tracks) < 0.101
    assert not cell.franka.touches


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ((0, 0, 0.08), "not over the table"),
        ((0, -0.5, 0.2), "not over the table"),
        ((math.nan, 0, 0.2), "not over the table"),
        ((0.05, 0.1, 0.11), "would hit obstacle 1"),
    ],
)
def test_nothing_moves_unless_the_whole_way_is_safe(cell, target, words):
    with pytest.raises(Unplannable, match=words):
        cell.arm.move_tip(target, [Obstacle(disc=0.02, height=0.15, pose=(0.05, 0.1, 0))], go_on)
    assert not cell.controller.sent


def test_a_stop_ends_the_whole_way(cell):
    cell.controller.meanwhile = cell.arm.stop
    with pytest.raises(PushError) as error:
        cell.arm.move_tip((0.1, 0.1, 0.11), (), go_on)
    assert (error.value.code, len(cell.controller.sent)) == (ErrorCode.CANCELED, 1)
    assert not cell.franka.moving
