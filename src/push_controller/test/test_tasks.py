import math
from pathlib import Path

import numpy as np
import pytest
import shapely

from push_controller import PathGoal, PoseGoal, PushPlanner
from push_controller.planning.lattice import costs_to_go
from push_controller.planning.own import load_cost
from push_core import InputError, Obstacle, Pose2D, PushError, Scene
from push_core.pose import pose_errors, rotate, wrap

SCENE = Scene.example().replace(camera=None)
START, ACROSS = (-0.22, 0.0, 0.0), PoseGoal(Pose2D(0.22, 0.0, 0.0))
BLOCK = Obstacle(box=(0.05, 0.1), height=0.07, pose=(0, 0, 0))
WALL = Obstacle(box=(0.03, 0.6), height=0.07, pose=(0, 0, 0))
TURNS = np.linspace(0, math.tau, 400)


def least_gap(scene, trail):
    swept = [scene.object.footprint.placed(pose) for pose in trail]
    return min(
        shapely.distance(swept, obstacle.footprint.placed(obstacle.pose)).min()
        for obstacle in scene.obstacles
    )


@pytest.mark.parametrize(
    "waypoints",
    [
        [(0, 0), (0.08, 0), (0.08, 0.08)],
        [(0, 0), (0.08, 0), (0, 0)],
        np.column_stack([0.1 * np.sin(TURNS), 0.05 * np.sin(2 * TURNS)]),
    ],
    ids=["sparse corner", "there and back", "closed figure of eight"],
)
def test_a_path_is_followed_closely_and_in_order(tabletop, waypoints):
    table = tabletop(SCENE)
    table.follow(PushPlanner(SCENE, PathGoal(waypoints)))
    wanted, went = shapely.LineString(waypoints), shapely.LineString(np.array(table.trail)[:, :2])
    assert shapely.frechet_distance(wanted.segmentize(0.002), went) < 0.008
    assert math.dist(table.pose[:2], waypoints[-1]) <= 0.003


def test_a_path_is_joined_at_its_start_and_keeps_its_orientations(tabletop):
    table = tabletop(SCENE, (0.1, -0.05, 0.0))
    table.follow(PushPlanner(SCENE, PathGoal([(0, 0, 0.2), (0.1, 0.02, 0.5)])))
    assert np.hypot(*np.array(table.trail)[:, :2].T).min() <= 0.003
    assert pose_errors(table.pose, (0.1, 0.02, 0.5))[1] <= math.radians(2)


def test_the_papers_preset_follows_a_path(tabletop):
    table = tabletop(SCENE)
    table.follow(PushPlanner(SCENE, PathGoal([(0, 0), (0.1, 0), (0.1, 0.1)]), "paper-improved"))
    assert np.hypot(*(np.array(table.trail)[:, :2] - (0.1, 0)).T).min() < 0.015


@pytest.mark.parametrize(
    ("waypoints", "message"),
    [
        ([], "INVALID_GOAL"),
        ([(0, 0), (0.1, 0, 0)], "all \\(x, y\\)"),
        ([(0, 0), (math.inf, 0)], "not finite"),
        ([(0, 0), (200, 100)], "use metres"),
        ([(0, 0), (0, 0.29), (0.1, 0)], "UNREACHABLE.*edge of the table"),
        ([(-0.2, 0), (0.2, 0)], "UNREACHABLE.*obstacle"),
    ],
)
def test_a_bad_path_is_refused_at_once(waypoints, message):
    scene = SCENE.replace(obstacles=[BLOCK]) if "obstacle" in message else SCENE
    with pytest.raises(PushError, match=message):
        PushPlanner(scene, PathGoal(waypoints))


@pytest.mark.parametrize("prism", [SCENE.object, {"disc": 0.05, "height": 0.03}])
def test_the_object_goes_round_an_obstacle_with_its_clearance(tabletop, prism):
    scene = SCENE.replace(object=prism, obstacles=[BLOCK], clearance=0.02)
    table = tabletop(scene, START)
    table.follow(PushPlanner(scene, ACROSS))
    assert least_gap(scene, table.trail) >= 0.02


def test_an_object_that_starts_too_near_an_obstacle_gets_away(tabletop):
    scene = SCENE.replace(obstacles=[BLOCK])
    table = tabletop(scene, (-0.091, 0.0, 0.0))
    table.follow(PushPlanner(scene, PoseGoal(Pose2D(-0.25, 0.1, 0.0))))
    assert least_gap(scene, table.trail) > 0.003


def test_an_obstacle_that_appears_is_avoided(tabletop):
    planner, table = PushPlanner(SCENE, ACROSS), tabletop(SCENE, (-0.33, 0.0, 0.0))
    table.push(planner.next_push(table.pose))
    planner.set_obstacles([BLOCK])
    table.follow(planner)
    assert least_gap(planner.scene, table.trail) >= 0.01


