"""Real node processes, and a plain rclpy client that knows nothing of the project but its messages."""

import math
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest
import yaml

from push_bringup.graphs.nodes import RVIZ_CONFIG
from push_bringup.graphs.simulated import PATIENT_SERVER, SimulatedGraph
from push_bringup.supervisor import Supervisor
from push_core import ErrorCode, Scene
from push_core.ros.domains import private_graph
from push_core.scene.topics import of_object

DEADLINE_S = 120


class Client:
    def __init__(self, node, graph):
        from geometry_msgs.msg import PointStamped, PoseStamped
        from push_msgs.action import Arrange, FollowPath, PushToPose
        from push_msgs.msg import ObstacleArray, PushEvent
        from rclpy.action import ActionClient
        from std_msgs.msg import String

        from push_core.ros.actions import BURST
        from push_core.ros.node import LATCHED

        self.node, self.graph = node, graph
        self.feedback = []
        self._arm, self._clients = None, {}
        self.events = self.listen(PushEvent, "push_events")
        self.tips = self.listen(PointStamped, "ground_truth/tip")
        self.truths = self.listen(PoseStamped, "ground_truth/object_pose")
        self.scenes = self.listen(String, "scene", LATCHED)
        self.obstacles = node.create_publisher(ObstacleArray, "obstacles", 1)
        self._actions = {
            Arrange.Goal: ActionClient(node, Arrange, "arrange"),
            PushToPose.Goal: ActionClient(node, PushToPose, "push_to_pose", goal_service_qos_profile=BURST),
            FollowPath.Goal: ActionClient(node, FollowPath, "follow_path"),
        }
        self._goal_type = PushToPose.Goal

    def listen(self, kind, topic, qos=100):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def until(self, condition):
        deadline_s = time.monotonic() + DEADLINE_S
        while not condition():
            assert time.monotonic() < deadline_s, "the condition never came true"
            self.graph.check()
            self.node.executor.spin_once(0.05)

    def sees(self, name):
        """Whether a node has made the last of its interfaces."""
        if name == "tracker":
            return self.node.count_subscribers("depth/image_raw")
        if name == "pose_relay":
            return self.node.count_publishers("tracker_status") > 1
        service = {
            "dynamics_server": "rollout",
            "sim_bridge": "execute_push/_action/send_goal",
            "push_server": "push_to_pose/_action/send_goal",
        }[name]
        where = (name, self.node.get_namespace())
        if where not in self.node.get_node_names_and_namespaces():
            return False
        return f"{where[1]}/{service}" in dict(self.node.get_service_names_and_types_by_node(*where))

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def call(self, kind, service, **fields):
        client = self._clients[service] = self._clients.get(service) or self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        return self.wait(client.call_async(kind.Request(**fields)))

    def goal(self, x, y, yaw, **fields):
        goal = self._goal_type(**fields)
        pose = goal.target.pose
        pose.position.x, pose.position.y = x, y
        pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        return goal

    def send(self, goal):
        action = self._actions[type(goal)]
        self.until(action.server_is_ready)
        handle = self.wait(action.send_goal_async(goal, lambda m: self.feedback.append(m.feedback)))
        assert handle.accepted
        return handle

    def outcome(self, handle):
        response = self.wait(handle.get_result_async())
        return response.status, response.result

    def result(self, goal):
        return self.outcome(self.send(goal))[1]

    def set_obstacles(self, *obstacles):
        """Publish them, and wait until the live scene has as many."""
        from push_core.ros.conversions import obstacle_message

        self.until(self.obstacles.get_subscription_count)
        self.obstacles.publish(self.obstacles.msg_type(obstacles=list(map(obstacle_message, obstacles))))
        self.until(lambda: self.scenes and len(Scene.parse(self.scenes[-1].data).obstacles) == len(obstacles))

    def reset(self):
        """Clear the table, park the tip in a corner, and put the object back at the origin."""
        from push_msgs.action import ExecutePush
        from push_msgs.msg import Push
        from rclpy.action import ActionClient

        self.set_obstacles()
        self._arm = self._arm or ActionClient(self.node, ExecutePush, "execute_push")
        self.until(self._arm.server_is_ready)
        corner = ExecutePush.Goal(push=Push(start_x=-0.4, start_y=0.25, end_x=-0.39, end_y=0.25))
        assert not self.outcome(self.wait(self._arm.send_goal_async(corner)))[1].error_msg
        self.place(0.0, 0.0, 0.0)
        self.events.clear()

    def place(self, x, y, yaw):
        from push_msgs.msg import PlanarPose
        from push_msgs.srv import PlaceObject

        assert self.call(PlaceObject, "sim_bridge/place_object", pose=PlanarPose(x=x, y=y, yaw=yaw)).success

    def assert_reached(self, result, target):
        assert (result.error_code, result.error_msg) == (ErrorCode.NONE, "")
        distance_m, angle_rad = self.true_errors(*target)
        assert distance_m <= 0.003
        assert angle_rad <= math.radians(2)

    def next_tips(self, count):
        """Where the tip is in that many frames, all taken after this call."""
        now = self.node.get_clock().now().seconds_nanoseconds()

        def fresh():
            return [m.point for m in self.tips if (m.header.stamp.sec, m.header.stamp.nanosec) > now]

        self.until(lambda: len(fresh()) >= count)
        return [(point.x, point.y, point.z) for point in fresh()]

    def next_of(self, heard):
        """A message that is stamped after this call."""
        now = self.node.get_clock().now().seconds_nanoseconds()
        self.until(lambda: heard and (heard[-1].header.stamp.sec, heard[-1].header.stamp.nanosec) > now)
        return heard[-1]

    def tip_is_still(self):
        return len(set(self.next_tips(15))) == 1

    def until_the_tip_moves(self):
        first = self.next_tips(1)[0]
        self.until(lambda: self.next_tips(1)[0] != first)

    def true_errors(self, x, y, yaw):
        pose = self.next_of(self.truths).pose
        turn = 2 * math.atan2(pose.orientation.z, pose.orientation.w) - yaw
        return math.hypot(pose.position.x - x, pose.position.y - y), abs(math.remainder(turn, math.tau))


