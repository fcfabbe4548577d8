"""Pushes during which the table changes."""

from types import SimpleNamespace

import pytest

from push_controller.execution.guard import GuardedExecutor, Outdated
from push_core import ErrorCode, Estimate, Pose2D, Push, PushError, Scene

SCENE, PLANNED = Scene.example(), Pose2D(0.0, 0.0, 0.0)
LOW, HIGH = SCENE.tip_height_m, 0.12


class Cell:
    """An observer, and an arm that goes through (the tip's height, the object's x) moments."""

    def __init__(self, moments, x=0.0):
        self.moments, self.done = moments, 0
        self.newest = Estimate(PLANNED._replace(x=x))
        self.guard = GuardedExecutor(self.executor, lambda: SCENE, self)

    def check(self):
        pass

    def glance(self):
        return self.newest

    def executor(self, interrupt, on_tip):
        def execute(*_):
            interrupt()
            for z, x in self.moments:
                self.newest, self.done = Estimate(PLANNED._replace(x=x)), self.done + 1
                on_tip((0.0, 0.0, z))
                interrupt()
            return "made"

        return SimpleNamespace(execute=execute)

    def push(self):
        return self.guard.execute(Push((-0.09, 0.0), (-0.03, 0.0)), PLANNED, ())


def test_what_the_tip_itself_moves_stops_nothing_even_once_it_is_up_again():
    assert Cell([(LOW, 0.0), (HIGH, 0.002), (LOW, 0.0), (LOW, 0.04), (HIGH, 0.04)]).push() == "made"


def test_the_tip_does_not_come_down_on_an_object_that_was_moved():
    cell = Cell([(LOW, 0.0), (HIGH, 0.0), (HIGH, -0.02), (LOW, -0.02)])
    with pytest.raises(Outdated):
        cell.push()
    assert cell.done == 3


def test_nothing_moves_if_the_object_has_moved_since_the_look_and_that_cannot_go_on_for_ever():
    cell = Cell([(HIGH, 0.0)], x=0.02)
    for _ in range(9):
        with pytest.raises(Outdated):
            cell.push()
    with pytest.raises(PushError, match="the object moved by itself") as raised:
        cell.push()
    assert (raised.value.code, cell.done) == (ErrorCode.NO_PROGRESS, 0)
