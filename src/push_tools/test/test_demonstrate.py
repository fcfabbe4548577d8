import io
import json

import joblib
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from push_core import InputError
from push_gym.episodes import Settings
from push_tools.commands.demonstrate import demonstrate


@pytest.fixture(autouse=True)
def _in_one_process():
    with joblib.parallel_config(backend="sequential"):
        yield


@pytest.mark.parametrize("environment", ["push-t", "planar-push"])
def test_a_resumed_data_set_is_whole_and_replays_to_success(tmp_path, environment):
    for episodes in (1, 2):
        demonstrate(tmp_path, environment, episodes)
    tables = [pq.read_table(file) for file in sorted(tmp_path.glob("data/*/*.parquet"))]
    info, stats = (json.loads((tmp_path / f"meta/{name}.json").read_text()) for name in ("info", "stats"))
    assert [row for table in tables for row in table["index"].to_pylist()] == list(
        range(info["total_frames"])
    )
    assert list(info["features"]) == list(stats) == tables[0].column_names
    assert pq.read_table(tmp_path / "meta/episodes")["length"].to_pylist() == list(map(len, tables))

    stored = [each["bytes"] for table in tables for each in table["observation.image"].to_pylist()]
    images = np.array([np.array(Image.open(io.BytesIO(each))) for each in stored])
    assert np.ravel(stats["observation.image"]["std"]) == pytest.approx(images.std((0, 1, 2)) / 255, abs=1e-3)
    with Settings(environment=environment).make() as env:
        seen, _ = env.reset(seed=tables[1]["seed"][0].as_py())
        assert (seen.get("image", seen.get("pixels")) == images[len(tables[0])]).all()
        outcomes = [
            env.step(np.float32(action))[4]["is_success"] for action in tables[1]["action"].to_pylist()
        ]
    assert outcomes == tables[1]["next.success"].to_pylist()


def test_other_settings_other_files_and_damage_are_refused(tmp_path):
    demonstrate(tmp_path / "set", episodes=1)
    with pytest.raises(InputError, match="another seed"):
        demonstrate(tmp_path / "set", seed=1)
    with pytest.raises(InputError, match="other files"):
        demonstrate(tmp_path)
    next(tmp_path.glob("set/data/*/*")).write_bytes(b"PAR1")
    with pytest.raises(InputError, match="damaged"):
        demonstrate(tmp_path / "set")
