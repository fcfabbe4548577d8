"""Scenes and data sets of every release open whole, and those of a later one are refused.

The files in `released` were written by the releases that their folders name. Never write them again.
"""

from pathlib import Path

import numpy as np
import pytest
import yaml

from push_core import InputError, Scene
from push_core.data.dataset import DATASET_VERSION, Dataset, Manifest

RELEASED = Path(__file__).with_name("released")


def holds(whole, part):
    """Whether all that `part` says is in `whole`, which may have gained keys."""
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_scene(release):
    file = RELEASED / release / "scene.yaml"
    assert holds(Scene.load(file).model_dump(mode="json"), yaml.safe_load(file.read_bytes()))


@pytest.mark.parametrize(
    ("release", "recipe", "seed", "vertices", "radius_m"),
    [("0.1.0", "wide", 1, 9, 0.010818522874151151), ("0.2.0", "paper-improved", 2, 4, 0.0125)],
)
def test_a_released_data_set(release, recipe, seed, vertices, radius_m):
    dataset = Dataset(RELEASED / release / "data")
    first, second = dataset.episodes()
    assert (dataset.manifest, dataset.missing(2)) == (
        Manifest(version=1, recipe=recipe, seed=seed, pushes=2),
        [],
    )
    assert np.array_equal([first.rows, second.rows], np.load(dataset.folder / "episodes-0000000.npz")["rows"])
    assert (len(first.footprint.points), second.pusher_radius_m) == (vertices, radius_m)


def test_a_later_data_set_is_refused_for_its_version_alone(tmp_path):
    (tmp_path / "manifest.json").write_text(f'{{"novelty": 1, "version": {DATASET_VERSION + 1}}}')
    with pytest.raises(InputError, match=r"^\S+manifest\.json: version: [^\n]*; upgrade planar-push$"):
        Dataset(tmp_path)
