"""The README and docs/, held against the product. docs/architecture.md gives the rules."""

import inspect
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import joblib
import numpy as np
import pytest
import yaml

from push_arm.models import ArmModel, model_named
from push_bench.command import SUITES
from push_bringup.graphs.params_file import ParamsFile
from push_core import ErrorCode, Pose2D, Push, Scene, TableState
from push_core.data.tables import read_path, read_push_table
from push_core.scene.equipment import Camera, Marker, Pusher, Robot, Stick
from push_sim.cell import SimulatedCell
from push_sim.kinect.camera import FRAME_PERIOD_S, Kinect
from push_sim.physics import Physics
from push_sim.world import World
from push_tools.goals_file import read_goals

from .pages import BLOCKS, PAGES, ROOT, SHELLS, commands_in, contents, read_page, source_text
from .reader import OFFLINE, ON_A_GRAPH, Reader, needs
from .rules import COMMANDS, check_command, check_mention, launch_files, node_parameters

ROWS = [row for page in PAGES for row in page.rows]
SPANS = {span for page in PAGES for span in page.spans}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.path.name)


def each_block(*languages):
    blocks = [block for block in BLOCKS if block.language in languages and not block.is_exempt]
    return pytest.mark.parametrize("block", blocks, ids=lambda block: block.place)


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # `--cost` adds the working folder.
    with joblib.parallel_config(backend="sequential"), Reader() as reader:
        yield reader


def test_the_commands_that_need_no_ros_do_what_the_manual_says(reader):
    reader.follow(BLOCKS, OFFLINE)
    assert {words[1] for words in reader.printed} == OFFLINE


@pytest.mark.usefixtures("namespace")
def test_the_commands_on_a_graph_do_what_the_manual_says(reader):
    reader.follow(BLOCKS, ON_A_GRAPH)
    assert {words[1] for words in reader.printed} == ON_A_GRAPH


@each_page
def test_every_block_is_of_a_kind_that_is_tested(page):
    for block in page.blocks:
        is_output = block.language == "text" and block.follows and needs(block.follows)
        is_drawing = block.language == "" and re.search("->|[─-╿]", block.text)
        is_tested = block.language in (*SHELLS, "python", "yaml", "csv") or is_output
        assert is_tested or is_drawing or block.is_exempt, f"{block.place}: see docs/architecture.md"


@each_page
def test_every_command_fits_the_project(page):
    for block in page.blocks:
        for words in block.commands:
            print(block.place, *words)
            check_command(words)
    for span in page.spans:
        check_mention(span)


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("push fly", "does not exist"),
        ("push run 0 0 0 --sceen a.yaml", "sceen"),
        ("push bench nothing", "nothing"),
        ("sudo make everything", "everything"),
        ("echo $(push up)", "nothing checks `echo`"),
        ("push rehearse -- push check --wait soon", "integer"),
        ("docker compose up simulator", "simulator"),
        ("ros2 launch push_bringup real.launch.py robot_ip:=127.0.0.1", "scene"),
        ("ros2 launch push_bringup sim.launch.py use_moveit:=yes", "yes"),
        ('ros2 topic pub /obstacles push_msgs/msg/ObstacleArray "{obstacles: [{size: 1}]}"', "has only"),
    ],
)
def test_the_rules_refuse_a_wrong_command(script, complaint):
    with pytest.raises(Exception, match=complaint):
        check_command(commands_in(script)[0])


@each_block("python")
def test_python_runs_on_a_simulated_table(block):
    scene, start = Scene.example(), Pose2D(0.02, -0.01, 0.1)
    with World(scene, Physics(), start) as world:
        executor, kinect = SimulatedCell(world).executor, Kinect(scene)
        names = {
            "scene": scene,
            "observe": world.object_pose,
            "robot": SimpleNamespace(
                push=lambda *ends: executor.execute(
                    Push(*ends), TableState.of(world.scene, world.object_pose())
                )
            ),
            "frames": ((kinect.render(start, None) * 0.001, n * FRAME_PERIOD_S) for n in range(1, 30)),
            "push_ended_s": 0.0,
        }
        exec(compile(block.text, block.place, "exec"), names)
        if "info" in names:  # The block played an episode in Gymnasium.
            assert names["info"]["is_success"]
            return
        if "arranger" in names:
            assert names["poses"]["lid"][:2] == pytest.approx(
                names["arranger"].goals["lid"].target[:2], abs=0.003
            )
            return
        if "result" in names:  # The block ran a goal in a world of its own.
            assert names["result"].reached, names["result"].error_msg
            return
        claimed = names["goal"].target if "goal" in names else names["fused"].pose
        errors = np.subtract(claimed, world.object_pose())
    assert np.hypot(*errors[:2]) <= 0.003
    assert abs(errors[2]) <= 0.035


@each_block("yaml", "csv")
def test_samples_load(block, tmp_path):
    """A part of a scene is loaded in the place of the example's."""
    (path := tmp_path / "sample").write_text(block.text, encoding="utf-8")
    if block.language == "csv":
        assert len(read_push_table(path, Scene.example()) if "episode" in block.text else read_path(path))
    elif "ros__parameters" in block.text:
        known = {name for name, _ in node_parameters()}
        assert all(settings.keys() <= known for settings in ParamsFile.load(path).sections.values())
    elif "goals" in (sections := yaml.safe_load(block.text)):
        assert read_goals(path, 0.003, 0.03, False, False).goals
    elif "table" in sections and sections.keys() & {"object", "objects"}:
        assert Scene.load(path) != Scene.example()
    elif sections.keys() & {"like", "urdf"}:
        assert model_named(str(path)).home
    else:
        assert Scene.example().replace(**sections) != Scene.example()


