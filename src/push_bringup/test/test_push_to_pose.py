"""Both actions, from the outside."""

import math
from contextlib import contextmanager

import pytest
import shapely

from push_core import ErrorCode, Estimate, Obstacle, Pose2D, Scene

pytest.importorskip("push_msgs.action")

from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from push_msgs.action import FollowPath, PushToPose
from push_msgs.msg import ObstacleArray
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String
from std_srvs.srv import SetBool

from push_core.ros.conversions import header_message, obstacle_message, pose_from, stamped_message

TARGET = (0.15, 0.05, 0.5)
CRAWL = 0.02
"""A speed at which the tip moves, but no goal can end before the deadline of a wait."""


@pytest.fixture(scope="module")
def graph(start_shared):
    return start_shared(speed=CRAWL)


@pytest.fixture
def client(graph):
    fast_forward(graph, True)
    graph.reset()
    return graph


def fast_forward(client, flat_out):
    assert client.call(SetBool, "sim_bridge/fast_forward", data=flat_out).success


@contextmanager
def crawling(client, goal):
    """A goal that stays in its first push until the block ends."""
    fast_forward(client, False)
    handle = client.send(goal)
    client.until_the_tip_moves()
    yield handle
    fast_forward(client, True)


def path_goal(waypoints, **fields):
    goal = FollowPath.Goal(**fields)
    goal.path.poses = [stamped_message(Estimate(Pose2D.of([*each, 0][:3]))) for each in waypoints]
    return goal


def wall(x, y, length_m):
    return Obstacle(box=(0.02, length_m), pose=(x, y, 0.0), height=0.05)


def test_the_results_constants_are_the_error_codes():
    assert {code.name: getattr(PushToPose.Result, code.name) for code in ErrorCode} == ErrorCode.__members__


def test_a_bad_goal_says_why_moves_nothing_and_leaves_a_running_goal_alone(client):
    no_turn, elsewhere, tilted = (client.goal(*TARGET) for _ in range(3))
    no_turn.target.pose.orientation.z = no_turn.target.pose.orientation.w = 0.0
    elsewhere.target.header.frame_id = "map"
    tilted.target.pose.orientation.x, tilted.target.pose.orientation.z = math.sin(0.25), 0.0
    on_a_map, half_turned = path_goal([(0, 0), (0.1, 0)]), path_goal([(0, 0, 1), (0.1, 0)])
    on_a_map.path.header.frame_id = "map"
    half_turned.path.poses[1].pose.orientation.w = 0.0
    bad = [
        (path_goal([]), ErrorCode.INVALID_GOAL, "no poses"),
        (path_goal([(0, 0), (math.inf, 0)]), ErrorCode.INVALID_GOAL, "poses[1]"),
        (path_goal([(0, 0), (0.71, 0), (0.1, 0)]), ErrorCode.UNREACHABLE, "table"),
        (path_goal([(0, 0)], orientations=3), ErrorCode.INVALID_GOAL, "orientations"),
        (on_a_map, ErrorCode.INVALID_GOAL, "'map'"),
        (half_turned, ErrorCode.INVALID_GOAL, "quaternion"),
        (client.goal(0.71, 0.0, 0.0), ErrorCode.UNREACHABLE, "table"),
        (client.goal(math.nan, 0.0, 0.0), ErrorCode.INVALID_GOAL, "NaN"),
        (no_turn, ErrorCode.INVALID_GOAL, "quaternion"),
        (elsewhere, ErrorCode.INVALID_GOAL, "'map'"),
        (tilted, ErrorCode.INVALID_GOAL, "tilted"),
        (client.goal(*TARGET, position_tolerance=-0.01), ErrorCode.INVALID_GOAL, "tolerance"),
    ]

    def send_all():
        for goal, code, word in bad:
            status, result = client.outcome(client.send(goal))
            assert (status, result.error_code, result.pushes) == (GoalStatus.STATUS_ABORTED, code, 0)
            assert word in result.error_msg

    parked = client.next_tips(1)[0]
    send_all()
    assert set(client.next_tips(5)) == {parked}

    with crawling(client, client.goal(*TARGET)) as running:
        send_all()
    client.assert_reached(client.outcome(running)[1], TARGET)


def test_a_new_goal_of_either_action_preempts_the_running_one_and_a_push_limit_holds(client):
    with crawling(client, client.goal(-0.25, 0.1, -1.0)) as running:
        for goal in (path_goal([(0, 0), (-0.2, 0), (0.2, 0.1)]), client.goal(*TARGET)):
            older, running = running, client.send(goal)
            status, result = client.outcome(older)
            assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, ErrorCode.PREEMPTED)
            client.until_the_tip_moves()
    client.assert_reached(client.outcome(running)[1], TARGET)

    for goal in (client.goal(-0.2, 0.0, 0.0, max_pushes=1), path_goal([(-0.2, 0)], max_pushes=1)):
        result = client.result(goal)
        assert (result.error_code, result.pushes) == (ErrorCode.PUSH_LIMIT, 1)


