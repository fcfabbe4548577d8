from types import SimpleNamespace

import numpy as np
import pytest

from push_arm import Execution
from push_controller import Phase, PoseGoal, PushPlanner, run_goal
from push_controller.execution.confirmation import Confirmation
from push_controller.execution.guard import has_moved
from push_core import ErrorCode, Estimate, Footprint, Pose2D, Scene

SCENE = Scene.example()


@pytest.fixture
def run(tabletop):
    def run(person, timeout_s=60.0):
        """`person(table, confirmation)` acts whenever a push is shown."""
        table, confirmation, events = tabletop(SCENE), Confirmation(timeout_s), []
        confirmation.give()

        def execute(push, *_):
            table.push(push)
            return Execution(push, 0.0)

        def on_event(event):
            events.append(event)
            if event.phase is Phase.CONFIRMING:
                person(table, confirmation)

        run_goal(
            PushPlanner(SCENE, PoseGoal(Pose2D(0.08, 0.0, 0.0))),
            SimpleNamespace(observe=lambda after_s: Estimate(table.pose)),
            SimpleNamespace(execute=execute, tip=lambda: None),
            on_event,
            lambda show: confirmation.wait(show, lambda: None),
        )
        return events

    return run


def plans(events, phase):
    return [event.plan for event in events if event.phase is phase]


def test_every_push_made_is_one_that_was_shown_and_confirmed(run):
    events = run(lambda table, confirmation: confirmation.give())
    assert events[-1].reached
    assert plans(events, Phase.PUSHING) == plans(events, Phase.CONFIRMING) != []


def test_an_early_confirmation_is_not_kept_and_silence_cancels_the_goal(run):
    events = run(lambda table, confirmation: None, timeout_s=0.05)
    assert (events[-1].error_code, events[-1].pushes) == (ErrorCode.CANCELED, 0)
    assert not plans(events, Phase.PUSHING)


def test_an_object_moved_meanwhile_gets_a_new_plan_that_is_confirmed_too(run):
    moves = [Pose2D(-0.01, 0.02, 0.1)]

    def person(table, confirmation):
        table.pose = moves.pop() if moves else table.pose
        assert confirmation.give()
        assert not confirmation.give()

    events = run(person)
    shown, made = plans(events, Phase.CONFIRMING), plans(events, Phase.PUSHING)
    assert made == shown[1:]
    assert [(event.phase, event.reason) for event in events if event.reason] == [("observing", "withdrawn")]
    assert made[0].pose == (-0.01, 0.02, 0.1)
    assert (events[-1].reached, events[-1].pushes) == (True, len(made))


@pytest.mark.parametrize(
    ("footprint", "after", "sigma_m", "moved"),
    [
        (Footprint.box(0.12, 0.1), (0.001, 0, 0), 0, False),
        (Footprint.box(0.12, 0.1), (0, 0, 0.05), 0, True),
        (Footprint.disc(0.05), (0, 0, 2.0), 0, False),
        (Footprint.disc(0.05), (0.003, 0, 0), 0.001, False),
        (Footprint.disc(0.05), (0.005, 0, 0), 0.01, True),
    ],
)
def test_noise_is_no_move_but_never_excuses_a_large_one(footprint, after, sigma_m, moved):
    covariance = np.diag([sigma_m**2, sigma_m**2, 0])
    looks = [Estimate(Pose2D(*pose), covariance) for pose in ((0, 0, 0), after)]
    assert has_moved(footprint, *looks) == moved


def test_nothing_moves_unasked_after_a_person_has_put_the_object_at_its_goal(tabletop):
    table, made = tabletop(SCENE), []
    observer = SimpleNamespace(observe=lambda *_, **__: Estimate(table.pose), sight=lambda: None)
    executor = SimpleNamespace(execute=lambda *push: made.append(push), tip=lambda: (-0.1, 0.0, 0.025))

    def person(show):
        table.pose = Pose2D(0.08, 0.0, 0.0)

    done = run_goal(PushPlanner(SCENE, PoseGoal(Pose2D(0.08, 0.0, 0.0))), observer, executor, confirm=person)
    assert (done.reached, made) == (True, [])
