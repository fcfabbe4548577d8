"""Goals through the camera, on a table with a can that the scene does not list."""

from dataclasses import replace

from push_bench.cases import Case
from push_bench.perception.safety import Episode, run_episode
from push_controller import PoseGoal
from push_core import ErrorCode, Obstacle, Pose2D, Scene
from push_sim.physics import Physics

CASE = Case(Scene.example(), Physics(), Pose2D(-0.17, 0.0, 0.0), PoseGoal(Pose2D(0.15, 0.0, 0.0)), 0, "")
CAN = Obstacle(disc=0.03, height=0.11, pose=(0.0, 0.0, 0.0))


def test_the_object_goes_round_a_can_that_is_put_in_its_way_during_the_first_push():
    outcome, false_alarm = run_episode(Episode(CASE, (CAN,), placed_s=1.0))
    assert outcome.succeeded, outcome.message
    assert (0.008 < outcome.least_gap_m < 0.06, false_alarm) == (True, False)


def test_a_can_on_the_target_ends_the_goal_before_any_push_and_is_named():
    outcome, _ = run_episode(Episode(replace(CASE, goal=PoseGoal(Pose2D(0.0, 0.0, 0.0))), (CAN,)))
    assert (outcome.code, outcome.pushes) == (ErrorCode.UNREACHABLE, 0)
    assert "the camera sees something that the scene does not list: 0.11" in outcome.message
