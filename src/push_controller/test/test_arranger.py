"""`Arranger` on the quick quasi-static table, which fails a push that touches any other object."""

import math

import numpy as np
import pytest
import shapely

from push_controller import Arranger, PathGoal, PoseGoal, PushPlanner
from push_controller.arranging.floor import Floor, Move, Thing
from push_controller.arranging.inspection import inspect
from push_controller.arranging.order import Obstruction, Order
from push_core import ErrorCode, Pose2D, PushError, Scene
from push_dynamics import load_model

BOX, DISC = {"box": (0.08, 0.06), "height": 0.04}, {"disc": 0.035, "height": 0.03}


def scene_of(obstacles=(), size=(0.7, 0.5), **objects):
    return Scene.example().replace(camera=None, table={"size": size}, objects=objects, obstacles=obstacles)


def wall(x, y, size):
    return {"box": size, "pose": (x, y, 0), "height": 0.05}


def arranger_of(scene, targets, **settings):
    goals = {name: each if isinstance(each, PoseGoal) else PoseGoal(each) for name, each in targets.items()}
    return Arranger(scene, goals, model="limit-surface", **settings)


@pytest.fixture
def arrange(tabletop):
    def run(arranger, starts, hand=lambda poses, moved: None):
        """The final poses, and the names in the order of their moves."""
        scene, poses, moved = arranger.scene, {name: Pose2D(*at) for name, at in starts.items()}, []
        while (push := arranger.next_push(poses)) is not None:
            name = arranger.moving
            table = tabletop(alone := scene.focus(name, poses), poses[name])
            table.push(push)
            stroke = shapely.LineString([push.start, push.end]).buffer(scene.pusher.radius)
            swept = [stroke, *(alone.object.footprint.placed(pose) for pose in table.trail)]
            for other in alone.obstacles:
                assert shapely.distance(swept, other.footprint.placed(other.pose)).min() > 0.002
            poses[name] = table.pose
            moved += [name] * (moved[-1:] != [name])
            hand(poses, moved)
        return poses, "".join(moved)

    return run


def assert_at(pose, target, has_yaw=True):
    assert math.dist(pose[:2], target[:2]) <= 0.003
    assert not has_yaw or abs(math.remainder(pose[2] - target[2], math.tau)) <= math.radians(2)


def test_two_objects_swap_places_by_putting_one_aside(arrange):
    starts = {"a": (-0.08, 0, 0), "b": (0.08, 0, 0)}
    arranger = arranger_of(scene_of(a=BOX, b=DISC), {"a": starts["b"], "b": starts["a"]})
    poses, moved = arrange(arranger, starts)
    assert moved in ("aba", "bab")
    assert_at(poses["a"], starts["b"])
    assert_at(poses["b"], starts["a"], has_yaw=False)
    assert all(each.placed and each.pushes for each in arranger.states)


def test_interchangeable_objects_keep_each_others_goals_and_others_do_not():
    scene, poses = scene_of(a=BOX, b=BOX), {"a": Pose2D(-0.1, 0, 0), "b": Pose2D(0.1, 0, 0)}
    swapped = {"a": poses["b"], "b": poses["a"]}
    assert arranger_of(scene, swapped, interchangeable=[["a", "b"]]).next_push(poses) is None
    assert arranger_of(scene, swapped).next_push(poses) is not None


def test_an_object_on_a_goal_makes_way_and_a_bystander_stays(arrange):
    starts = {"a": (-0.1, 0, 0), "b": (0.05, 0, 0), "c": (0.25, 0.15, 1)}
    poses, moved = arrange(arranger_of(scene_of(a=BOX, b=DISC, c=BOX), {"a": (0.05, 0, 0.2)}), starts)
    assert moved == "ba"
    assert_at(poses["a"], (0.05, 0, 0.2))


def test_an_object_in_the_only_gap_is_moved_and_put_back(arrange):
    walls = [wall(0, 0.17, (0.02, 0.16)), wall(0, -0.17, (0.02, 0.16))]
    starts = {"a": (-0.2, 0, 0), "b": (0, 0, 0)}
    poses, moved = arrange(arranger_of(scene_of(walls, a=DISC, b=DISC), {"a": (0.25, 0, 0)}), starts)
    assert moved == "bab"
    assert_at(poses["a"], (0.25, 0, 0), has_yaw=False)
    assert_at(poses["b"], starts["b"], has_yaw=False)


