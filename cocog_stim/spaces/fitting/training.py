"""Gradient descent on a basis, with an L1 penalty and early stopping.

Each stimulus is projected once a step, however many trials it stands in. The L1 penalty comes in
gradually, since concepts that meet it before they have formed never do. Then the prior is relaxed
round by round until the held-out loss stops falling, and the best state is finished on all data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from cocog_stim.core.progress import track
from cocog_stim.spaces.fitting.basis import Basis
from cocog_stim.spaces.fitting.objectives import Objective, Sample

_L1_FROM, _L1_UNTIL = 60, 200
_ROUND, _MOST_ROUNDS, _PATIENCE, _RELAX, _FINISH = 50, 20, 2, 0.7, 150
_WORTHWHILE = 5e-4
_RATE, _BIAS_RATE, _KNEE, _START = 0.0023, 0.01, 0.0016, 0.007
_NOISE, _SOFTNESS, _AVERAGING, _WATCH_EVERY = 0.04, 0.03, 0.1, 10


@dataclass(frozen=True)
class Trained:
    """`coefficients` (functions, concepts), `bias`, and the held-out loss before the finish."""

    coefficients: torch.Tensor
    bias: torch.Tensor
    validation_loss: float
    strength: float
    steps: int


class _Round(NamedTuple):
    loss: float
    strength: float
    number: int
    state: list[torch.Tensor]


def train(
    basis: Basis,
    objective: Objective,
    *,
    concepts: int,
    sparsity: float,
    rng: np.random.Generator,
    device: torch.device,
    watch: Callable[[float], None] | None = None,
) -> Trained:
    """Fit `concepts` concepts. `watch` is told the held-out loss every few steps."""
    descent = _Descent(basis, objective.offset, concepts, sparsity, rng, device)
    strength, best = objective.strength, _Round(np.inf, objective.strength, 0, descent.state())
    for number in track(range(_MOST_ROUNDS), "Fitting the concepts"):
        for _ in range(_ROUND if number else _L1_UNTIL + _ROUND):
            descent.step(objective.training, strength)
            if watch and descent.steps % _WATCH_EVERY == 0:
                watch(float(objective.validation(descent.concepts())))
        loss = float(objective.validation(descent.concepts()))
        if loss < best.loss - _WORTHWHILE:
            best = _Round(loss, strength, number, descent.state())
        elif number - best.number >= _PATIENCE:
            break
        strength *= _RELAX
    descent.restore(best.state)
    for done in range(_FINISH):
        descent.step(objective.everything, best.strength, pace=1 - done / _FINISH)
    coefficients, bias = descent.result()
    return Trained(coefficients.cpu(), bias.cpu(), best.loss, best.strength, descent.steps)


class _Descent:
    """Adam on rescaled coefficients, with a running average of them as the result.

    Functions of large variance are pinned down by the data and the rest by the prior, so
    rescaling by `1 / sqrt(variance + _KNEE)` gives all about the same curvature.
    """

    def __init__(
        self,
        basis: Basis,
        offset: float,
        concepts: int,
        sparsity: float,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self._values, self._sparsity, self.steps = basis.values.to(device), sparsity, 0
        self._offset, self._rng = offset, rng
        self._scales = (basis.variances + _KNEE).rsqrt()[:, None].to(device)
        start = rng.normal(0, _START, (len(self._scales), concepts)).astype(np.float32)
        self._free = [torch.from_numpy(start).to(device), torch.zeros(concepts, device=device)]
        self._average = [part.clone() for part in self._free]
        groups = [
            {"params": [part.requires_grad_()], "lr": rate}
            for part, rate in zip(self._free, (_RATE, _BIAS_RATE), strict=True)
        ]
        self._optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99))

    def step(self, sample: Sample, strength: float, pace: float = 1) -> None:
        self.steps += 1
        for group, rate in zip(self._optimiser.param_groups, (_RATE, _BIAS_RATE), strict=True):
            group["lr"] = pace * rate
        coefficients = self._scales * self._free[0]
        drive = torch.addmm(self._free[1], self._values, coefficients)
        noise = torch.from_numpy(self._rng.standard_normal(drive.shape, np.float32))
        drive = drive + _NOISE * noise.to(drive.device)  # it pushes absent concepts well below 0
        concepts = functional.softplus(drive, beta=1 / _SOFTNESS)  # zeros keep a small gradient
        ramp = min(1, max(0, (self.steps - _L1_FROM) / (_L1_UNTIL - _L1_FROM)))
        loss = sample.batches[self.steps % len(sample.batches)](concepts)
        loss = loss + ramp * self._sparsity * concepts.sum(dim=1).mean()
        offset = min(30 * strength, self._offset) * self._free[1].relu().square().sum()
        loss = loss + (strength * coefficients.square().sum() + offset) / (2 * sample.count)
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        for average, part in zip(self._average, self._free, strict=True):
            average.lerp_(part.detach(), _AVERAGING)

    def result(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self._scales * self._average[0], self._average[1]

    def concepts(self) -> torch.Tensor:
        coefficients, bias = self.result()
        return torch.addmm(bias, self._values, coefficients).relu()

    def state(self) -> list[torch.Tensor]:
        return [part.clone() for part in self._average]

    @torch.no_grad()
    def restore(self, state: list[torch.Tensor]) -> None:
        for part, saved in zip([*self._free, *self._average], 2 * state, strict=True):
            part.copy_(saved)
