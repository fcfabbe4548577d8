"""`PushPolicy` on a simulated table, scored by the truth."""

import gc
import math
import threading
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from push_bench.cases import far_cases, paper_cases
from push_bench.planning import task_cases
from push_bench.planning.seconds import PERIOD_S, LateSensor, fluently, from_rest_to_rest, servo
from push_bench.planning.tasks import distance_from_path_m
from push_controller import PoseGoal, PushPolicy
from push_core import ErrorCode, Estimate, InputError, Obstacle, Pose2D, PushError, Scene
from push_sim.mujoco.world import MujocoWorld
from push_sim.world import World

SCENE, GOAL = Scene.example(), PoseGoal(Pose2D(0.2, 0.03, 0.3))
MOST_STEPS = 2000


class Run:
    """A policy and a world. `sense` may spoil an estimate, and `follow` says where the tip goes."""

    def __init__(self, world, sense=lambda run, seen: seen, follow=lambda run: run.targets[-1]):
        self.world, self.policy, self.targets = world, PushPolicy(world.scene, GOAL), [world.tip()] * 2
        self.sense, self.follow, self.sensor = sense, follow, LateSensor(world, 0, hides=False)

    def step(self):
        target = self.policy.step(self.world.time_s, self.world.tip(), self.sense(self, self.sensor.read()))
        if target is not None:
            self.targets.append(target)
            servo(self.world, self.follow(self))
        return target

    def until(self, condition=lambda: False):
        assert any(condition() or self.step() is None for _ in range(MOST_STEPS))

    def assert_gentle(self):
        points = np.array([*self.targets, self.targets[-1]])
        assert np.linalg.norm(np.diff(points, axis=0), axis=1).max() <= 0.25 * PERIOD_S
        assert np.linalg.norm(np.diff(points, 2, axis=0), axis=1).max() <= 1.0 * PERIOD_S**2

    def assert_reached(self):
        self.until()
        self.assert_gentle()
        assert self.policy.planner.is_within_tolerance(self.world.object_pose())


@pytest.fixture
def world():
    with World(SCENE) as world:
        yield world


@pytest.mark.parametrize(("engine", "hides"), [(World, False), (MujocoWorld, False), (World, True)])
def test_goals_are_reached_within_the_limits_in_far_less_time_than_from_rest_to_rest(engine, hides):
    cases = paper_cases(3, 4)
    fluent, before = ([run(case, engine, hides) for case in cases] for run in (fluently, from_rest_to_rest))
    assert all(each.outcome.succeeded and max(each.peaks) <= 1 for each in fluent)
    seconds = [sum(each.outcome.seconds for each in runs) for runs in (fluent, before)]
    assert seconds[0] < 0.75 * seconds[1]


def test_a_tip_that_is_never_lifted_keeps_its_height_and_stays_over_the_table():
    case = far_cases(3, 1)[0].with_pusher(lifts=False)
    with World(case.scene) as world:
        (run := Run(world)).assert_reached()
    assert np.ptp(np.array(run.targets)[:, 2]) < 1e-9
    assert case.scene.table.margins_m(np.array(run.targets)[:, :2]).min() > -1e-6


def test_a_circle_is_followed_in_curved_strokes_longer_than_max_push():
    timed = fluently(task_cases.path_cases(3, 1)[0])
    assert timed.outcome.succeeded
    assert timed.outcome.pushes < 20
    assert distance_from_path_m(timed.outcome) < 0.002


def test_no_more_than_max_push_is_pushed_unseen_and_the_tip_steps_aside_until_it_sees(world):
    unseen_m, seen_at = [0.0], [world.object_pose()]

    def sense(run, seen):
        if math.dist(world.tip()[:2], world.object_pose()[:2]) < 0.12:
            unseen_m.append(math.dist(seen_at[-1][:2], world.object_pose()[:2]))
            return None
        seen_at.append(world.object_pose())
        return seen

    Run(world, sense).assert_reached()
    assert 0.03 < max(unseen_m) <= SCENE.pusher.max_push


def test_an_object_that_is_never_seen_again_is_lost_with_the_tip_at_rest(world):
    run = Run(world, lambda run, seen: seen if world.time_s < 2 else None)
    for _ in range(2):
        with pytest.raises(PushError) as raised:
            run.until()
        assert raised.value.code is ErrorCode.OBJECT_LOST
    assert run.targets[-1] == run.targets[-2]


