import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def stand_ins():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("stand_ins.py"))))


@pytest.fixture(scope="session")
def scene(stand_ins):
    return stand_ins.panda_scene()
