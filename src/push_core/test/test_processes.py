import sys

import psutil
import pytest

from push_core.processes import Child
from push_core.waiting import wait_until

DEADLINE_S = 120
FORKED = """
if not (pid := os.fork()):
    end_with_parent()
    print(os.getpid(), flush=True)
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def family(script, tmp_path):
    """A Python child that runs `script`, and the process whose number that prints."""
    script = f"import os, subprocess, time\nfrom push_core.processes import *\n{script}\ntime.sleep(999)"
    with (path := tmp_path / "log").open("w") as log:
        child = Child([sys.executable, "-uc", script], log=log)
    assert wait_until(lambda: path.read_text().endswith("\n"), DEADLINE_S)
    return child, psutil.Process(int(path.read_text()))


def test_stopping_a_child_ends_what_it_started_too(tmp_path):
    child, grandchild = family("print(subprocess.Popen(['sleep', '999']).pid)", tmp_path)
    child.stop(DEADLINE_S)
    assert child.has_exited()
    assert wait_until(lambda: has_ended(grandchild), DEADLINE_S)


@pytest.mark.parametrize("script", ["kept = Child(['sh', '-c', 'echo $$; exec sleep 999'])", FORKED])
def test_no_child_outlives_a_killed_parent(script, tmp_path):
    child, grandchild = family(script, tmp_path)
    child.kill()
    child.wait()
    assert wait_until(lambda: has_ended(grandchild), DEADLINE_S)