def test_a_sparse_path_is_followed_round_its_corner(client):
    corners = [(0.0, 0.0), (0.06, 0.0), (0.06, 0.06)]
    handle = client.send(path_goal(corners))
    status, result = client.outcome(handle)
    assert status == GoalStatus.STATUS_SUCCEEDED, result.error_msg
    assert client.true_errors(*corners[-1], 0.0)[0] <= 0.003
    events = [event for event in client.events if event.goal_id == handle.goal_id and event.has_execution]
    stops = shapely.points([(event.pose.x, event.pose.y) for event in events])
    assert shapely.distance(stops, shapely.LineString(corners)).max() < 0.01
    assert list(events[-1].waypoints) == [value for corner in corners for value in (*corner, 0.0)]


@pytest.mark.parametrize(
    ("yaw", "orientations", "followed"),
    [
        (0.0, FollowPath.Goal.ORIENTATIONS_IF_GIVEN, False),
        (0.6, FollowPath.Goal.ORIENTATIONS_IF_GIVEN, True),
        (0.0, FollowPath.Goal.ORIENTATIONS_FOLLOWED, True),
        (0.6, FollowPath.Goal.ORIENTATIONS_IGNORED, False),
    ],
)
def test_orientations_count_as_the_goal_says(client, yaw, orientations, followed):
    client.place(0.0, 0.0, 0.3)
    result = client.result(path_goal([(0.0, 0.0, yaw)], orientations=orientations))
    client.assert_reached(result, (0.0, 0.0, yaw if followed else 0.3))


def test_a_goal_goes_round_an_obstacle_that_comes_while_it_runs(client):
    client.place(-0.25, 0.0, 0.0)
    target, post = (0.22, 0.0, 0.0), wall(0.05, 0.0, 0.04)
    with crawling(client, client.goal(*target)) as running:
        client.truths.clear()
        client.set_obstacles(post)
    client.assert_reached(client.outcome(running)[1], target)
    footprint, placed = Scene.example().object.footprint, post.footprint.placed(post.pose)
    assert min(footprint.placed(pose_from(each.pose)).distance(placed) for each in client.truths) > 0.005
    assert any(event.route for event in client.events)


def test_a_goal_with_no_route_leaves_a_running_goal_alone_and_an_obstacle_on_its_target_ends_it(client):
    fence = wall(0.15, 0.0, 0.6)
    client.set_obstacles(fence)
    with crawling(client, path_goal([(0.0, 0.0), (-0.2, 0.0)])) as running:
        result = client.result(client.goal(0.3, 0.0, 0.0))
        assert (result.error_code, "no route" in result.error_msg) == (ErrorCode.UNREACHABLE, True)
        client.set_obstacles(fence, wall(-0.25, 0.0, 0.04))
    result = client.outcome(running)[1]
    assert (result.error_code, "an obstacle" in result.error_msg) == (ErrorCode.UNREACHABLE, True)


def test_bad_obstacles_are_named_and_change_nothing(client):
    reports = client.listen(DiagnosticArray, "/diagnostics")
    client.set_obstacles(wall(0.2, 0.0, 0.1))
    good, in_millimetres, shapeless = (obstacle_message(wall(-0.2, 0.0, 0.1)) for _ in range(3))
    in_millimetres.height = 50.0
    del shapeless.footprint.vertices[:]
    latched = len(client.scenes)

    def complaints():
        return [s.message for each in reports for s in each.status if s.level == DiagnosticStatus.ERROR]

    for message, words in [
        (ObstacleArray(obstacles=[good, in_millimetres]), "obstacles[1].height: 50 is over the limit"),
        (ObstacleArray(obstacles=[shapeless]), "obstacles[0]: a footprint needs"),
        (ObstacleArray(header=header_message(0.0, "map"), obstacles=[good]), "'map'"),
    ]:
        client.obstacles.publish(message)
        client.until(lambda words=words: any(words in complaint for complaint in complaints()))
    assert len(client.scenes) == latched


def test_a_pose_from_rviz_is_a_goal(client):
    goals = client.node.create_publisher(PoseStamped, "goal_pose", 1)
    client.until(goals.get_subscription_count)
    target = (0.04, 0.01, 0.1)
    goals.publish(client.goal(*target).target)

    def ends():
        return [event for event in client.events if event.phase == "done" and event.target.x == target[0]]

    client.until(ends)
    client.assert_reached(ends()[0], target)


def test_the_same_pose_published_again_and_again_is_reached_as_one_goal(client):
    goals = client.node.create_publisher(PoseStamped, "goal_pose", 1)
    client.until(goals.get_subscription_count)
    beats = client.listen(String, "push_to_pose/heartbeat", qos_profile_sensor_data)
    with crawling(client, client.goal(*TARGET)) as running:
        for count in range(2, 6):
            goals.publish(client.goal(*TARGET).target)
            client.until(lambda count=count: beats and len(beats[-1].data.split()[1:]) == count)
    client.assert_reached(client.outcome(running)[1], TARGET)


def test_every_goal_of_a_burst_is_answered_and_the_last_is_reached(client):
    action = client._actions[PushToPose.Goal]
    client.until(action.server_is_ready)
    sent = [action.send_goal_async(client.goal(0.02 + index / 1000, 0.0, 0.0)) for index in range(40)]
    results = [client.outcome(client.wait(each))[1] for each in sent]
    assert {each.error_code for each in results[:-1]} <= {ErrorCode.PREEMPTED, ErrorCode.NONE}
    client.assert_reached(results[-1], (0.059, 0.0, 0.0))
