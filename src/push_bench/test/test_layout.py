"""The shape of the source tree. import-linter sees neither launch files, tests nor strings, and this does."""

import ast
import re
import sys
import tomllib
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).resolve().parents[3]
CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
LAYERS = [layer.split(" | ") for layer in CONTRACTS[0]["layers"]]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}
_FROM_APT = (
    *("hypothesis", "jinja2", "joblib", "matplotlib", "numba", "numpy", "psutil", "pydantic", "pytest"),
    *("rich", "scipy", "shapely", "typer", "yaml"),
)
ROSDEP_KEYS = {
    "PIL": "python3-pil",
    "cv2": "python3-opencv",
    "moveit": "moveit_py",
    "tf2_ros": "tf2_ros_py",
    "torch": "python3-pytorch-pip",
    "mpl_toolkits": "python3-matplotlib",
    "pybullet_data": "python3-pybullet-pip",
    "pybullet_utils": "python3-pybullet-pip",
    "pydantic_core": "python3-pydantic",
    **{name: f"python3-{name}-pip" for name in ("mujoco", "open3d", "pybullet", "rosbags")},
    **{name: f"python3-{name}" for name in _FROM_APT},
}
# rosdep would refuse these, so only pyproject.toml or the manual names them.
WITHOUT_A_KEY = {
    *("distributed", "franka_msgs", "franka_sim", "grimp", "hatchling", "lz4", "markdown_it", "mcap"),
    *("mdit_py_plugins", "pytorch_mppi", "safetensors", "tree_sitter", "tree_sitter_bash", "zstandard"),
    *("threadpoolctl", "trimesh"),
    *("imageio_ffmpeg", "playwright", "viser", "websockets"),
    *("gym_pusht", "gymnasium", "pyarrow"),
}
NOT_IMPORTED = "<!-- Run or loaded, not imported -->"
each_package = pytest.mark.parametrize("package", DEPTH)


def files_of(package, tests=False):
    folders = ["test"] if tests else [package, "launch"]
    return [path for folder in folders for path in (ROOT / "src" / package / folder).rglob("*.py")]


@cache
def used_by(path):
    """The top-level modules that a file imports, and our packages that its strings name."""
    tree, used = ast.parse(path.read_text(encoding="utf-8")), set()
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                used |= {each.name.partition(".")[0] for each in names}
            case ast.ImportFrom(module=module, level=0):
                used.add(module.partition(".")[0])
            case ast.Constant(value=str(text)) if node not in docstrings:
                used |= set(re.findall(r"\w+", text)) & DEPTH.keys()
    return used


def needs(package, tests=False):
    """As rosdep keys. A ROS package's key is its name."""
    used = set().union(*map(used_by, files_of(package, tests)))
    neighbours = {path.stem for path in files_of(package, tests=True)} if tests else set()
    others = used - {package} - sys.stdlib_module_names - WITHOUT_A_KEY - neighbours
    return {ROSDEP_KEYS.get(name, name) for name in others}


def test_every_package_has_a_layer():
    assert {path.parent.name for path in ROOT.glob("src/*/setup.py")} == DEPTH.keys()
    assert LAYERS[0] == ["push_bench"], "nothing may import it"


@each_package
def test_source_launch_files_and_tests_name_only_lower_packages(package):
    upwards = [
        f"{path.relative_to(ROOT)} uses {name}"
        for path in files_of(package) + files_of(package, tests=True)
        for name in used_by(path) & DEPTH.keys() - {package}
        if DEPTH[name] <= DEPTH[package]
    ]
    assert upwards == []


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph(*DEPTH, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()  # Its CycleError lists the circle.


def test_no_folder_holds_over_fifteen_modules():
    modules = Counter(path.parent for each in DEPTH for path in files_of(each) if path.stem != "__init__")
    assert {folder: count for folder, count in modules.items() if count > 15} == {}


def test_no_package_holds_over_a_fifth_of_the_source():
    lines = {each: sum(path.read_bytes().count(b"\n") for path in files_of(each)) for each in DEPTH}
    assert max(lines.values()) <= sum(lines.values()) / 5, lines


@each_package
def test_package_xml_declares_exactly_what_the_package_uses(package):
    imported, _, others = (ROOT / "src" / package / "package.xml").read_text().partition(NOT_IMPORTED)
    assert set(re.findall("<exec_depend>(.*)<", imported)) == needs(package)
    assert set(re.findall("<test_depend>(.*)<", imported)) == needs(package, tests=True) - needs(package)
    assert set(re.findall("<exec_depend>(.*)<", others)).isdisjoint(needs(package))
