import os

import pytest

from push_core import InputError, Scene
from push_core.scene.editing import changed_scene, update_scene_file

SCENE = """\
# Our cell, café side
---
table:   {size: [0.90, 0.6]}   # measured
object: { box: [0.12, 0.10], height: 0.07 }
pusher: {radius: 0.0125}

robot:
    base:
        position: [0.0,    # across
                   0.55,   # back
                   0]
        orientation:
        - 0.0
        - 0.0
        - -0.707  # facing us
        - 0.707
    # keep_out: later
"""
BASE = {"position": [0.00001, 0.56, -0.002], "orientation": [0.0, 0.0, -0.6, 0.8]}
CAMERA = {"position": [0.1, -0.5, 0.8], "orientation": [-0.96, 0.0, 0.0, 0.28], "error": 0.0004}
CHANGES = {"robot": {"base": BASE}, "camera": CAMERA}
EDITED = """\
# Our cell, café side
---
table:   {size: [0.90, 0.6]}   # measured
object: { box: [0.12, 0.10], height: 0.07 }
pusher: {radius: 0.0125}

robot:
    base:
        position: [1.0e-05,    # across
                   0.56,   # back
                   -0.002]
        orientation:
        - 0.0
        - 0.0
        - -0.6  # facing us
        - 0.8
camera:
  position: [0.1, -0.5, 0.8]
  orientation: [-0.96, 0.0, 0.0, 0.28]
  error: 0.0004
    # keep_out: later
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_the_values_change(tmp_path, encoding, line_end):
    (path := tmp_path / "cell.yaml").write_text(SCENE, encoding, newline=line_end)
    update_scene_file(path, CHANGES)
    assert path.read_bytes() == EDITED.replace("\n", line_end).encode(encoding)
    assert Scene.load(path) == changed_scene(Scene.parse(SCENE), CHANGES)


@pytest.mark.parametrize(
    "camera",
    [
        "camera:  # to come\n",
        "camera: null  # to come\n",
        "camera: {position: [0, 0, 1], orientation: [1, 0, 0, 0], }  # to come\n",
        "camera:\n  position: [0, 0, 1]\n  orientation: [1, 0, 0, 0]  # to come",
        "camera:\n  error: '0'  # to come\n  orientation: [1, 0, 0, 0]\n  position: [0, 0, 1]\n...\n",
    ],
)
def test_a_section_in_any_style_takes_new_keys(tmp_path, camera):
    (path := tmp_path / "cell.yaml").write_text(SCENE + camera, "utf-8")
    update_scene_file(path, {"camera": CAMERA})
    assert Scene.load(path) == Scene.parse(SCENE).replace(camera=CAMERA)
    assert path.read_text("utf-8").startswith(SCENE)
    assert "# to come" in path.read_text("utf-8")


def test_a_link_and_the_permissions_survive(tmp_path):
    (real := tmp_path / "cell.yaml").write_text(SCENE, "utf-8")
    real.chmod(0o640)
    (link := tmp_path / "link.yaml").symlink_to(real.name)
    update_scene_file(link, CHANGES)
    assert link.is_symlink()
    assert (real.read_text("utf-8"), real.stat().st_mode & 0o777) == (EDITED, 0o640)
    assert set(tmp_path.iterdir()) == {real, link}


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    (path := tmp_path / "cell.yaml").write_text(SCENE, "utf-8")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        update_scene_file(path, CHANGES)
    assert [each.read_text("utf-8") for each in tmp_path.iterdir()] == [SCENE]


def test_a_value_that_something_else_shares_is_not_changed(tmp_path):
    text = (
        SCENE.replace("position: [", "position: &base [")
        + "    keep_out: [{position: *base, size: [1, 1, 1]}]"
    )
    (path := tmp_path / "cell.yaml").write_text(text, "utf-8")
    with pytest.raises(InputError, match="without YAML anchors"):
        update_scene_file(path, CHANGES)
    assert path.read_text("utf-8") == text
