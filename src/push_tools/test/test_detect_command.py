import json
from dataclasses import astuple

import pytest
from PIL import Image
from typer.testing import CliRunner

from push_core import InputError, Pose2D, Scene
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
