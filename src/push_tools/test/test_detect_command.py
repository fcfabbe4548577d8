import json
from dataclasses import astuple

import pytest
from PIL import Image
from typer.testing import CliRunner

from push_core import InputError, Pose2D, Scene
from push_perception import Tracker
from push_sim.kinect.camera import Kinect
from push_tools.commands.app import app


def test_reports_draws_and_writes_a_scene_but_never_over_one(tmp_path):
    kinect, scene, picture = Kinect(Scene.example()), tmp_path / "scene.yaml", tmp_path / "seen.png"
    Image.fromarray(kinect.render(Pose2D(0.1, 0.0, 0.3), None)).save(tmp_path / "depth.png")
    arguments = ["detect", tmp_path / "depth.png", "--json", "--picture", picture, "--write-scene", scene]
    arguments = list(map(str, [*arguments, "--intrinsics", *astuple(kinect.intrinsics)[:4]]))

    report = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    (box,) = report["objects"]
    assert report["camera_height"] == pytest.approx(0.8, abs=0.001)
    assert [*box["box"], box["height"], *box["pose"][:2]] == pytest.approx(
        [0.12, 0.1, 0.07, 0.1, 0], abs=0.002
    )
    assert Scene.load(scene).object.box == tuple(box["box"])
    assert Image.open(picture).width > 1000
    assert isinstance(CliRunner().invoke(app, arguments).exception, InputError)


@pytest.mark.parametrize(
    ("asked", "names", "obstacles"),
    [
        ([], ["box0", "box1", "disc2"], 0),
        (["--object", "2", "--object", "0"], ["disc2", "box0"], 1),
        (["--object", "1", "--as-objects"], ["box1"], 2),
    ],
)
def test_several_things_become_objects_that_the_tracker_tells_apart(tmp_path, asked, names, obstacles):
    box, poses = {"box": (0.1, 0.07), "height": 0.05}, [(0.05, 0, 0.3), (-0.12, 0.05, 1), (0.25, -0.1, 0)]
    kinect = Kinect(
        Scene.example().replace(objects={"a": box, "b": box, "c": {"disc": 0.04, "height": 0.03}})
    )
    depth_mm = kinect.render(dict(zip("abc", poses, strict=True)), None)
    Image.fromarray(depth_mm).save(tmp_path / "depth.png")
    files = ["--picture", tmp_path / "seen.png", "--write-scene", tmp_path / "scene.yaml"]
    arguments = ["detect", tmp_path / "depth.png", *files, "--intrinsics", *astuple(kinect.intrinsics)[:4]]
    CliRunner().invoke(app, [*map(str, arguments), *asked], catch_exceptions=False)

    scene = Scene.load(tmp_path / "scene.yaml")
    assert (list(scene.prisms), len(scene.obstacles)) == (names, obstacles)
    seen = Tracker(scene, kinect.intrinsics).update_all(depth_mm * 0.001)
    assert seen.keys() == set(names)
    for name, pose in scene.stated_poses.items():
        assert seen[name].pose == pytest.approx(pose, abs=0.01)
        assert pose[:2] == pytest.approx(poses[int(name[-1])][:2], abs=0.003)
