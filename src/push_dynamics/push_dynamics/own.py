"""A model of the user's own, held to the contract of `Dynamics`."""

from typing import Any

import numpy as np

from push_core import ErrorCode, PushError
from push_core.plugins import failure_text
from push_core.pose import Array
from push_core.push import stroke_lengths
from push_dynamics.interface import ANY_OBJECT, ModelInfo, Prediction, Query


class OwnModel:
    """Checks what a model gives, and fills in what it may leave out.

    With no `describe` it serves any object. With no poses `along` a push, the object moves evenly. What it
    says of a push of no length is ignored.
    """

    def __init__(self, model: Any, name: str = "") -> None:
        self._model = model
        self._name = name or type(model).__name__

    def describe(self) -> ModelInfo:
        if not hasattr(self._model, "describe"):
            return ModelInfo(architecture=self._name, identity=self._name, ranges=ANY_OBJECT)
        return self._call("describe", ModelInfo)

    def rollout(self, query: Query) -> Prediction:
        given, batch = self._call("rollout", Prediction, query), query.pushes.shape[:2]
        self._check_shape("motions", given.motions, "K, H, 3", (*batch, 3))
        along = given.along if given.along.size else given.motions[:, :, None] * query.shares[:, None]
        self._check_shape("along", along, "K, H, A, 3", (*batch, query.along, 3))
        parts = {name: part.copy() for name, part in (vars(given) | {"along": along}).items()}
        is_padding = stroke_lengths(query.pushes) == 0
        for name, part in parts.items():
            part[is_padding] = 0.0
            if not np.isfinite(part).all() or (name.endswith("stds") and (part < 0).any()):
                raise self._fault(f"gave {name} that are not finite, or a negative spread")
        return Prediction(**parts)

    def _call(self, method: str, kind: type, *arguments: Query) -> Any:
        try:
            answer = getattr(self._model, method)(*arguments)
        except Exception as error:
            raise self._fault(f"failed in {method} with {failure_text(error)}") from error
        if not isinstance(answer, kind):
            raise self._fault(
                f"gave a {type(answer).__name__} from {method}, and must give a {kind.__name__}"
            )
        return answer

    def _check_shape(self, name: str, values: Array, letters: str, shape: tuple[int, ...]) -> None:
        if values.shape != shape:
            raise self._fault(f"gave {name} of shape {values.shape}, and must give ({letters}) = {shape}")

    def _fault(self, reason: str) -> PushError:
        return PushError(ErrorCode.DYNAMICS_UNAVAILABLE, f"the model {self._name} {reason}")
