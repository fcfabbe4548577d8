"""The paper's network (section 3.1.1) and its two baselines.

Input is (B, W, 7): for each of W pushes, the object's previous motion, the tip's position at first
contact, and its travel from there. The last is the push to predict. Pushes not yet made are zeros.
"""

import torch
from torch import Tensor, nn

from push_dynamics.layers import Standardise, perceptron

STEP_SIZE = 7
_WIDTH = 64


class _Recurrent(nn.Module):
    """A GRU on earlier pushes beside a dense layer on the last. The no-history baseline has no GRU."""

    def __init__(self, outputs: int, history: bool) -> None:
        super().__init__()
        self.current = nn.Sequential(nn.Linear(STEP_SIZE if history else 4, _WIDTH), nn.ReLU())
        self.past = nn.GRU(STEP_SIZE, _WIDTH, batch_first=True) if history else None
        self.head = perceptron([2 * _WIDTH if history else _WIDTH, _WIDTH, _WIDTH, outputs], nn.ReLU)

    def forward(self, steps: Tensor) -> Tensor:
        if self.past is None:
            return self.head(self.current(steps[:, -1, 3:]))
        return self.head(torch.cat([self.current(steps[:, -1]), self.past(steps[:, :-1])[1][0]], dim=1))


class _Lstm(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(STEP_SIZE, _WIDTH, num_layers=2, batch_first=True)
        self.head = nn.Linear(_WIDTH, outputs)

    def forward(self, steps: Tensor) -> Tensor:
        return self.head(self.lstm(steps)[0][:, -1])


class PaperNetwork(nn.Module):
    """Two networks that share no weights: one for translation and one for rotation."""

    error_per_m: Tensor

    def __init__(self, architecture: str) -> None:
        super().__init__()
        self.standardise = Standardise(STEP_SIZE)
        self.outputs = Standardise(3)
        self.translation, self.rotation = (
            _Lstm(size) if architecture == "lstm" else _Recurrent(size, architecture == "gru")
            for size in (2, 1)
        )
        self.register_buffer("error_per_m", torch.zeros(3))

    def forward(self, steps: Tensor) -> Tensor:
        steps = self.standardise(steps)
        return torch.cat([self.translation(steps), self.rotation(steps)], dim=1) * self.outputs.std
