"""Weights files: safetensors, which holds numbers and text and never code."""

import hashlib
from pathlib import Path
from typing import Literal

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError

from push_core import InputError
from push_dynamics.interface import ModelInfo, Ranges

Architecture = Literal["adaptive", "gru", "no-history", "lstm"]
_KEY = "planar-push"


class Card(BaseModel):
    """What a weights file says of itself. A paper model reads `window` pushes, the next included."""

    version: Literal[1] = 1
    architecture: Architecture
    ranges: Ranges
    command: str
    window: int = 1
    tuned_offset_m: float = 0.0
    tuned_count: int = 0

    def info(self, network: torch.nn.Module) -> ModelInfo:
        digest = hashlib.sha256(safetensors.torch.save(network.state_dict())).hexdigest()
        return ModelInfo(
            architecture=self.architecture, identity=digest[:16], ranges=self.ranges, command=self.command
        )


def save_weights(path: Path, card: Card, network: torch.nn.Module) -> None:
    path.write_bytes(safetensors.torch.save(network.state_dict(), metadata={_KEY: card.model_dump_json()}))


def read_weights(path: Path) -> tuple[Card, dict[str, torch.Tensor]]:
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            return Card.model_validate_json((file.metadata() or {})[_KEY]), safetensors.torch.load_file(path)
    except (safetensors.SafetensorError, KeyError, OSError):
        raise InputError(f"{path} is not a weights file from `push train`") from None
    except ValidationError:
        raise InputError(f"{path} was written by a newer release; upgrade planar-push") from None
