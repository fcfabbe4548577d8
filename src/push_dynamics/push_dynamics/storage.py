"""Weights files: safetensors, which holds numbers and text and never code."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel, Field

from push_core import InputError
from push_core.files.documents import parse_json, readable_up_to
from push_core.pose import Array
from push_dynamics.interface import MAX_HISTORY, ModelInfo, Ranges

Architecture = Literal["adaptive", "gru", "no-history", "lstm"]
Weights = dict[str, Array]
WEIGHTS_VERSION = 2
MAX_WEIGHTS_BYTES = 50_000_000
_KEY = "planar-push"


class Card(BaseModel):
    """What a weights file says of itself. A paper model reads `window` pushes, the next included."""

    version: Annotated[int, readable_up_to(WEIGHTS_VERSION)] = WEIGHTS_VERSION
    architecture: Architecture
    ranges: Ranges
    command: str
    window: int = Field(default=1, ge=1, le=MAX_HISTORY)
    tuned_offset_m: float = Field(default=0.0, allow_inf_nan=False)
    tuned_count: int = 0

    def info(self, weights: Weights) -> ModelInfo:
        digest = hashlib.sha256(safetensors.numpy.save(weights)).hexdigest()
        return ModelInfo(
            architecture=self.architecture, identity=digest[:16], ranges=self.ranges, command=self.command
        )


def save_weights(path: Path, card: Card, weights: Weights) -> None:
    path.write_bytes(safetensors.numpy.save(weights, metadata={_KEY: card.model_dump_json()}))


def read_weights(path: Path) -> tuple[Card, Weights]:
    if path.stat().st_size > MAX_WEIGHTS_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_WEIGHTS_BYTES / 1e6:g} MB")
    try:
        with safetensors.safe_open(path, framework="np") as file:
            described, tensors = (file.metadata() or {})[_KEY], safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, KeyError, OSError, TypeError):
        raise InputError(
            f"{path} is not a weights file from `push train` or `push tune`, or not all of one;"
            " PyTorch's own checkpoints can run code, and are never opened"
        ) from None
    card = parse_json(Card, described, str(path))
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise InputError(f"{path}: {name} holds numbers that are not finite; train the model again")
    return card, tensors
