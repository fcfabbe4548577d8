"""Models by name, from a file or from the user's code."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from push_core import InputError
from push_core.plugins import is_class_name, make_plugin
from push_dynamics.analytic.baseline import LimitSurface
from push_dynamics.interface import Dynamics
from push_dynamics.own import OwnModel

MODEL_NAMES = ("default", "paper-basic", "paper-improved", "no-history", "lstm", "limit-surface")
_SHIPPED = Path(__file__).parent / "weights"


def load_model(model: str | Path) -> Dynamics:
    """One of `MODEL_NAMES`, a weights file, or `module:Class`; otherwise `InputError`."""
    if isinstance(model, str) and model in MODEL_NAMES:
        return _shipped(model)
    if Path(model).is_file():
        return _from_file(Path(model))
    if is_class_name(model):
        return _own(model)
    raise InputError(
        f"{model} is neither a weights file, module:Class nor one of the models {', '.join(MODEL_NAMES)}"
    )


@cache
def _own(name: str) -> Dynamics:
    return OwnModel(make_plugin(name, "model", "rollout(self, query)"), name)


@cache
def _shipped(name: str) -> Dynamics:
    return LimitSurface() if name == "limit-surface" else _from_file(_SHIPPED / f"{name}.safetensors")


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Searching torch for garbage again and again would be a fifth of the time that it takes to load."""
    before = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _from_file(path: Path) -> Dynamics:
    # Imported here so that a process that only talks to the service never loads torch.
    with _seldom_collecting():
        from push_dynamics.adaptive.model import AdaptiveModel, Corrector
        from push_dynamics.paper.model import PaperModel
        from push_dynamics.paper.networks import PaperNetwork
        from push_dynamics.storage import read_weights

    card, tensors = read_weights(path)
    network = Corrector(card.version) if card.architecture == "adaptive" else PaperNetwork(card.architecture)
    try:
        network.load_state_dict(tensors)
    except RuntimeError:
        raise InputError(
            f"{path} does not hold the weights of the {card.architecture} architecture"
        ) from None
    return AdaptiveModel(card, network) if isinstance(network, Corrector) else PaperModel(card, network)