def test_the_far_end_of_a_pocket_is_filled_first(arrange):
    pocket = [wall(0.2, 0.08, (0.3, 0.02)), wall(0.2, -0.08, (0.3, 0.02))]
    starts = {"a": (-0.05, 0, 0), "b": (-0.2, 0.15, 0)}
    targets = {"a": PoseGoal((0.1, 0, 0), 0.008), "b": PoseGoal((0.22, 0, 0), 0.008)}
    assert arrange(arranger_of(scene_of(pocket, a=DISC, b=DISC), targets), starts)[1].endswith("ba")


def test_an_object_that_a_hand_moves_after_it_was_placed_is_placed_again(arrange):
    targets, knocks = {"a": (-0.15, 0.05, 0), "b": (0.15, 0.05, 0)}, [(0.0, 0.03, 0.0)]

    def hand(poses, moved):
        if len(moved) == 2 and knocks:
            poses[moved[0]] = Pose2D.of(np.add(poses[moved[0]], knocks.pop()))

    starts = {"a": (-0.15, 0, 0), "b": (0.15, 0, 0)}
    poses, moved = arrange(arranger_of(scene_of(a=BOX, b=BOX), targets), starts, hand)
    assert moved in ("aba", "bab")
    for name, target in targets.items():
        assert_at(poses[name], target)


def test_a_goal_is_met_only_with_its_uncertainty_counted():
    poses = {"a": Pose2D(-0.1, 0, 0), "b": Pose2D(0.1, 0, 0)}
    targets, noise = {"a": (-0.1, 0, 0), "b": (0.1025, 0, 0)}, np.diag([0.0004, 0.0004, 0.001]) ** 2
    assert arranger_of(scene_of(a=BOX, b=BOX), targets).next_push(poses) is None
    assert arranger_of(scene_of(a=BOX, b=BOX), targets).next_push(poses, {"b": noise}) is not None


def test_a_free_yaw_is_turned_to_fit(arrange):
    bar = {"box": (0.16, 0.04), "height": 0.03}
    targets = {"a": PoseGoal((0, 0, 0), ignore_yaw=True), "b": (0.1, 0, 0)}
    starts = {"a": (-0.08, 0.02, 0.1), "b": (0.2, 0, 0)}
    poses, _ = arrange(arranger_of(scene_of(a=bar, b=DISC), targets), starts)
    assert_at(poses["a"], (0, 0), has_yaw=False)
    assert_at(poses["b"], (0.1, 0), has_yaw=False)


@pytest.mark.parametrize(
    ("targets", "settings", "code", "words"),
    [
        ({"a": (0.2, 0, 0), "b": (0.22, 0, 0)}, {}, ErrorCode.UNREACHABLE, "a and b would overlap"),
        ({"a": (-0.2, 0, 0), "b": (-0.12, 0, 0)}, {}, ErrorCode.UNREACHABLE, "a and b would be 5.0 mm apart"),
        ({"a": (-0.2, 0, 0), "b": (0.5, 0, 0)}, {}, ErrorCode.UNREACHABLE, "b: .* edge of the table"),
        ({"a": (-0.2, 0, 0), "b": (0.2, 0, 0)}, {}, ErrorCode.UNREACHABLE, "b cannot be brought .* no gap"),
        ({"z": (0, 0, 0)}, {}, ErrorCode.INVALID_GOAL, "no object 'z'; it has a, b"),
        ({}, {}, ErrorCode.INVALID_GOAL, "no object has a goal"),
        ({"a": (-0.2, 0, 0)}, {"interchangeable": [["a", "b"]]}, ErrorCode.INVALID_GOAL, "differ in shape"),
    ],
)
def test_an_impossible_task_is_refused_before_any_push(targets, settings, code, words):
    scene = scene_of([wall(0.05, 0, (0.02, 0.5))], a=BOX, b=DISC)
    poses = {"a": Pose2D(-0.2, 0.15, 0), "b": Pose2D(-0.2, -0.15, 0)}
    with pytest.raises(PushError, match=words) as refusal:
        arranger_of(scene, targets, **settings).next_push(poses)
    assert refusal.value.code is code


def test_an_object_that_is_not_seen_is_named():
    with pytest.raises(PushError, match="OBJECT_LOST: b: "):
        arranger_of(scene_of(a=BOX, b=DISC), {"a": (0, 0, 0)}).next_push({"a": Pose2D(0, 0, 0)})