def test_with_no_route_nothing_is_pushed():
    with pytest.raises(PushError, match=r"UNREACHABLE.*no gap"):
        PushPlanner(SCENE.replace(obstacles=[WALL]), ACROSS).next_push(Pose2D(*START))
    with pytest.raises(PushError, match=r"UNREACHABLE.*inside an obstacle"):
        PushPlanner(SCENE.replace(obstacles=[BLOCK]), PoseGoal(Pose2D(0, 0, 0)))


def test_the_papers_preset_stalls_at_a_wall_without_touching_it(tabletop):
    scene = SCENE.replace(obstacles=[WALL])
    table, planner = tabletop(scene, START), PushPlanner(scene, ACROSS, "paper-improved", max_pushes=20)
    with pytest.raises(PushError, match="PUSH_LIMIT"):
        table.follow(planner)
    assert least_gap(scene, table.trail) > 0.005


def test_the_example_cost_keeps_the_face_towards_its_point(tabletop, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3])
    goal = PoseGoal(Pose2D(0.25, 0.18, 0), ignore_yaw=True)
    planner = PushPlanner(SCENE, goal, costs=[load_cost("examples.face_point:FacePoint")])
    planner.next_push(Pose2D(0, 0, 0))
    assert set(planner.plan.costs) == {"ExpectedPushes", "TipTravel", "FacePoint"}
    x, y, yaw = tabletop(SCENE).follow(planner)
    assert abs(wrap(yaw - math.atan2(-y, 0.45 - x))) < 0.25


@pytest.mark.parametrize("name", ["no_such_module:Cost", "math:Nothing", "collections:OrderedDict"])
def test_a_cost_that_cannot_be_made_is_refused(name):
    with pytest.raises(InputError, match=name):
        load_cost(name)


@pytest.mark.parametrize(
    "waypoints",
    [[(0, 0), (0.012, 0)] * 10 + [(0, 0)], [(0, 0), (0.006, 0), (0, 0)], [(0, 0, 0), (0, 0, 1.5), (0, 0, 0)]],
    ids=["zigzag", "short spur", "turn on the spot"],
)
def test_a_path_is_not_completed_by_an_object_that_never_moves(waypoints):
    planner = PushPlanner(SCENE, PathGoal(waypoints), model="limit-surface")

    def push_in_vain():
        while planner.next_push(Pose2D(0, 0, 0)):
            pass

    with pytest.raises(PushError, match="NO_PROGRESS"):
        push_in_vain()


@pytest.mark.parametrize(
    "waypoints",
    [
        [(0, 0, 0), (0.05, 0, 1.0), (0.1, 0, 0)],
        [(0, 0, 0), (0.06, 0, 0), (0.06, 0, 1.57), (0.06, 0.06, 1.57)],
    ],
    ids=["swerve", "pivot"],
)
def test_every_waypoints_yaw_is_met(tabletop, waypoints):
    table = tabletop(SCENE)
    table.follow(PushPlanner(SCENE, PathGoal(waypoints)))
    for waypoint in waypoints:
        distances, angles = pose_errors(table.trail, waypoint)
        assert ((distances < 0.01) & (angles < 0.17)).any()


def test_an_object_moved_behind_an_obstacle_is_brought_back_to_its_path(tabletop):
    scene = SCENE.replace(obstacles=[BLOCK])
    planner, table = PushPlanner(scene, PathGoal([(-0.2, 0), (-0.2, 0.08)])), tabletop(scene, (-0.2, 0, 0))
    table.push(planner.next_push(table.pose))
    table.pose = Pose2D(0.16, 0, 0)
    assert table.follow(planner)[:2] == pytest.approx((-0.2, 0.08), abs=0.003)


def test_the_stick_stays_out_of_a_keep_out_box_that_the_object_would_pass_under():
    base = {"position": (0, 0.48, 0), "orientation": (0, 0, -0.707, 0.707)}
    robot = {"base": base, "keep_out": [{"size": (0.06, 0.2, 0.2), "position": (-0.105, -0.05, 0.12)}]}
    scene = SCENE.replace(object={"box": (0.12, 0.1), "height": 0.015}, robot=robot)
    push = PushPlanner(scene, PoseGoal(Pose2D(0.1, -0.05, 0))).next_push(Pose2D(0, -0.05, 0))
    assert (
        shapely.box(-0.135, -0.15, -0.075, 0.05).distance(shapely.LineString([push.start, push.end])) > 0.02
    )


def test_a_goal_that_new_obstacles_cover_stays_refused():
    planner = PushPlanner(SCENE, PoseGoal(Pose2D(0, 0, 0)))
    for call in (lambda: planner.set_obstacles([BLOCK]), lambda: planner.next_push(Pose2D(*START))):
        with pytest.raises(PushError, match="inside an obstacle"):
            call()


