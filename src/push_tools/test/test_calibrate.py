"""The calibration as a whole, on a tip that jumps and on topics."""

import itertools
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from push_arm import Unplannable
from push_bringup.graphs.nodes import SCENES
from push_core import InputError, PushError, Scene
from push_core.scene.editing import changed_scene
from push_sim.kinect.camera import Kinect
from push_tools.calibration.cell import Sample
from push_tools.calibration.places import spread_places
from push_tools.calibration.procedure import Procedure

SCENE = Scene.load(SCENES / "franka.yaml")


class Jumping:
    """Chain, cell and person at once. Its joints are the tip's coordinates; `spoil` bends samples."""

    def __init__(self, scene=SCENE):
        self.kinect, self.tip, self.moves, self.asked = Kinect(scene, hand="flange"), (0, 0, 0.2), [], []
        self.spoil, self.lifts, self.refusal = lambda sample: sample, [0.2], None

    def tips(self, angles):
        return angles

    def sample(self, frames):
        depths_m = np.array([self.kinect.render(None, self.tip) for _ in range(min(frames, 2))], "f4") / 1000
        return self.spoil(Sample(depths_m, self.kinect.intrinsics, np.array([self.tip])))

    def joint_angles(self):
        return self.sample(0).angles_rad

    def guide(self, instruction, place):
        self.asked.append(instruction)
        self.tip = place

    def permit(self, instruction):
        self.asked.append(instruction)
        self.tip = (0, 0, self.lifts.pop(0))

    @contextmanager
    def arm(self, scene):
        assert not self.lifts
        yield self.move

    def move(self, target, via_home):
        self.moves.append(via_home)
        if self.refusal:
            raise self.refusal
        self.tip = target

    def calibrate(self, scene=SCENE, **options):
        return Procedure(scene, self, self, self).run(**options)


def test_a_scene_with_no_camera_gets_one_and_a_low_ball_is_not_moved():
    cell = Jumping()
    cell.lifts = [0.03, 0.2]
    result = cell.calibrate(SCENE.replace(camera=None))
    assert result.scene.camera.matrix == pytest.approx(SCENE.camera.matrix, abs=0.004)
    assert result.changes["camera"]["field_of_view"] == pytest.approx([0.99, 0.76], abs=0.011)
    assert cell.moves[:2] == [True, False]
    assert (
        "+x +y corner, about 0.26 m in front of the robot's base and 0.44 m to its own left" in cell.asked[0]
    )
    assert "third corner is out of reach" in cell.asked[2]
    assert "0.030 m high" in cell.asked[4]


def test_a_wide_distorted_lens_in_quarter_millimetres_on_a_creeping_arm_is_calibrated():
    lens = {"field_of_view": [1.15, 0.9], "radial": [-0.1, 0.02], "depth_scale": 0.25 * 1.04}
    truth = changed_scene(SCENE, {"camera": lens})
    cell, samples = Jumping(changed_scene(truth, {"camera": {"depth_scale": 1.04}})), itertools.count()

    def spoil(sample):
        creep = [[0], [0.001 * (next(samples) % 7 == 5)]]
        told = replace(sample.lens, distortion=(-0.1, 0.02))
        return Sample(4 * sample.frames_m, told, np.add(sample.angles_rad, creep))

    cell.spoil = spoil
    with pytest.raises(InputError, match=r"set camera\.depth_scale"):
        cell.calibrate()
    camera = cell.calibrate(changed_scene(SCENE, {"camera": {"depth_scale": 0.25}})).scene.camera
    assert camera.depth_scale == pytest.approx(0.26, rel=0.005)
    assert camera.radial[0] == pytest.approx(0, abs=0.02)
    assert camera.field_of_view == pytest.approx((1.19, 0.92), abs=0.02)


TAGGED = SCENE.replace(camera=None, marker={"topic": "tag"})


def test_a_scene_with_a_marker_needs_no_camera_and_no_motion():
    cell = Jumping()
    cell.sample, cell.joint_angles = None, lambda: np.array([cell.tip])
    result = cell.calibrate(TAGGED)
    assert (result.scene.is_calibrated, result.changes.keys(), cell.moves) == (True, {"robot"}, [])
    with pytest.raises(InputError, match="only the base"):
        cell.calibrate(result.scene, keep_base=True)
    with pytest.raises(InputError, match="needs a ball"):
        cell.calibrate(TAGGED.replace(pusher={"radius": 0.01, "shape": "cylinder"}))


