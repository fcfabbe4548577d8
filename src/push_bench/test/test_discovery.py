"""However the workspace is sourced, what the shell starts is discovered only on this machine."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
JAZZY = {"ROS_DISTRO": "jazzy", RANGE: "SUBNET"}  # What its own set-up exports.


@pytest.mark.skipif(not (ROOT / "install/.built").exists(), reason="needs `make setup`")
@pytest.mark.parametrize(
    ("script", "given", "expected"),
    [
        ("setup.bash", {}, "LOCALHOST"),
        ("setup.bash", JAZZY, "LOCALHOST"),
        ("setup.bash", {RANGE: "SUBNET"}, "SUBNET"),
        ("install/setup.bash", {}, "LOCALHOST"),
        ("install/setup.bash", JAZZY, "LOCALHOST"),
        ("install/setup.bash", {**JAZZY, RANGE: "OFF"}, "OFF"),
        ("install/setup.bash", {**JAZZY, "PUSH_DISCOVERY_RANGE": "SUBNET"}, "SUBNET"),
    ],
)
def test_only_a_choice_opens_the_graph(script, given, expected):
    command = ["bash", "-c", f"source {script} && printenv {RANGE}"]
    environment = {"PATH": "/usr/bin:/bin", **given}
    assert (
        subprocess.check_output(command, cwd=ROOT, env=environment, text=True, timeout=120).strip()
        == expected
    )
