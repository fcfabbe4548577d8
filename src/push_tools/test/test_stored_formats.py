"""A series of every release opens whole, a later one is refused, and no pickle is opened.

The files in `released` were written by the releases that their folders name. Never write them again.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from push_core import ErrorCode, InputError, Scene
from push_dynamics import load_model
from push_perception.detection.frame_files import read_frame
from push_tools.trials.series import Series

RELEASED = Path(__file__).with_name("released")


def holds(whole, part):
    """Whether all that `part` says is in `whole`, which may have gained keys."""
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_series(release):
    series = Series.load(RELEASED / release / "trials")
    stored = json.loads((RELEASED / release / "trials/series.json").read_bytes())
    assert holds(json.loads(series.model_dump_json()), stored)
    assert (series.done, series.trials[1].outcome.error_code) == (2, ErrorCode.UNREACHABLE)
    assert Scene.parse(series.scene).object.box == (0.12, 0.1)


def test_a_later_series_is_refused_for_its_version_alone(tmp_path):
    (tmp_path / "series.json").write_text('{"novelty": 1, "version": 99}')
    with pytest.raises(InputError, match=r"^\S+series\.json: version: [^\n]*; upgrade planar-push$"):
        Series.load(tmp_path)


def test_a_pickle_is_never_opened_as_weights_or_as_a_frame(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "model.pt").write_bytes(pickle.dumps(Trap()))
    np.save(tmp_path / "frame.npy", np.array([Trap()]))
    with pytest.raises(InputError, match=r"model\.pt is not a weights file"):
        load_model(tmp_path / "model.pt")
    with pytest.raises(InputError, match=r"frame\.npy: .* plain numbers"):
        read_frame(tmp_path / "frame.npy")
    assert not (tmp_path / "ran").exists()
