"""Weights of every release predict what they did, and later or unsound ones are refused.

The files in `released` were written by the releases that their folders name. Never write them again.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from push_core import Footprint, InputError
from push_dynamics import History, Query, load_model
from push_dynamics.adaptive.corrector import predict_errors
from push_dynamics.adaptive.features import FEATURES
from push_dynamics.adaptive.training import Corrector
from push_dynamics.layers import with_weights

RELEASED = Path(__file__).with_name("released")


def weights_with(file, spoil=lambda tensors: None, **changes):
    with safetensors.safe_open(RELEASED / "0.1.0/tuned.safetensors", "pt") as source:
        card = json.loads(source.metadata()["planar-push"]) | changes
    tensors = safetensors.torch.load((RELEASED / "0.1.0/tuned.safetensors").read_bytes())
    spoil(tensors)
    safetensors.torch.save_file(tensors, file, {"planar-push": json.dumps(card)})
    return file


@pytest.mark.parametrize(
    ("release", "identity", "tuned_count", "motion", "std"),
    [
        ("0.1.0", "f61214ce67b08b91", 4, [0.030557, -0.005197, -0.087781], [0.0005907, 0.001432, 0.024571]),
        ("0.2.0", "14a92b05fcaabf9a", 5, [0.030242, -0.005953, -0.100761], [0.0005897, 0.001384, 0.023879]),
    ],
)
def test_released_weights_predict_what_they_did(release, identity, tuned_count, motion, std):
    model = load_model(RELEASED / release / "tuned.safetensors")
    query = Query(Footprint.box(0.12, 0.1), 0.0125, History(), np.array([[[-0.085, 0.02, -0.04, 0.02]]]))
    prediction = model.rollout(query)
    assert (model.describe().identity, model.card.tuned_count) == (identity, tuned_count)
    assert prediction.motions[0, 0] == pytest.approx(motion, rel=1e-3)
    assert prediction.stds[0, 0] == pytest.approx(std, rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 99, "architecture": "new"}, "not 99; upgrade planar-push$"),
        ({"window": 10**9}, "window"),
        (
            {"spoil": lambda tensors: tensors["prior"].fill_(np.nan)},
            "prior holds numbers that are not finite",
        ),
    ],
)
def test_later_or_unsound_weights_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"other\.safetensors: .*{message}"):
        load_model(weights_with(tmp_path / "other.safetensors", **changes))


def test_the_corrector_predicts_alike_in_numpy_and_in_torch_and_as_its_layers_do():
    weights = load_model("default").weights
    network = with_weights(Corrector(), weights)
    draws = np.random.default_rng(0).normal(size=(50, FEATURES)).astype(np.float32)
    features, engaged = weights["standardise.mean"] + draws * weights["standardise.std"], np.ones((50, 1))
    planned = predict_errors(np, weights, features, engaged)
    with torch.no_grad():
        trained = network(torch.from_numpy(features), torch.from_numpy(engaged))
        layered = network.layers(torch.from_numpy(draws))
    np.testing.assert_allclose(planned, np.array([part.numpy() for part in trained]), rtol=1e-3, atol=1e-5)
    np.testing.assert_allclose(planned[0], 0.1 * layered[:, :3].numpy(), rtol=1e-3, atol=1e-5)
