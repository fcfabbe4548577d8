import json
import math
import os
import re
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from push_tools.commands.app import COMMANDS, app, load_command


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | environment)


def parsed(name, line):
    return load_command(name).make_context(name, line.split()).params


def test_lengths_and_angles_take_units():
    given = parsed(
        "run", "150mm -5cm -30deg --start -2inch .1 90° --position-tolerance 2mm --yaw-tolerance 1deg"
    )
    assert [given["x"], given["y"], given["yaw"]] == pytest.approx([0.15, -0.05, -math.pi / 6])
    assert given["start"] == pytest.approx((-0.0508, 0.1, math.pi / 2))
    assert [given["position_tolerance"], given["yaw_tolerance"]] == pytest.approx([0.002, math.pi / 180])
    assert parsed("demo", "--target 1cm 0 -1")["target"] == (0.01, 0.0, -1.0)
    assert parsed("trials", "--start 1cm 0 0")["start"] == (0.01, 0.0, 0.0)
    assert parsed("check", "--position-tolerance 5mm")["position_tolerance"] == 0.005
    assert parsed("detect", "a.png --unit 0.25mm")["unit"] == 0.00025


@pytest.mark.parametrize("line", ["5deg 0 0", "0 0 5mm", "0 0 0 --start 0 1kg 0", "nan 0 0", "1furlong 0 0"])
def test_a_unit_of_another_kind_is_refused(line):
    with pytest.raises(typer.BadParameter, match=r"not a number of (metres|radians); write it like"):
        parsed("run", line)


def test_what_follows_two_dashes_is_passed_on_untouched():
    assert list(parsed("rehearse", "-- kill -2 7")["command"]) == ["kill", "-2", "7"]


def test_an_ignored_yaw_need_not_be_given_and_nothing_but_progress_is_printed():
    done = python("from push_tools.cli import main; main()", "run", "-5cm", "8cm", "--ignore-yaw", "--json")
    assert json.loads(done.stdout)["final_pose"]["x"] == pytest.approx(-0.05, abs=0.003)
    assert {line.split()[0] for line in done.stderr.splitlines()} == {"Push"}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_no_type_for_a_switch_and_no_long_number(name):
    result = CliRunner().invoke(app, [name, "-h"])
    assert result.exit_code == 0
    assert not re.search(r"<bool>|\.\d{6}", result.output)


def test_the_first_help_imports_no_command():
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    words = set(python(script + "from push_tools.cli import main; main()", "-h").stdout.split())
    assert COMMANDS.keys() <= words
    assert words.isdisjoint({"numpy", "pydantic", "rich", "push_core"})


@pytest.mark.parametrize(("typed", "offered"), [("push tra", "train"), ("push run --ign", "--ignore-yaw")])
def test_the_shell_completes_commands_and_options(typed, offered):
    asked = {"_PUSH_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert python("from push_tools.cli import main; main()", **asked).stdout.split() == [offered]


@pytest.mark.parametrize("module", ["typer", "numba", "pybullet"])
def test_ctrl_c_while_a_library_loads_prints_nothing(module):
    script = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: event == "import" and about[0] == {module!r} and signal.raise_signal(2))
from push_tools.cli import main; main()"""
    done = python(script, "run", "0.1", "0", "0")
    assert (done.returncode, done.stderr.strip()) == (130, "")