def test_an_obstacle_ends_a_path_only_on_the_stretch_that_is_still_to_go(tabletop):
    planner = PushPlanner(SCENE, PathGoal([(-0.2, 0.0), (0.0, 0.0)]), model="limit-surface")
    table = tabletop(SCENE, (-0.2, 0.0, 0.0))
    while table.pose.x < -0.12:
        table.push(planner.next_push(table.pose))
    with pytest.raises(PushError, match=r"UNREACHABLE.*an obstacle"):
        planner.set_obstacles([Obstacle(disc=0.01, pose=(0.0, 0.0, 0.0), height=0.05)])
    planner.set_obstacles([Obstacle(disc=0.01, pose=(-0.25, 0.0, 0.0), height=0.05)])
    assert abs(table.follow(planner).x) <= 0.003


@pytest.mark.parametrize(
    ("points", "jitter_m", "columns"), [(200, 0.001, 2), (2000, 0.002, 2), (40, 0.001, 2), (200, 0.001, 3)]
)
def test_a_tracked_demonstration_is_followed_despite_its_jitter(tabletop, points, jitter_m, columns):
    along = np.clip(np.linspace(-0.12, 0.12, points), -0.1, 0.1)  # The hand rests at both ends.
    noise = np.random.default_rng(0).normal(0, [jitter_m, jitter_m, 0.01], (points, 3))
    waypoints = (np.outer(along, [1, 0, 0]) + noise)[:, :columns]
    planner, table = PushPlanner(SCENE, PathGoal(waypoints)), tabletop(SCENE, (-0.1, 0.0, 0.0))
    assert math.dist(table.follow(planner)[:2], waypoints[-1, :2]) <= 0.003
    assert np.abs(np.array(table.trail)[:, 1]).max() < 0.01
    assert planner.pushes <= 22


@pytest.mark.parametrize(("start_x", "yaw"), [(-0.22, 1.5), (-0.22, 0.8), (-0.13, -1.2)])
def test_on_a_path_without_yaws_the_object_is_turned_to_fit_a_gap(tabletop, start_x, yaw):
    walls = [Obstacle(box=(0.03, 0.2), height=0.07, pose=(0, y, 0)) for y in (-0.165, 0.165)]
    scene = SCENE.replace(obstacles=walls)
    table = tabletop(scene, (start_x, 0.0, yaw))
    table.follow(PushPlanner(scene, PathGoal([(start_x, 0), (0.15, 0)])))
    assert least_gap(scene, table.trail) >= 0.009
    assert np.abs(np.array(table.trail)[:, 1]).max() < 0.015


def strokes(rollout):
    return rollout.strokes_m.sum(axis=1)


def walks(rollout):
    tips = np.roll(rollout.pushes[..., 2:], 1, axis=1)
    tips[:, 0] = rollout.pushes[:, 0, :2] if rollout.tip is None else rollout.tip
    return (np.linalg.norm(rollout.pushes[..., :2] - tips, axis=-1) * rollout.active).sum(axis=1)


@pytest.mark.parametrize(("metres", "weight"), [(strokes, 20), (strokes, 100), (walks, 20), (walks, 60)])
def test_a_cost_on_effort_does_not_make_the_planner_put_off_the_work(tabletop, metres, weight):
    goal = PoseGoal(Pose2D(0.15, 0.05, 0.5))
    planner = PushPlanner(SCENE, goal, costs=[lambda rollout: weight * metres(rollout)])
    assert pose_errors(tabletop(SCENE).follow(planner), goal.target)[0] <= 0.003
    assert planner.pushes <= 8


def test_detailed_outlines_are_routed_with_their_clearance(tabletop):
    turns = np.linspace(0, math.tau, 120, endpoint=False)
    gear = rotate([1.0, 0.0], turns) * (1 + 0.1 * np.sin(7 * turns))[:, None]
    posts = [Obstacle(polygon=(0.03 * gear).tolist(), height=0.05, pose=(0, y, 0)) for y in (-0.1, 0.0, 0.23)]
    scene = SCENE.replace(object={"polygon": (0.055 * gear).tolist(), "height": 0.04}, obstacles=posts)
    table = tabletop(scene, START)
    table.follow(PushPlanner(scene, ACROSS))
    assert least_gap(scene, table.trail) >= 0.01


def test_a_wary_route_turns_the_object_before_a_tight_stretch():
    """A corridor of four cells, of which the last two are tight. A push may turn by one layer."""
    edge_costs, moves = np.ones((4, 1, 3), np.float32), np.tile([[1, 0, 0], [1, 0, 1], [-1, 0, 0]], (3, 1, 1))
    edge_costs[2:] = 5.0
    rest = np.array([[3, 0, 1]]), moves, np.zeros((3, 3, 4), int), np.ones((8, 2), bool)
    plain, wary = (costs_to_go(edge_costs, *rest, turning)[:, 0, 0] for turning in (0.0, 1.0))
    assert plain[0] == wary[0] == 11
    assert (plain[2], wary[2]) == (5, 9)
