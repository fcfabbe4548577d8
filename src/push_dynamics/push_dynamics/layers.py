"""Small pieces that every network here uses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn

from push_dynamics.storage import Weights

Network = TypeVar("Network", bound=nn.Module)


class Standardise(nn.Module):
    """Shifts and scales the last axis by figures taken from the training set."""

    mean: Tensor
    std: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("std", torch.ones(size))

    def calibrate(self, samples: Tensor) -> None:
        flat = samples.reshape(-1, len(self.mean))
        self.mean.copy_(flat.mean(dim=0))
        self.std.copy_(flat.std(dim=0).clamp(min=1e-4))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.std


def perceptron(sizes: Sequence[int], activation: type[nn.Module]) -> nn.Sequential:
    """Dense layers between the sizes, with an activation after all but the last."""
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def weights_of(network: nn.Module) -> Weights:
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def with_weights(network: Network, weights: Weights) -> Network:
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    return network


@contextmanager
def one_thread() -> Iterator[None]:
    """Networks this small gain nothing from more threads, and lose much when the other cores are busy."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