@contextmanager
def running(namespace, only=None, server=None, sim=None, **settings):
    """A graph, or `only` some of its nodes, and a client. `server` and `sim` are parameters."""
    import rclpy
    from geometry_msgs.msg import PoseWithCovarianceStamped
    from rclpy.executors import SingleThreadedExecutor

    overrides = {"push_server": {**PATIENT_SERVER, **(server or {})}, "sim_bridge": sim or {}}
    settings = {"model": "limit-surface", "speed": 0, "use_camera": False, **settings}
    graph = SimulatedGraph(**settings, overrides=overrides)
    nodes = [node for node in graph.nodes() if only is None or node.name in only]
    with ExitStack() as stack:
        context = rclpy.Context()
        rclpy.init(args=[], context=context)
        stack.callback(context.shutdown)
        node = rclpy.create_node("client", namespace=namespace, context=context)
        stack.callback(node.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        stack.callback(executor.shutdown)
        client = Client(node, stack.enter_context(Supervisor(nodes, namespace)))
        client.until(lambda: all(map(client.sees, client.graph.processes)))
        if "tracker" in client.graph.processes:
            scene = graph.load_scene()
            poses = client.listen(
                PoseWithCovarianceStamped, of_object(scene, next(iter(scene.prisms)), "object_pose")
            )
            client.until(lambda: poses)
        yield client


@pytest.fixture
def start(namespace):
    """Start a graph for one test, as `running` does."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(running(namespace, **settings))


@pytest.fixture(scope="module")
def start_shared():
    """Likewise for a whole module, since starting takes longer than most tests do."""
    pytest.importorskip("push_msgs.action", reason="needs `make setup` and `source setup.bash`")

    def start(**settings):
        namespace, environment = private_graph()
        with pytest.MonkeyPatch.context() as patch:
            for key, value in environment.items():
                patch.setenv(key, value)
            return stack.enter_context(running(namespace, **settings))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def check_displays():
    """Check that each display and tool in RViz's config, but `unless`, has a partner that it can talk to."""
    from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

    kinds = {
        "RobotModel": "std_msgs/msg/String",
        "MarkerArray": "visualization_msgs/msg/MarkerArray",
        "PointCloud2": "sensor_msgs/msg/PointCloud2",
        "PoseWithCovariance": "geometry_msgs/msg/PoseWithCovarianceStamped",
        "PointStamped": "geometry_msgs/msg/PointStamped",
        "Image": "sensor_msgs/msg/Image",
        "SetGoal": "geometry_msgs/msg/PoseStamped",
    }

    def check(client, unless=()):
        config, node = yaml.safe_load(RVIZ_CONFIG.read_text())["Visualization Manager"], client.node
        checked = set()
        for entry in config["Displays"] + config["Tools"]:
            kind, topic = entry["Class"].split("/")[1], entry.get("Topic") or entry.get("Description Topic")
            if not topic or kind in unless:
                continue
            assert not topic["Value"].startswith("/")
            find = (
                node.get_subscriptions_info_by_topic
                if kind == "SetGoal"
                else node.get_publishers_info_by_topic
            )
            partners = partial(find, node.resolve_topic_name(topic["Value"]))
            client.until(partners)
            (partner,) = partners()
            assert partner.topic_type == kinds[kind]
            if topic["Reliability Policy"] == "Reliable":
                assert partner.qos_profile.reliability == ReliabilityPolicy.RELIABLE, kind
            latched = partner.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            assert latched == (topic["Durability Policy"] == "Transient Local"), kind
            checked.add(kind)
        assert checked == kinds.keys() - unless

    return check