def test_a_servo_that_is_late_and_poses_that_state_no_noise_still_reach_the_goal(world):
    exact = deque([None, None])

    def sense(run, seen):
        exact.append(Estimate(world.object_pose(), stamp_s=world.time_s))
        return exact.popleft()

    Run(world, sense, lambda run: run.targets[-3]).assert_reached()


@pytest.mark.parametrize("after_s", [0.6, 1.5, 2.6])
def test_a_cancel_brakes_within_the_limits(world, after_s):
    (run := Run(world)).until(lambda: world.time_s > after_s)
    run.policy.cancel()
    with pytest.raises(PushError, match="CANCELED"):
        run.until()
    run.assert_gentle()
    assert world.time_s < after_s + 0.55


def test_a_tip_that_sticks_is_a_fault(world):
    run = Run(world, follow=lambda run: run.targets[min(len(run.targets) - 1, 20)])
    with pytest.raises(PushError, match="jammed") as raised:
        run.until()
    assert raised.value.code is ErrorCode.ARM_FAULT
    run.assert_gentle()


def test_an_object_that_is_moved_during_the_approach_is_not_hit_at_speed(world):
    (run := Run(world)).until(lambda: world.time_s > 0.9)
    world.place_object(moved := Pose2D(-0.05, 0.03, 0.4))
    run.until(lambda: run.policy.event.plan and math.dist(run.policy.event.plan.pose, moved) < 0.02)
    assert math.dist(world.object_pose(), moved) < 0.001
    run.assert_reached()


def test_what_an_estimate_calls_unlisted_is_avoided(world):
    post = Obstacle(disc=0.015, height=0.1, pose=(0.1, 0.09, 0))
    run = Run(
        world, lambda run, seen: seen and Estimate(seen.pose, seen.covariance, seen.stamp_s, unlisted=(post,))
    )
    gaps_m, shape = [], post.footprint.placed(post.pose)
    run.until(lambda: gaps_m.append(SCENE.object.footprint.placed(world.object_pose()).distance(shape)))
    assert min(gaps_m) >= SCENE.clearance - 0.002


def test_wrong_arguments_are_named_and_a_dropped_policy_leaves_no_thread():
    before = set(threading.enumerate())
    with pytest.raises(InputError, match="period_s is 50"):
        PushPolicy(SCENE, GOAL, period_s=50)
    policy = PushPolicy(SCENE, GOAL)
    with pytest.raises(InputError, match="x, y and z"):
        policy.step(0.0, (0, 0), None)
    with pytest.raises(InputError, match="Estimate"):
        policy.step(0.0, (0, 0.3, 0.2), Pose2D(0, 0, 0))
    assert policy.step(0.0, (0, 0.3, 0.2), None) == (0, 0.3, 0.2)
    (thread,) = set(threading.enumerate()) - before
    del policy
    gc.collect()
    thread.join(60)
    assert not thread.is_alive()


def test_the_box_is_turned_and_taken_through_a_narrow_gap_on_noisy_poses():
    outcome = fluently(task_cases.gap_cases(3, 1)[0]).outcome
    assert outcome.succeeded
    assert outcome.least_gap_m > outcome.case.scene.clearance - 0.002


@pytest.mark.parametrize("period_s", [0.01, 0.05])
def test_an_object_that_slides_through_the_goal_has_not_reached_it(period_s):
    policy = PushPolicy(SCENE, GOAL, period_s)
    for now_s in np.arange(0, 0.4, period_s):
        pose = GOAL.target._replace(x=GOAL.target.x - 0.0015 + 0.02 * now_s)
        assert policy.step(now_s, (0, 0.3, 0.2), Estimate(pose, 1e-7 * np.eye(3), now_s)) is not None


def test_a_servo_that_answers_six_periods_late_is_no_fault(world):
    Run(world, follow=lambda run: run.targets[max(len(run.targets) - 7, 0)]).assert_reached()


def test_after_a_stop_in_mid_push_the_next_plan_is_from_the_object_at_rest(world):
    post = Obstacle(disc=0.01, height=0.05, pose=(-0.3, 0.2, 0))

    def sense(run, seen):
        return replace(seen, unlisted=(post,)) if seen and world.object_pose().x > 0.02 else seen

    (run := Run(world, sense)).until(lambda: run.policy.planner.scene.obstacles)
    assert math.dist(run.policy.event.pose[:2], world.object_pose()[:2]) < 0.0015
