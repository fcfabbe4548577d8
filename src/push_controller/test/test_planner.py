import math
from dataclasses import replace

import numpy as np
import pytest

from push_arm.region import WorkingRegion
from push_controller import PoseGoal, PushPlanner, Rollout
from push_controller.planning.limits import Limits
from push_core import ErrorCode, Estimate, InputError, Pose2D, Push, PushError, Scene
from push_core.pose import compose, motion_between, pose_errors, rotate
from push_core.push import pushes_into_frame
from push_dynamics import History, Query, load_model

SCENE = Scene.example().replace(camera=None)
ORIGIN = Pose2D(0, 0, 0)
GOAL = PoseGoal(Pose2D(0.15, 0.05, 0.5))
L_SHAPE = {
    "polygon": [(0, 0), (0.14, 0), (0.14, 0.04), (0.04, 0.04), (0.04, 0.11), (0, 0.11)],
    "height": 0.03,
}


def ends_with(code, message=""):
    return pytest.raises(PushError, match=f"{code.name}.*{message}")


@pytest.mark.parametrize(
    ("preset", "prism", "most_pushes"),
    [
        ("default", SCENE.object, 5),
        ("default", L_SHAPE, 7),
        ("paper-improved", SCENE.object, 40),
        ("paper-improved-narrow-eq7", SCENE.object, 60),
        ("paper-basic", SCENE.object, 80),
    ],
)
def test_a_preset_reaches_the_pose(tabletop, preset, prism, most_pushes):
    scene = SCENE.replace(object=prism)
    planner = PushPlanner(scene, GOAL, preset)
    distance, angle = pose_errors(tabletop(scene).follow(planner), GOAL.target)
    assert distance <= 0.003
    assert angle <= math.radians(2)
    assert planner.pushes <= most_pushes


def test_a_seed_decides_the_push():
    first, again, other = (PushPlanner(SCENE, GOAL, seed=seed).next_push(ORIGIN) for seed in (1, 1, 2))
    assert first == again != other


def test_a_small_sideways_error_is_removed(tabletop):
    planner = PushPlanner(SCENE, PoseGoal(Pose2D(0, 0.004, 0)))
    assert tabletop(SCENE).follow(planner).y > 0.001
    assert planner.pushes <= 2


def test_a_disc_has_no_yaw_whatever_the_tracker_says(tabletop):
    scene = SCENE.replace(object={"disc": 0.05, "height": 0.03})
    planner, table = PushPlanner(scene, GOAL), tabletop(scene)
    while push := planner.next_push(table.pose._replace(yaw=3.0 * planner.pushes), np.diag([0, 0, np.inf])):
        table.push(push)
    assert pose_errors(table.pose, GOAL.target)[0] <= 0.003


def test_a_symmetric_yaw_counts_only_when_asked():
    turned = Pose2D(0.15, 0.05, 0.5 - math.pi)
    assert PushPlanner(SCENE, replace(GOAL, any_symmetric_yaw=True)).next_push(turned) is None
    assert PushPlanner(SCENE, replace(GOAL, ignore_yaw=True)).next_push(turned._replace(yaw=2)) is None
    assert PushPlanner(SCENE, GOAL).next_push(turned) is not None


def test_the_object_stays_on_the_table_along_its_edge(tabletop):
    table = tabletop(SCENE, (0.0, 0.249, 0.0))
    table.follow(PushPlanner(SCENE, PoseGoal(Pose2D(0.385, 0.245, 0.0))))
    assert WorkingRegion(SCENE).margins(np.array(table.trail))["table"].min() > 0


@pytest.mark.parametrize(
    ("make", "code", "message"),
    [
        (lambda: PoseGoal(Pose2D(0.42, 0, 0)), ErrorCode.UNREACHABLE, "0.030 m over the edge of the table"),
        (lambda: PoseGoal(Pose2D(math.nan, 0, 0)), ErrorCode.INVALID_GOAL, "not finite"),
        (lambda: PoseGoal(Pose2D(0, 0, 90)), ErrorCode.INVALID_GOAL, "not degrees"),
        (lambda: PoseGoal(ORIGIN, position_tolerance_m=3), ErrorCode.INVALID_GOAL, "in metres"),
        (lambda: PoseGoal(ORIGIN, yaw_tolerance_rad=2), ErrorCode.INVALID_GOAL, "is 2; .* not degrees"),
        (lambda: PoseGoal(ORIGIN, yaw_tolerance_rad=1), ErrorCode.INVALID_GOAL, "is 1; .* not degrees"),
        (lambda: PoseGoal(ORIGIN, yaw_tolerance_rad=-1), ErrorCode.INVALID_GOAL, "yaw tolerance"),
    ],
)
def test_a_bad_goal_is_refused_at_once(make, code, message):
    with ends_with(code, message):
        PushPlanner(SCENE, make())


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(InputError, match="default, paper-basic"):
        PushPlanner(SCENE, GOAL, "fast")