def test_a_round_table_is_touched_on_its_rim():
    scene, cell, shift_m = TAGGED.replace(table={"disc": 0.25}), Jumping(), np.array([0.02, -0.01, 0.005])
    cell.joint_angles = lambda: np.array([Rotation.from_rotvec([0, 0, 0.05]).apply(cell.tip) - shift_m])
    base = cell.calibrate(scene).scene.robot.base
    assert base.position == pytest.approx(scene.robot.base.position + shift_m, abs=2e-5)
    assert base.matrix[:3, :3] == pytest.approx(scene.robot.base.matrix[:3, :3], abs=1e-5)
    assert all("one stop" in each for each in cell.asked)
    cell.joint_angles = lambda: np.multiply([cell.tip], [1.04, 1.04, 1])
    with pytest.raises(InputError, match="miss the rim"):
        cell.calibrate(scene)


def test_only_a_calibrated_base_is_kept():
    cell = Jumping()
    with pytest.raises(InputError, match="never been calibrated"):
        cell.calibrate(keep_base=True)
    cell.refusal = Unplannable("a wall")
    with pytest.raises(PushError, match="no safe way to start: a wall"):
        cell.calibrate(SCENE.replace(robot={**dict(SCENE.robot), "calibrated": True}), keep_base=True)
    assert (len(cell.asked), cell.moves) == (1, [True] * 3)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            lambda it: replace(it, angles_rad=np.add(it.angles_rad, [[0], [0.001]])),
            "the ball moved by 1.7 mm",
        ),
        (lambda it: replace(it, frames_m=0 * it.frames_m), "is the camera covered"),
    ],
)
def test_poor_samples_are_refused_before_any_motion(spoil, words):
    cell = Jumping()
    cell.spoil = spoil
    with pytest.raises(InputError, match=words):
        cell.calibrate()
    assert not cell.moves


def test_a_frozen_camera_is_named():
    cell = Jumping()
    frozen_m = cell.sample(1).frames_m
    cell.spoil = lambda sample: replace(sample, frames_m=frozen_m)
    with pytest.raises(PushError, match="the same although the arm has moved"):
        cell.calibrate()


def test_a_camera_that_sees_only_the_wrist_is_refused():
    overhead = SCENE.replace(camera={"position": [0, 0, 1.5], "orientation": [1, 0, 0, 0]})
    with pytest.raises(InputError, match=r"the ball was not found.*under the wrist"):
        Jumping(overhead).calibrate()


def test_places_keep_away_from_what_the_scene_lists():
    robot = {**dict(SCENE.robot), "keep_out": [{"size": [0.1, 0.1, 0.1], "position": [-0.2, 0, 0.4]}]}
    places = spread_places(
        SCENE.replace(robot=robot, obstacles=[{"disc": 0.03, "height": 0.2, "pose": [0.2, 0, 0]}]), 24
    )
    assert len(places) == 24
    assert np.hypot(np.abs(places[:, 0]) - 0.2, places[:, 1]).min() > 0.15


def test_only_fresh_joints_and_images_count(namespace, tmp_path):
    from push_msgs.action import MoveTip
    from sensor_msgs.msg import JointState

    from push_core.ros.actions import JobServer
    from push_core.ros.conversions import header_message
    from push_core.ros.spinning import spinning_node
    from push_sim.ros.senses import DepthCamera
    from push_tools.calibration.ros.cell import RemoteCell

    with spinning_node(namespace) as node, (tmp_path / "log").open("w") as log:
        camera, joints = DepthCamera(node, Kinect(SCENE)), node.create_publisher(JointState, "joints", 1)
        stuck = {}

        def publish():
            now_s = node.get_clock().now().nanoseconds * 1e-9
            header = header_message(stuck.get("joints", now_s))
            joints.publish(JointState(header=header, name=["b", "finger", "a"], position=[2.0, 0.0, 1.0]))
            camera.publish({}, (0, 0, 0.2), stuck.get("images", now_s))

        node.create_timer(0.1, publish)
        cell = RemoteCell(node, ["a", "b"], "joints", lambda _: [], log, silence_s=60)
        sample = cell.sample(2)
        assert (sample.frames_m.shape, sample.angles_rad[0].tolist()) == ((2, 480, 640), [1, 2])

        JobServer(node, MoveTip, "move_tip", lambda _: MoveTip.Result())
        with pytest.raises(InputError, match="another moveit_arm"):
            [cell.sample(1) for _ in range(50)]
        cell.silence_s = 0.5
        for part, words in [("images", "are stale|no image|no new angles"), ("joints", "no new angles of a")]:
            stuck[part] = 1.0
            with pytest.raises(PushError, match=words):
                cell.sample(1)