def test_the_readme_lists_every_page():
    assert sorted(contents()) == sorted([*ROOT.glob("docs/*.md"), ROOT / "CHANGELOG.md"])


@each_page
def test_links_and_anchors_lead_somewhere(page):
    for link in (parts for parts in map(urlsplit, page.links) if not parts.scheme):
        target = (page.path.parent / unquote(link.path)).resolve() if link.path else page.path
        assert target.exists(), link.geturl()
        assert not link.fragment or unquote(link.fragment) in read_page(target).anchors, link.geturl()


@each_page
def test_named_files_exist(page):
    """A bare name may also be one that the program writes, or that a block has the reader make."""
    typed = [word for block in page.blocks for words in block.commands for word in words]
    for word in [*typed, *(word for span in page.spans for word in span.split())]:
        if re.match(r"(src|docs|examples|scripts|requirements|docker)/", word):
            assert (ROOT / word).exists(), word
        elif interface := re.fullmatch(r"push_msgs/(\w+)", word):
            assert any(ROOT.glob(f"src/push_msgs/*/{interface[1]}.*")), word
        elif re.fullmatch(r"push_\w+/[\w/]+\.\w+", word):
            assert any(ROOT.glob(f"src/*/{word}")), word
    for span in page.spans:
        if re.fullmatch(r"(out/[\w/]*)?[a-z][\w.]*\.(py|yaml|xml|csv|json|html|png|gif|log|bash)", span):
            name = Path(span).name
            is_written = name in source_text() or f'"{Path(name).stem}"' in source_text()
            is_made = is_written or any(name in block.text for block in BLOCKS)
            assert is_made or any(ROOT.glob(f"src/*/**/{name}")), span


def test_pages_that_messages_name_exist():
    named = set(re.findall(r"docs/[\w-]+\.md", source_text()))
    assert named
    assert [name for name in named if not (ROOT / name).is_file()] == []


def test_every_picture_and_example_is_used():
    linked = {(page.path.parent / link).resolve() for page in PAGES for link in page.links}
    typed = {ROOT / word for block in BLOCKS for words in block.commands for word in words}
    assert {*ROOT.glob("docs/images/*"), *ROOT.glob("examples/*.*")} - linked - typed == set()


def test_every_command_and_suite_is_documented():
    listed = " ".join(row["Command"] for row in ROWS if "Command" in row)
    assert set(re.findall(r"`push (\w+)`", listed)) == COMMANDS.keys()
    assert SUITES.keys() <= {span.removeprefix("push bench ").split()[0] for span in SPANS}


def test_the_python_reference_has_every_exported_name_with_its_true_arguments():
    packages = map(
        import_module,
        ("push_core", "push_controller", "push_dynamics", "push_perception", "push_arm", "push_gym"),
    )
    exported = {name: getattr(package, name) for package in packages for name in package.__all__}
    rows = [row["Name"] for row in read_page(ROOT / "docs/python.md").rows]
    listed = dict(re.findall(r"`([\w.]+)(?:\((.*?)\))?`", " ".join(rows)))
    assert {name for name in listed if "." not in name} == exported.keys()
    for name, arguments in listed.items():
        named = exported.get(name) or pkgutil.resolve_name(name)
        if arguments:
            assert f"{', '.join(inspect.signature(named).parameters)},".startswith(f"{arguments},"), name


def test_every_error_code_has_its_cause_and_remedy():
    rows = [row for row in ROWS if "Code" in row and row["Cause"] and row["Remedy"]]
    assert [(row["Code"], row["Name"]) for row in rows] == [
        (f"{code:d}", f"`{code.name}`") for code in ErrorCode
    ]


def test_every_message_service_and_action_is_documented():
    """But for those that only other messages hold."""
    files = [path for kind in ("msg", "srv", "action") for path in ROOT.glob(f"src/push_msgs/{kind}/*")]
    parts = {name for path in files for name in re.findall(r"^\w+", path.read_text(), re.MULTILINE)}
    assert {f"push_msgs/{path.stem}" for path in files if path.stem not in parts} - SPANS == set()


@pytest.mark.parametrize("section", [ArmModel, Camera, Marker, Pusher, Robot, Stick])
def test_every_key_of_the_equipment_is_documented(section):
    named = {word for span in SPANS for word in re.findall(r"\w+", span)}
    assert section.model_fields.keys() - named == set()


def test_every_launch_argument_is_documented():
    """The driver's launch file is run only by the node `franka`."""
    rows = " ".join(row["Argument"] for row in ROWS if "Argument" in row)
    declared = {
        name for file, names in launch_files().items() if file != "driver.launch.py" for name in names
    }
    assert set(re.findall(r"`(\w+)`", rows)) == declared


def test_every_node_parameter_is_documented_with_its_default():
    lines = [line for page in PAGES for line in page.path.read_text(encoding="utf-8").splitlines()]
    parameters = node_parameters()
    assert ("max_force_n", 20) in parameters
    for name, default in parameters:
        about = " ".join(line for line in lines if f"`{name}`" in line)
        assert about, f"no page has the parameter {name}"
        if default is not None:
            shown = str(default).lower() if isinstance(default, bool) else f"{default:g}"
            assert shown in re.findall(r"\w+(?:\.\d+)?", about), f"the default of {name} is {shown}"


def test_every_documented_parameter_exists():
    cells = [cell for row in ROWS for header, cell in row.items() if header.startswith("Parameter")]
    assert cells
    assert set(re.findall(r"`(\w+)`", " ".join(cells))) - dict(node_parameters()).keys() == set()