def test_success_counts_the_uncertainty_and_the_calibration():
    near, covariance = Pose2D(0.152, 0.05, 0.5), np.diag([0.0005, 0.0005, 0.001]) ** 2
    assert PushPlanner(SCENE, GOAL).next_push(near) is None
    assert PushPlanner(SCENE, GOAL).next_push(near, covariance) is not None
    calibrated = SCENE.replace(camera={**dict(Scene.example().camera), "error": 0.0005})
    assert PushPlanner(calibrated, GOAL).next_push(near) is not None
    with ends_with(ErrorCode.INVALID_GOAL, r"the finest is 1\.8 mm"):
        PushPlanner(calibrated, replace(GOAL, position_tolerance_m=0.001)).next_push(ORIGIN)


def test_a_rejected_push_is_replaced_until_the_arm_has_refused_too_many():
    planner = PushPlanner(SCENE, GOAL, model="limit-surface")
    first = planner.next_push(ORIGIN)
    planner.reject(first)
    second = planner.next_push(ORIGIN)
    assert math.dist(second.start, first.start) > 0.01
    planner.reject(second)

    def refuse_everything():
        while True:
            planner.reject(planner.next_push(ORIGIN), "joint 4")

    with ends_with(ErrorCode.UNREACHABLE, "joint 4"):
        refuse_everything()
    assert planner.pushes == 0


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_history_holds_the_push_that_was_really_made(tabletop, is_withdrawn):
    planner, table = PushPlanner(SCENE, GOAL), tabletop(SCENE)
    planner.next_push(ORIGIN)
    if is_withdrawn:
        planner.withdraw()
    made = Push((0.02, 0.075), (0.02, 0.03))
    table.push(made)
    planner.next_push(table.pose, executed=made)
    assert planner.history.pushes.tolist() == [list(made.array)]


def test_an_object_moved_by_hand_stays_out_of_the_history(tabletop):
    planner, table = PushPlanner(SCENE, GOAL), tabletop(SCENE)
    table.push(planner.next_push(ORIGIN))
    table.pose = Pose2D(-0.1, -0.1, 1.0)
    table.follow(planner)
    assert len(planner.history.pushes) == planner.pushes - 1


def test_an_object_that_does_not_move_ends_the_goal_soon():
    planner = PushPlanner(SCENE, GOAL)

    def push_in_vain():
        while planner.next_push(ORIGIN):
            pass

    with ends_with(ErrorCode.NO_PROGRESS, "does not move"):
        push_in_vain()
    assert planner.pushes == 3


def test_the_push_limit(tabletop):
    with ends_with(ErrorCode.PUSH_LIMIT, "after 1 pushes"):
        tabletop(SCENE).follow(PushPlanner(SCENE, GOAL, max_pushes=1))


def test_a_cost_that_blocks_the_goal_is_named(tabletop):
    def stay_home(rollout):
        return 1000 * np.hypot(rollout.poses[..., 0], rollout.poses[..., 1]).max(axis=1) + 10

    with ends_with(ErrorCode.NO_PROGRESS, "stay_home"):
        tabletop(SCENE).follow(PushPlanner(SCENE, GOAL, costs=[stay_home]))


@pytest.mark.parametrize("pose", [None, Pose2D(math.nan, 0, 0), Pose2D(0.5, 0, 0)])
def test_no_push_is_planned_without_an_object_on_the_table(pose):
    with ends_with(ErrorCode.OBJECT_LOST):
        PushPlanner(SCENE, GOAL).next_push(pose)


def test_a_model_that_returns_nan_moves_nothing():
    class Broken:
        describe = load_model("limit-surface").describe

        def rollout(self, query):
            prediction = load_model("limit-surface").rollout(query)
            return replace(prediction, stds=prediction.stds * math.nan)

    with ends_with(ErrorCode.DYNAMICS_UNAVAILABLE):
        PushPlanner(SCENE, GOAL, model=Broken()).next_push(ORIGIN)


def test_the_tip_comes_down_farther_off_the_less_sure_the_pose_is():
    loose = replace(GOAL, position_tolerance_m=0.08)
    push = PushPlanner(SCENE, loose).next_push(ORIGIN, np.diag([0.005, 0.005, 0]) ** 2)
    assert SCENE.object.footprint.distances(push.start) > 0.0125 + 3 * 0.005
    with ends_with(ErrorCode.CAMERA_FAULT, "too roughly"):
        PushPlanner(SCENE, loose).next_push(ORIGIN, np.diag([0.02, 0.02, 0]) ** 2)