def test_no_planner_overlooks_the_other_objects():
    scene = scene_of(a=BOX, b=DISC)
    with pytest.raises(PushError, match="the scene has 2 objects"):
        PushPlanner(scene, PoseGoal((0, 0, 0)))
    with pytest.raises(PushError, match="should be a PoseGoal"):
        Arranger(scene, {"a": PathGoal([(0, 0), (0.1, 0)])})


def test_boxes_that_start_face_to_face_are_parted(tabletop):
    scene, poses = scene_of(a=BOX, b=BOX), {"a": Pose2D(-0.04, 0, 0), "b": Pose2D(0.04, 0, 0)}
    arranger, other = arranger_of(scene, {"a": (-0.15, 0, 0)}), scene.object.footprint.placed(poses["b"])
    table = tabletop(scene.focus("a", {}), poses["a"])
    while push := arranger.next_push(poses | {"a": table.pose}):
        table.push(push)
    assert_at(table.pose, (-0.15, 0, 0))
    assert not any(
        scene.object.footprint.placed(each).intersects(other.buffer(-0.004)) for each in table.trail
    )


def test_a_vague_neighbour_gets_more_room_and_is_believed_when_it_moves():
    poses, vague = (
        {"a": Pose2D(-0.2, 0, 0), "b": Pose2D(0.1, 0.12, 0)},
        {"b": np.diag([0.008, 0.008, 0]) ** 2},
    )
    arranger = arranger_of(scene_of(a=BOX, b=DISC), {"a": (0.1, 0, 0)})
    arranger.reject(arranger.next_push(poses, vague))
    assert arranger.planner.scene.clearance > 3 * 0.008
    arranger.next_push(poses | {"b": Pose2D(0.1, 0.11, 0)}, vague)
    assert arranger.planner.scene.obstacles[0].pose[1] == 0.11
    with pytest.raises(PushError, match="no object 'c'"):
        arranger.next_push(poses, {"c": vague["b"]})


@pytest.mark.parametrize(
    ("refuses", "most", "words"), [(False, 6, "does not move"), (True, 40, "arm refused")]
)
def test_a_jittering_bystander_hides_neither_a_stuck_object_nor_a_refusing_arm(refuses, most, words):
    arranger = arranger_of(scene_of(a=BOX, b=DISC), {"a": (-0.15, 0, 0)})

    def keep_asking():
        for number in range(most):
            push = arranger.next_push({"a": Pose2D(-0.2, 0, 0), "b": Pose2D(0.25, 0.0025 * (number % 2), 0)})
            assert arranger.moving == "a"
            if refuses:
                arranger.reject(push)

    with pytest.raises(PushError, match=words):
        keep_asking()


def test_a_free_yaw_spares_a_bystander(arrange):
    scene = scene_of(a={"box": (0.16, 0.04), "height": 0.03}, b=DISC)
    arranger = arranger_of(scene, {"a": PoseGoal((0, 0, 0), ignore_yaw=True)})
    assert arrange(arranger, {"a": (-0.08, 0.02, 0.1), "b": (0.1, 0, 0)})[1] == "a"


@pytest.mark.parametrize(("y", "is_narrow"), [(0.03, True), (0.07, False)])
def test_a_route_is_slow_where_it_squeezes_past_another_object(y, is_narrow):
    scene = scene_of(size=(0.9, 0.24), a=DISC, b={"box": (0.2, 0.1), "height": 0.04})
    move, other = Move("a", Pose2D(-0.3, -0.07, 0), Pose2D(0.3, -0.07, 0)), Thing("b", Pose2D(0, y, 0))
    found = inspect(scene, load_model("limit-surface"), move, [other])
    assert (found.blockers == (other,) and 0 < found.delay_s < math.inf) if is_narrow else found is None


@pytest.mark.parametrize(("waiting", "names"), [("ab", "ba"), ("a", "a")])
def test_a_slow_move_waits_for_an_object_that_will_go_anyway_but_uproots_none(waiting, names):
    poses = {"a": Pose2D(-0.2, 0, 0), "b": Pose2D(0.2, 0.15, 0)}
    sites = poses | {"a": Pose2D(0, 0, 0)} | ({"b": Pose2D(0.2, -0.15, 0)} if "b" in waiting else {})
    floor, blocker = Floor(scene_of(a=DISC, b=DISC)), Thing("b", poses["b"])

    def order(slow):
        def inspector(move, others):
            return Obstruction(move, (blocker,), "", (), 30.0) if slow and blocker in others else None

        return "".join(
            move.name for move in Order(floor, sites, [], inspector).moves(poses, frozenset(waiting))
        )

    assert (order(slow=False), order(slow=True)) == (waiting, names)
