"""What set-up asks of a new machine, and of the Python of a user's own workspace."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture
def install(tmp_path):
    """Runs the script on a machine that has no compiler, Python or library, and whose apt-get is a mock."""
    for name in ("bash", "dirname", "env", "setpriv"):
        (tmp_path / name).symlink_to(shutil.which(name))

    def install(*arguments, apt_status=0):
        mocks = {"id": "echo 1000", "sudo": 'exec "$@"', "ldconfig": ":"}
        mocks["apt-get"] = f'echo "$@" >>{tmp_path}/asked; exit {apt_status}'
        for name, script in mocks.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        command = [ROOT / "scripts/install-system-packages", *arguments]
        done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
        return done, (tmp_path / "asked").read_text().splitlines()[-1].partition("recommends")[2].split()

    return install


def test_set_up_installs_what_the_demo_needs_and_none_of_open3ds_libraries(install):
    done, packages = install()
    assert (done.returncode, packages) == (0, ["cmake", "g++", "python3-venv", "python3-dev"])
    assert "libusb-1.0-0" in install("--clouds")[1]
    assert install("--browser")[1] == ["chromium"]


def test_set_up_gives_the_command_if_it_may_not_install(install):
    done, _ = install(apt_status=100)
    assert done.returncode == 1
    assert "As root, run: apt-get install cmake g++" in done.stderr


def test_a_build_on_ubuntus_own_pydantic_says_what_to_do(tmp_path):
    (about := tmp_path / "pydantic-1.10.14.dist-info").mkdir()
    (about / "METADATA").write_text("Name: pydantic\nVersion: 1.10.14\n")
    done = subprocess.run(
        [sys.executable, "setup.py", "egg_info", "--egg-base", tmp_path],
        cwd=ROOT / "src/push_core",
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "(found 1.10.14)." in done.stderr
    assert f"source {ROOT}/setup.bash" in done.stderr
