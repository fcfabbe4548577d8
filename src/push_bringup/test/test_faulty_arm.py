"""`push_server` with an arm that misbehaves, and the real arm's server with clients that do."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from pathlib import Path

import pytest

from push_core import ErrorCode, Pose2D, PushError, Scene, TableState
from push_core import Obstacle as Post
from push_core import Push as Stroke

pytest.importorskip("push_msgs.action")

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseWithCovarianceStamped
from push_msgs.action import ExecutePush
from push_msgs.msg import Footprint, Lease, Obstacle, PlanarPose, Push
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from visualization_msgs.msg import MarkerArray

from push_arm.ros.client import RemoteExecutor
from push_core.ros.node import LATCHED, now_s

TARGET = (0.15, 0.05, 0.5)
BESIDE = Stroke((-0.09, 0.0), (-0.05, 0.0))


class FakeCell:
    """An object that stays at `x`, and an arm that does as `behave(handle)` says."""

    def __init__(self, node):
        self.asked = self.cancels = 0
        self.may_accept = self.request = None
        self.behave = self.hang
        self.x = 0.0
        self._node = node
        self._cancelled = Future()
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "object_pose", 10)
        self._timer = node.create_timer(0.01, self._publish)
        self._server = ActionServer(
            node,
            ExecutePush,
            "execute_push",
            self._execute,
            goal_callback=self._accept,
            cancel_callback=self._cancel,
            callback_group=ReentrantCallbackGroup(),
        )

    def close(self):
        self._node.destroy_timer(self._timer)
        self._server.destroy()

    def _publish(self):
        message = PoseWithCovarianceStamped()
        message.header.stamp = self._node.get_clock().now().to_msg()
        message.pose.pose.position.x = self.x
        self._poses.publish(message)

    async def _accept(self, request):
        self.asked += 1
        self.request = request
        if self.may_accept:
            await self.may_accept
        return GoalResponse.ACCEPT

    def _cancel(self, _):
        self.cancels += 1
        self._cancelled.set_result(True)
        return CancelResponse.ACCEPT

    async def _execute(self, handle):
        return await self.behave(handle)

    async def hang(self, handle):
        await self._cancelled
        self._cancelled = Future()
        handle.canceled()
        return ExecutePush.Result(error_code=int(ErrorCode.CANCELED))

    async def jam_when_stopped(self, handle):
        await self.hang(handle)
        return ExecutePush.Result(error_code=int(ErrorCode.ARM_FAULT), error_msg="a reflex")

    async def give_up_in_silence(self, handle):
        handle.abort()
        return ExecutePush.Result()

    async def refuse(self, handle):
        handle.abort()
        code = int(ErrorCode.UNREACHABLE)
        return ExecutePush.Result(error_code=code, error_msg="joint 4 is at its limit", unplannable=True)

    async def push_in_vain(self, handle):
        handle.succeed()
        return ExecutePush.Result(measured=handle.request.push, ended=self._node.get_clock().now().to_msg())


@pytest.fixture(scope="module")
def graph(start_shared):
    with chdir(Path(__file__).parents[3]):
        return start_shared(
            only=["dynamics_server", "push_server"],
            costs=["examples.face_point:FacePoint"],
        )


@pytest.fixture
def cell(graph):
    graph.set_obstacles()
    graph.until(lambda: not graph.node.count_publishers("execute_push/_action/status"))
    with closing(FakeCell(graph.node)) as arm:
        yield graph, arm


def test_a_new_obstacle_stops_the_push_and_the_next_is_planned_with_it(cell):
    client, arm = cell
    posts = [Post(disc=0.01, pose=(-0.3, 0.05 * index - 0.25, 0.0), height=0.05) for index in range(10)]
    handle = client.send(client.goal(*TARGET))
    for count in range(len(posts)):
        client.until(lambda count=count: arm.asked > count)
        assert (arm.cancels, len(arm.request.obstacles)) == (count, count)
        client.set_obstacles(*posts[: count + 1])
    result = client.outcome(handle)[1]
    assert (result.error_code, result.pushes, arm.asked) == (ErrorCode.NO_PROGRESS, 0, len(posts))
    assert "the obstacles changed" in result.error_msg


def test_feedback_has_the_users_cost_and_a_removed_obstacle_stops_nothing(cell):
    client, arm = cell
    client.set_obstacles(Post(disc=0.01, pose=(-0.3, 0.2, 0.0), height=0.05))
    handle = client.send(client.goal(*TARGET))
    client.until(lambda: arm.asked and client.feedback[-1].phase == "pushing")
    shares = dict(zip(client.feedback[-1].cost_names, client.feedback[-1].cost_shares, strict=True))
    assert shares["FacePoint"] > 0
    client.set_obstacles()
    client.wait(handle.cancel_goal_async())
    assert client.outcome(handle)[1].error_code == ErrorCode.CANCELED
    assert (arm.asked, arm.cancels) == (1, 1)


def test_a_preempting_goal_is_judged_from_where_the_object_is_now(cell):
    client, arm = cell
    client.set_obstacles(Post(box=(0.02, 0.6), pose=(0.15, 0.0, 0.0), height=0.05))
    first = client.send(client.goal(-0.1, 0.0, 0.0))
    client.until(lambda: arm.asked)
    arm.x = 0.3  # Across the fence.
    markers = client.listen(MarkerArray, "object_markers")
    client.until(lambda: any(p.x > 0.3 for each in markers for marker in each.markers for p in marker.points))
    second = client.send(client.goal(0.3, 0.0, 0.0))
    assert client.outcome(second)[1].error_code == ErrorCode.NONE
    assert client.outcome(first)[1].error_code == ErrorCode.PREEMPTED


def test_a_cancel_before_the_arm_has_accepted_still_reaches_it(cell):
    client, arm = cell
    arm.may_accept = Future()
    handle = client.send(client.goal(*TARGET))
    client.until(lambda: arm.asked)
    client.wait(handle.cancel_goal_async())
    arm.may_accept.set_result(True)
    assert client.outcome(handle)[1].error_code == ErrorCode.CANCELED
    assert (arm.asked, arm.cancels) == (1, 1)


def test_nothing_moves_after_a_fault_in_preempting(cell):
    client, arm = cell
    arm.behave = arm.jam_when_stopped
    first = client.send(client.goal(*TARGET))
    client.until(lambda: arm.asked)
    for handle in (client.send(client.goal(-0.1, 0.0, 0.0)), first):
        result = client.outcome(handle)[1]
        assert (result.error_code, result.error_msg) == (ErrorCode.ARM_FAULT, "a reflex")
    assert arm.asked == 1


def test_each_failure_of_the_arm_has_its_code(cell):
    client, arm = cell
    for behave, code, words in [
        (arm.give_up_in_silence, ErrorCode.ARM_FAULT, "without a reason"),
        (arm.refuse, ErrorCode.UNREACHABLE, "joint 4"),
        (arm.push_in_vain, ErrorCode.NO_PROGRESS, ""),
    ]:
        arm.behave, arm.asked = behave, 0
        result = client.result(client.goal(*TARGET))
        assert result.error_code == code, result.error_msg
        assert words in result.error_msg
        assert (arm.asked == 1) == (code == ErrorCode.ARM_FAULT), (
            "a fault, and only a fault, is never retried"
        )


def test_a_silent_arm_is_cancelled_and_nothing_is_sent_while_two_arms_listen(start):
    """Both are told by a time-out. A slow machine only makes an arm seem silent sooner."""
    client = start(only=[])
    client.node.now_s = lambda: now_s(client.node)
    executor = RemoteExecutor(
        client.node, answer_s=0.3, lease_s=1.0, push_s=120.0, knows_obstacles=lambda: True
    )

    def fault_with(arms):
        client.until(lambda: client.node.count_publishers("execute_push/_action/status") == arms)
        client.until(executor._action.server_is_ready)
        with ThreadPoolExecutor(1) as thread:
            table = TableState.of(Scene.example(), Pose2D(0.0, 0.0, 0.0))
            fault = client.wait(
                thread.submit(pytest.raises, PushError, executor.execute, BESIDE, table)
            ).value
        assert fault.code is ErrorCode.ARM_FAULT
        return fault.message

    with closing(FakeCell(client.node)) as arm:
        assert "silent" in fault_with(1)
        client.until(lambda: arm.cancels)
        with closing(FakeCell(client.node)) as twin:
            assert "several nodes serve" in fault_with(2)
    assert (arm.asked, arm.cancels, twin.asked) == (1, 1, 0)


def test_the_arms_server_refuses_unsafe_late_and_simultaneous_pushes(start):
    client = start(only=["sim_bridge"], speed=0.05)
    action = ActionClient(client.node, ExecutePush, "execute_push")
    client.until(action.server_is_ready)
    beside = Push(start_x=-0.09, end_x=-0.05)

    def send(**fields):
        return client.wait(action.send_goal_async(ExecutePush.Goal(**{"push": beside, **fields})))

    parked = client.next_tips(1)[0]
    post = Obstacle(footprint=Footprint(radius=0.02), pose=PlanarPose(x=-0.1), height=0.05)
    for fields, code, unplannable in [
        ({"push": Push(end_x=0.05)}, ErrorCode.UNREACHABLE, True),
        ({"obstacles": [post]}, ErrorCode.UNREACHABLE, True),
        ({"obstacles": [Obstacle()]}, ErrorCode.INVALID_GOAL, False),
        ({"start_by": Time(sec=1)}, ErrorCode.ARM_FAULT, False),
    ]:
        result = client.outcome(send(**fields))[1]
        assert (result.error_code, result.unplannable) == (code, unplannable), result.error_msg
    assert set(client.next_tips(5)) == {parked}

    first = send()
    client.until_the_tip_moves()
    assert "busy" in client.outcome(send())[1].error_msg
    client.until_the_tip_moves()
    first.cancel_goal_async()
    assert client.outcome(first)[1].error_code == ErrorCode.CANCELED
    assert client.tip_is_still()

    leases, abandoned = client.node.create_publisher(Lease, "execute_push/lease", 1), send()
    client.until(leases.get_subscription_count)
    leases.publish(Lease(goal_id=abandoned.goal_id, duration=0.1))
    assert "fell silent" in client.outcome(abandoned)[1].error_msg
    assert "fell silent" in client.outcome(send(lease=0.1))[1].error_msg, "no Lease message ever came"
    assert client.tip_is_still()


def test_a_push_is_leased_and_a_fault_that_the_arm_only_announces_ends_goals_until_it_is_cleared(cell):
    from push_msgs.msg import ArmStatus, Lease

    client, arm = cell
    leases, statuses = (
        client.listen(Lease, "execute_push/lease"),
        client.node.create_publisher(ArmStatus, "arm_status", LATCHED),
    )
    handle = client.send(client.goal(*TARGET))
    client.until(lambda: arm.asked and len(leases) > 2 and statuses.get_subscription_count())
    assert {bytes(lease.goal_id.uuid) for lease in leases} == {bytes(leases[0].goal_id.uuid)}
    statuses.publish(ArmStatus(fault="the user stop is pressed"))
    result = client.outcome(handle)[1]
    assert (result.error_code, result.error_msg, arm.cancels) == (
        ErrorCode.ARM_FAULT,
        "the user stop is pressed",
        1,
    )

    client.feedback.clear()
    result = client.result(client.goal(*TARGET))
    assert (result.error_code, client.feedback, arm.asked) == (ErrorCode.ARM_FAULT, [], 1)
    assert result.error_msg == "an earlier fault awaits `push recover`: the user stop is pressed"

    statuses.publish(ArmStatus())
    client.until(lambda: client.result(client.goal(0.0, 0.0, 0.0)).error_code == ErrorCode.NONE)
