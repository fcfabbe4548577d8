import json
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from typer.testing import CliRunner

from push_core import InputError, Scene
from push_tools.commands.app import app

BRACKET = Path(__file__).resolve().parents[3] / "examples/bracket.obj"
BOX = trimesh.creation.box([120, 80, 30])


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outline(mesh, *options, name="part.stl", unit="1mm"):
    if not isinstance(mesh, Path):
        mesh.export(name)
        mesh = Path(name)
    arguments = ["outline", str(mesh), "--unit", unit, "--json", *options]
    return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)


@pytest.mark.parametrize("name", ["part.stl", "part.obj", "part.ply"])
def test_each_format_gives_the_same_prism(name):
    found = outline(BOX, "--write-scene", "new.yaml", name=name)
    prism = Scene.load("new.yaml").object
    assert prism.footprint.is_box
    assert (*prism.footprint.sides_m, prism.height) == pytest.approx((0.12, 0.08, 0.03))
    assert (found["origin"], found["warnings"]) == ([0, 0, 0.015], [])
    with pytest.raises(InputError, match="exists"):
        outline(BOX, "--write-scene", "new.yaml")


def test_a_concave_face_of_many_corners_keeps_its_notch():
    found = outline(BRACKET)
    assert (len(found["object"]["polygon"]), found["warnings"]) == (6, [])
    assert [-0.01, 0.0] in found["object"]["polygon"]


def test_a_bare_unit_and_lines_that_end_in_cr_change_nothing():
    Path("cr.obj").write_bytes(BRACKET.read_bytes().replace(b"\n", b"\r"))
    assert outline(Path("cr.obj"), unit="mm") == outline(BRACKET)


def test_a_ring_far_from_its_origin_is_a_disc_about_its_centre():
    found = outline(trimesh.creation.annulus(20, 50, 25, sections=96).apply_translation([400, 0, 0]))
    assert found["object"]["disc"] == pytest.approx(0.05, abs=1e-4)
    assert found["origin"] == pytest.approx([-0.4, 0, 0.0125])


def test_a_wall_that_is_not_upright_is_named_with_the_axis_that_mends_it():
    assert "wall is not upright" in outline(trimesh.creation.cone(40, 30))["warnings"][0]
    lying = trimesh.creation.cylinder(40, 30, sections=96).apply_transform(np.eye(4)[[1, 2, 0, 3]])
    assert "with --up y every wall is upright" in outline(lying)["warnings"][0]
    assert outline(lying, "--up", "y")["object"]["height"] == 0.03


def test_a_size_that_suggests_another_unit_is_named():
    with pytest.raises(InputError, match=r"120 m long.*--unit 1mm would make it 12 cm"):
        outline(BOX, unit="1")
    assert "--unit 1cm would make it 12 cm" in outline(BOX.copy().apply_scale(0.1))["warnings"][0]


def test_a_thin_part_gets_a_tip_that_can_push_it_unless_the_tip_is_the_users():
    plate = trimesh.creation.box([100, 60, 3])
    outline(plate, "--write-scene", "a.yaml")
    assert Scene.load("a.yaml").pusher.shape == "cylinder"
    Path("cell.yaml").write_text(Scene.example().to_yaml())
    assert "ride over" in outline(plate, "--write-scene", "b.yaml", "--scene", "cell.yaml")["warnings"][0]
    assert Scene.load("b.yaml").camera == Scene.example().camera


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.step", b"", "should end in"),
        ("a.stl", b"", "no faces"),
        ("a.stl", BOX.export(file_type="stl")[:-20], "no faces|damaged"),
        ("a.ply", BOX.export(file_type="ply")[:-20], "damaged"),
        ("a.ply", trimesh.PointCloud(BOX.vertices).export(file_type="ply"), "cloud of points"),
        ("a.obj", b"v 0 0 0\nv 50 0 0\nv 0 50 0\nf 1 2 3\n", "no height"),
        ("a.obj", b"v 0 0 0\nv 50 0 0\nv 0 nan 9\nf 1 2 3\n", "not finite"),
        (
            "a.stl",
            (BOX + BOX.copy().apply_translation([200, 0, 0])).export(file_type="stl"),
            "2 separate parts",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_single_solid_is_refused(name, content, reason):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*({reason})"):
        outline(Path(name))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    with pytest.raises(InputError, match=r"pip install \"\.\[mesh\]\""):
        outline(BRACKET)
