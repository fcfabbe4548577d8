"""The nodes with a scene of several objects."""

import math

import pytest

from push_bringup.graphs.nodes import NodeSpec
from push_bringup.graphs.simulated import SimulatedGraph
from push_bringup.supervisor import Supervisor
from push_core import ErrorCode, Estimate, InputError, Pose2D, Scene
from push_recording.bags.reader import read_recording

BOX = {"box": (0.08, 0.06), "height": 0.03}
SHAPES = {"a": BOX, "b": BOX, "lid": {"disc": 0.04, "height": 0.02}}
POSES = {"a": Pose2D(-0.15, 0.0, 3.0), "b": Pose2D(0.0, -0.1, 0.4), "lid": Pose2D(0.2, 0.05, 0.0)}


def scene_file(folder, poses=POSES):
    objects = {name: {**SHAPES[name], "pose": poses.get(name)} for name in SHAPES}
    (path := folder / "scene.yaml").write_text(Scene.example().replace(objects=objects).to_yaml())
    return path


@pytest.mark.parametrize(
    ("poses", "start", "words"),
    [
        (POSES, (0.1, 0, 0), "one start cannot serve several"),
        ({"a": POSES["a"]}, (0, 0, 0), "objects.b.pose is missing"),
        (POSES | {"b": POSES["a"]}, (0, 0, 0), "objects.a.pose: .* overlaps"),
    ],
)
def test_a_graph_whose_objects_cannot_be_put_down_is_refused(tmp_path, poses, start, words):
    with pytest.raises(InputError, match=words):
        SimulatedGraph(scene_file(tmp_path, poses), start=Pose2D(*start)).nodes()


def test_each_object_has_its_topics_and_keeps_its_name_over_a_restart(start, namespace, tmp_path):
    from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
    from push_msgs.msg import TrackerStatus
    from push_msgs.srv import PlaceObject
    from std_srvs.srv import Trigger

    from push_core.ros.conversions import estimate_from, estimate_message, planar_message
    from push_core.ros.node import LATCHED

    scene = scene_file(tmp_path)
    client = start(only=["sim_bridge"], scene=scene, use_camera=True, sim={"frame_rate_hz": 10})
    truths = client.listen(PoseStamped, "ground_truth/objects/lid/object_pose")
    client.until(lambda: truths)
    assert truths[-1].pose.position.x == pytest.approx(POSES["lid"].x, abs=1e-4)
    assert "choose from a, b, lid" in client.call(PlaceObject, "sim_bridge/place_object").message

    swapped = POSES | {"a": POSES["b"], "b": POSES["a"]}
    for name, pose in [("a", Pose2D(0.0, 0.15, 0.0)), ("b", swapped["b"]), ("a", swapped["a"])]:
        assert client.call(
            PlaceObject, "sim_bridge/place_object", pose=planar_message(pose), name=name
        ).success
    lasts = {
        name: client.node.create_publisher(
            PoseWithCovarianceStamped, f"objects/{name}/last_object_pose", LATCHED
        )
        for name in swapped
    }
    poses = {name: client.listen(PoseWithCovarianceStamped, f"objects/{name}/object_pose") for name in POSES}
    statuses = {name: client.listen(TrackerStatus, f"objects/{name}/tracker_status") for name in POSES}
    plain = client.listen(TrackerStatus, "tracker_status")
    tracker = NodeSpec("push_perception", "tracker", {"scene": str(scene), "reliable": True})
    with Supervisor([tracker], namespace):
        client.until(lambda: all(each.get_subscription_count() for each in lasts.values()))
        frames = len(truths)
        client.until(lambda: len(truths) > frames + 15)  # The last poses come later than the first images.
        for name, pose in swapped.items():
            lasts[name].publish(estimate_message(Estimate(pose, stamp_s=1.0)))
        client.until(lambda: plain and all(len(each) > 2 for each in poses.values()))
        client.call(Trigger, "sim_bridge/remove_object")
        client.until(lambda: statuses["a"] and statuses["a"][-1].error_code == ErrorCode.OBJECT_LOST)
    assert statuses["a"][-1].error_msg.startswith("a: ")
    assert statuses["b"][-1].error_code == ErrorCode.NONE
    for name, messages in poses.items():
        seen = [estimate_from(each).pose for each in messages]
        assert seen == [pytest.approx(swapped[name], abs=0.04)] * len(seen)


def test_the_action_arranges_by_camera_and_tells_of_each_object(start, namespace, tmp_path):
    from geometry_msgs.msg import PoseStamped
    from push_msgs.action import Arrange
    from push_msgs.msg import ObjectGoal
    from visualization_msgs.msg import MarkerArray

    client = start(scene=scene_file(tmp_path), use_camera=True, sim={"frame_rate_hz": 10})
    targets = {"lid": (0.15, 0.08, 0.0), "b": (0.04, -0.08, 0.4)}
    truths = {
        name: client.listen(PoseStamped, f"ground_truth/objects/{name}/object_pose") for name in targets
    }
    drawn = client.listen(MarkerArray, "object_markers")
    assert "the scene has 3 objects" in client.result(client.goal(0.0, 0.1, 0.0)).error_msg
    unknown = client.result(Arrange.Goal(goals=[ObjectGoal(name="cup")]))
    assert (unknown.error_code, "it has a, b, lid" in unknown.error_msg) == (ErrorCode.INVALID_GOAL, True)

    goals = [ObjectGoal(name=name, target=client.goal(*at).target) for name, at in targets.items()]
    where = {"bag": str(tmp_path / "bag"), "scene": str(scene_file(tmp_path))}
    with Supervisor([NodeSpec("push_recording", "recorder", where)], namespace):
        client.until(lambda: client.node.count_subscribers("ground_truth/objects/a/object_pose"))
        result = client.result(Arrange.Goal(goals=goals))
    assert (result.error_code, result.error_msg) == (ErrorCode.NONE, "")
    assert [(each.name, each.placed, each.pushes > 0) for each in result.objects] == [
        ("a", True, False),
        ("b", True, True),
        ("lid", True, True),
    ]
    for name, target in targets.items():
        position = client.next_of(truths[name]).pose.position
        assert math.dist((position.x, position.y), target[:2]) <= 0.003
    assert {each.moving for each in client.feedback} == {*targets, ""}
    client.until(lambda: client.events[-1].goal_id == client.events[-1].arrangement_id)
    moves = [each for each in client.events if each.moving]
    assert all(each.arrangement_id == client.events[-1].goal_id != each.goal_id for each in moves)
    assert len(Scene.parse(moves[0].scene).obstacles) == 2
    client.until(lambda: drawn and {each.text for each in drawn[-1].markers} >= set(SHAPES))

    (recorded,) = read_recording(tmp_path / "bag").goals
    assert (recorded.reached, recorded.is_whole, recorded.pushes) == (True, True, result.pushes)
    assert recorded.true_poses.keys() == SHAPES.keys()
    replayed = client.listen(MarkerArray, "replay/object_markers")
    playing = {"bag": where["bag"], "rate": 3.0, "loop": True}
    with Supervisor([NodeSpec("push_recording", "player", playing)], f"{namespace}/replay"):
        client.until(lambda: any({each.text for each in array.markers} >= set(SHAPES) for array in replayed))