def test_a_camera_that_can_no_longer_confirm_the_goal_is_a_fault():
    planner = PushPlanner(SCENE, GOAL)
    planner.next_push(ORIGIN)
    vague = np.diag([0.002, 0.002, 0]) ** 2
    assert all(planner.next_push(GOAL.target, vague) for _ in range(2))  # The tip may have been in the way.
    with ends_with(ErrorCode.CAMERA_FAULT, "finer than the sensor can confirm"):
        planner.next_push(GOAL.target, vague)


def test_a_cost_that_raises_ends_the_goal_with_its_name():
    def faulty(rollout):
        return rollout.no_such_thing

    with ends_with(ErrorCode.INVALID_GOAL, "faulty failed"):
        PushPlanner(SCENE, GOAL, costs=[faulty]).next_push(ORIGIN)


def test_a_scene_turned_by_45_degrees_gives_the_same_push_and_prediction_in_the_objects_frame():
    found = []
    for start in (Pose2D(0.0, 0.0, 0.0), Pose2D(0.0, 0.0, math.pi / 4)):
        scene = SCENE.replace(table={"size": (2.0, 2.0)})  # Its edges do not turn, so they must be far.
        planner = PushPlanner(scene, PoseGoal(Pose2D.of(compose(start, (0.05, 0.01, 0.2)))))
        push = planner.next_push(start)
        found.append([*pushes_into_frame(start, push.array), *motion_between(start, planner.plan.predicted)])
    assert found[0] == pytest.approx(found[1], abs=1e-4)


@pytest.fixture
def experienced(tabletop):
    """A table after one goal, and what its planner learned."""
    planner, table = PushPlanner(SCENE, GOAL), tabletop(SCENE)
    table.follow(planner)
    return table, planner.experience


def test_the_next_goal_starts_from_what_was_learned(experienced):
    table, experience = experienced
    planner = PushPlanner(SCENE, PoseGoal(ORIGIN), experience=experience)
    table.follow(planner)
    assert len(planner.experience.history.pushes) == len(experience.history.pushes) + planner.pushes


@pytest.mark.parametrize(
    ("sections", "motion"),
    [
        ({}, (0.02, 0, 0)),
        ({}, (0, 0, math.pi)),
        ({"object": {"box": (0.12, 0.09), "height": 0.07}}, (0, 0, 0)),
    ],
    ids=["moved", "turned round", "another object"],
)
def test_experience_is_dropped_if_the_object_was_handled(experienced, sections, motion):
    table, experience = experienced
    planner = PushPlanner(SCENE.replace(**sections), PoseGoal(ORIGIN), experience=experience)
    planner.next_push(Pose2D.of(compose(table.pose, motion)))
    assert len(planner.history.pushes) == 0


def test_experience_is_dropped_once_the_object_moves_otherwise(experienced):
    table, experience = experienced
    planner = PushPlanner(SCENE, PoseGoal(ORIGIN), experience=experience)
    table.parameters[:2] = (0.7, 0.6)  # A weight has been laid on one corner.
    table.follow(planner)
    assert 0 < len(planner.history.pushes) <= planner.pushes


@pytest.mark.parametrize("corners", [4, 6])
def test_no_push_can_turn_an_object_into_its_twin(tabletop, corners):
    outline = rotate([0.045, 0.0], np.arange(corners) * math.tau / corners)
    scene = SCENE.replace(object={"polygon": outline.tolist(), "height": 0.03})
    planner, table = PushPlanner(scene, PoseGoal(Pose2D(0.13, -0.02, 1.97))), tabletop(scene)
    table.parameters[:2] = (0.7, 0.2)
    while push := planner.next_push(before := table.pose, np.diag([0.0002, 0.0002, 0.003]) ** 2):
        table.push(push)
        assert pose_errors(before, table.pose)[1] < math.pi / corners
    assert planner.pushes > 3


def test_the_room_that_a_push_needs_does_not_depend_on_the_objects_frame():
    found = []
    for offset in (0.0, 0.2):
        outline = SCENE.object.footprint.vertices + np.array([offset, 0])
        scene = SCENE.replace(object={"polygon": outline.tolist(), "height": 0.07})
        push = np.array([[[offset - 0.085, 0.02, offset - 0.04, 0.02]]])
        prediction = load_model("default").rollout(Query(scene.object.footprint, 0.0125, History(), push))
        found.append(Limits(scene).straying_m(Rollout(scene, Estimate(ORIGIN), None, push, prediction)))
    assert found[0] == pytest.approx(found[1], rel=1e-3)
