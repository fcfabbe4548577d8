"""For each program in the manual, a rule that holds a command against the project without running it."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest
import typer
import yaml

from push_bench.command import SUITES
from push_tools.commands import app

from .pages import ROOT, source_text

COMMANDS = {name: app.load_command(name) for name in app.COMMANDS}
# Other makers' programs, with nothing of ours to hold them against.
_FOREIGN = ("apt-get", "exit", "id", "kill", "nft", "sysctl", "xhost")
_FOREIGN_VARIABLES = ("COMPOSE_FILE",)
_INTERFACES = {("topic", "pub"): "", ("service", "call"): "Request", ("action", "send_goal"): "Goal"}


def check_command(words):
    program, *arguments = words
    if program.startswith("scripts/"):
        assert os.access(ROOT / program, os.X_OK), f"{program} cannot be run"
    elif program not in _FOREIGN:
        assert program in _RULES, f"nothing checks `{program}`; add a rule to {Path(__file__).name}"
        _RULES[program](*arguments)


def check_mention(span):
    """A command in the text may lack its arguments, or have capitals in their place."""
    match span.split():
        case ["push", "bench", suite, *_] if suite.islower() and suite[0] != "-" and suite not in SUITES:
            pytest.fail(f"`{span}`: there is no such suite")
        case ["push", option] if option.startswith("-"):
            group = typer.main.get_command(app.app)
            assert option in {"--help", *(each for one in group.params for each in one.opts)}, span
        case ["push", name, *rest]:
            assert name in COMMANDS, f"`{span}`: there is no such command"
            assert {word for word in rest if re.match(r"--\w", word)} <= options_of(name), span
        case ["make", _, *_] | ["ros2", "launch", "push_bringup", _, *_] as words:
            check_command(words)
        case [option, *_] if re.match(r"--\w", option):
            assert any(option in options_of(name) for name in COMMANDS), f"no command takes {option}"
        case [setting] if given := re.match(r"(\w+):=", setting):
            takers = [*launch_files().values(), dict(node_parameters())]
            assert any(given[1] in each for each in takers), f"no launch or node takes {setting}"


def options_of(name):
    return {"--help"} | {each for one in COMMANDS[name].params for each in (*one.opts, *one.secondary_opts)}


def parse_push(name, *arguments):
    """The values that the real command line makes of these."""
    assert name in COMMANDS, f"`push {name}` does not exist"
    return COMMANDS[name].make_context(name, list(arguments)).params


@cache
def launch_files():
    pytest.importorskip("push_msgs.action", reason="needs `make setup` and `source setup.bash`")
    script = Path(__file__).with_name("launch_arguments.py")
    return json.loads(subprocess.check_output([sys.executable, script], timeout=300))


@cache
def node_parameters():
    """Each with its default, if that is a plain number. Some nodes cannot be imported without a full ROS."""
    found = []
    for text in (path.read_text(encoding="utf-8") for path in ROOT.glob("src/*/push_*/**/*.py")):
        for node in ast.parse(text).body if "Parameters(" in text else ():
            if isinstance(node, ast.ClassDef) and node.name.endswith("Parameters"):
                for line in (line for line in node.body if isinstance(line, ast.AnnAssign)):
                    default = getattr(line.value.args[0], "value", None) if line.value.args else None
                    found.append((line.target.id, default if isinstance(default, int | float) else None))
    return found


def _push(name, *arguments):
    given = parse_push(name, *arguments)
    if name == "bench":
        assert given["suite"] in SUITES, f"there is no suite {given['suite']}"
    if name == "rehearse" and given["command"]:
        check_command(given["command"])


def _make(*words):
    targets = re.search(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
    assert {word for word in words if "=" not in word} <= set(targets), f"the Makefile lacks {words}"


def _python(file):
    assert (ROOT / file).is_file(), f"{file} does not exist"


def _source(file):
    assert file.startswith(("/opt/ros/", "~")) or (ROOT / file).is_file(), f"{file} does not exist"


def _export(*settings):
    for name in (setting.partition("=")[0] for setting in settings):
        assert name in _FOREIGN_VARIABLES or re.search(rf"\b{name}\b", source_text()), f"nothing reads {name}"


def _pip(verb, *words):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    ours = {".", *(f".[{name}]" for name in extras)}
    assert verb == "install", f"nothing checks `pip {verb}`"
    for word in (word for word in words if not word.startswith(("--", "git+"))):
        module = word.partition("==")[0].replace("-", "_")
        assert word in ours or f"from {module}." in source_text(), f"{word} is no extra, and is not imported"


def _docker(*words):
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
    match words:
        case ["compose", "build" | "up" | "exec", service, *command] | [
            "compose",
            "run",
            "--rm",
            "--name",
            _,
            service,
            *command,
        ]:
            assert service in services, f"the Compose file has no {service}"
            if command not in ([], ["bash"]):
                check_command(command)
        case _:
            assert words[:2] == ("exec", "-it"), f"nothing checks `docker {' '.join(words)}`"


def _ros2(*words):
    match [word for word in words if word != "--once"]:
        case ["launch", "push_bringup", file, *settings]:
            _launch(launch_files()[file], dict(setting.split(":=") for setting in settings))
        case ["run", package, executable, *_]:
            setup = (ROOT / "src" / package / "setup.py").read_text()
            assert f'"{executable} = ' in setup, f"{package} has no {executable}"
        case [kind, verb, name, interface, *content] if (kind, verb) in _INTERFACES:
            pytest.importorskip("push_msgs.action", reason="needs `make setup` and `source setup.bash`")
            last = name.partition("/_action/")[0].rpartition("/")[2]
            assert re.search(rf'["/]{last}"', source_text()), f"no node offers {name}"
            whole, part = _message_type(*interface.split("/")), _INTERFACES[kind, verb]
            _fill(getattr(whole, part) if part else whole, yaml.safe_load(" ".join(content)) or {})
        case _:
            pytest.fail(f"nothing checks `ros2 {' '.join(words)}`")


def _launch(declared, given):
    required = {name for name, about in declared.items() if about["description"].startswith("Required.")}
    assert required <= given.keys() <= declared.keys(), f"it needs {required}, and takes {list(declared)}"
    for name, value in given.items():
        assert value in declared[name].get("choices", [value]), f"{name} cannot be {value}"


def _message_type(package, kind, name):
    return getattr(import_module(f"{package}.{kind}"), name)


def _fill(message_type, values):
    slots = dict(zip(message_type.get_fields_and_field_types(), message_type.SLOT_TYPES, strict=True))
    assert values.keys() <= slots.keys(), f"{message_type.__name__} has only {', '.join(slots)}"
    for name, value in values.items():
        slot = getattr(slots[name], "value_type", slots[name])
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                _fill(_message_type(*slot.namespaced_name()), item)


_RULES = {
    "docker": _docker,
    "export": _export,
    "make": _make,
    "pip": _pip,
    "push": _push,
    "python": _python,
    "ros2": _ros2,
    "source": _source,
    "sudo": lambda *words: check_command(words),
}
