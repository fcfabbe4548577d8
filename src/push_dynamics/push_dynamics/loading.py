"""Models by name, from a file or from the user's code."""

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


def _from_file(path: Path) -> Dynamics:
    # Imported here so that a process loads only the model that it uses. The paper's need torch.
    from push_dynamics.storage import read_weights

    card, weights = read_weights(path)
    shapes = {name: values.shape for name, values in weights.items()}
    if card.architecture == "adaptive":
        from push_dynamics.adaptive.corrector import weight_shapes
        from push_dynamics.adaptive.model import AdaptiveModel

        if shapes == weight_shapes(card.version):
            return AdaptiveModel(card, weights)
    else:
        from push_dynamics.layers import weights_of, with_weights
        from push_dynamics.paper.model import PaperModel
        from push_dynamics.paper.networks import PaperNetwork

        network = PaperNetwork(card.architecture)
        if shapes == {name: values.shape for name, values in weights_of(network).items()}:
            return PaperModel(card, with_weights(network, weights))
    raise InputError(f"{path} does not hold the weights of the {card.architecture} architecture")
