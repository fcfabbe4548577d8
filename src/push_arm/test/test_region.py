import numpy as np
import pytest

from push_arm.region import WorkingRegion
from push_core import Scene


def test_the_working_region_is_bounded_by_table_view_and_reach():
    base = {"position": (0, 0.48, 0), "orientation": (0, 0, -0.707, 0.707)}
    region = WorkingRegion(Scene.example().replace(robot={"base": base}))

    def broken(*pose):
        return {name for name, margin in region.margins(np.array(pose)).items() if margin < 0}

    assert region.margins(np.array([0.3, 0.0, 0.0]))["table"] == pytest.approx(0.09)
    assert broken(0, 0, 0) == set()
    assert broken(0, 0.2, 0) == {"arm's reach"}
    assert broken(0.385, -0.05, 0) == set()
    assert broken(0.385, -0.245, 0) == {"camera's view", "arm's reach"}
    assert "table" in broken(0.4, 0, 0)
