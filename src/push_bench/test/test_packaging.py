"""The wheel, and what each process imports."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from typer.testing import CliRunner

from push_tools.commands.app import app

ROOT = Path(__file__).resolve().parents[3]
SOURCES = [
    path.relative_to(package)
    for package in ROOT.glob("src/*")
    for path in (package / package.name).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]


def python(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_holds_the_libraries_the_weights_and_the_command(tmp_path):
    (path,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(path) as wheel:
        about = {Path(name).name: wheel.read(name).decode() for name in wheel.namelist() if "-info/" in name}
        content = {name for name in wheel.namelist() if "-info/" not in name}
    assert content == set(map(str, SOURCES))
    assert {"push_core/scene/example.yaml", "push_dynamics/weights/default.safetensors"} <= content
    assert "push = push_tools.cli:main" in about["entry_points.txt"]
    assert f"Version: {CliRunner().invoke(app, ['--version']).output.split()[1]}\n" in about["METADATA"]
    needs = [line for line in about["METADATA"].splitlines() if line.startswith("Requires-Dist")]
    assert not [line for line in needs if "rclpy" in line or " ros-" in line]


def test_every_module_outside_the_ros_subpackages_imports_without_ros():
    modules = [
        ".".join(path.with_suffix("").parts).removesuffix(".__init__")
        for path in SOURCES
        if path.suffix == ".py"
        and {"ros", "moveit", "node.py"}.isdisjoint(path.parts)
        and "from franka_sim" not in next(ROOT.glob(f"src/*/{path}")).read_text()
    ]
    loaded = python(f"import sys, {', '.join(modules)}; print(*sys.modules)").split()
    assert set(modules) <= set(loaded)
    assert [name for name in loaded if name.endswith("_msgs") or name == "rclpy"] == []


def test_push_server_loads_neither_torch_nor_open3d():
    pytest.importorskip("push_msgs.action")
    loaded = python("import sys, push_controller.ros.node; print(*sys.modules)").split()
    assert {"torch", "open3d", "pybullet", "scipy.stats"}.isdisjoint(loaded)


def test_the_commands_that_only_ask_the_arm_load_neither_numba_nor_scipy():
    pytest.importorskip("push_msgs.action")
    modules = "push_core.ros.spinning, push_tools.commands.arm, push_tools.ros.arm"
    assert {"numba", "scipy"}.isdisjoint(python(f"import sys, {modules}; print(*sys.modules)").split())


def test_the_default_model_loads_without_torch():
    loaded = python("import sys, push_dynamics; push_dynamics.load_model('default'); print(*sys.modules)")
    assert "torch" not in loaded.split()
