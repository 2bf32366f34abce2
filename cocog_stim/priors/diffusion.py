"""The diffusion prior of CoCoG (Wei, Zou, Heinke & Liu, 2024), over whitened embeddings."""

import warnings
from typing import Any

import numpy as np
import torch
from diffusers import DPMSolverMultistepScheduler

from cocog_stim.priors.network import Denoiser
from cocog_stim.priors.prior import Arrays, Goals, Prior
from cocog_stim.priors.steering import Steering
from cocog_stim.spaces.space import Space

TIMESTEPS = 1000
SCHEDULE: dict[str, Any] = {"num_train_timesteps": TIMESTEPS, "beta_schedule": "squaredcos_cap_v2"}
NETWORK = "network."
STEPS = 8
_GUIDED_STEPS, _BLOCK = 2, 64


class DiffusionPrior(Prior):
    """A trained denoiser, sampled on the CPU by DPM-Solver++ with classifier-free guidance.

    Only the noisiest steps are guided: later guidance throws samples off their target.
    `arrays` holds a `Whitening`, the `concept_mean` and `concept_scale` that standardise the
    condition, and the network's weights.
    """

    kind = "diffusion"

    def __init__(self, space: Space, arrays: Arrays) -> None:
        super().__init__(space, arrays)
        with torch.random.fork_rng(devices=[]):
            self.network = Denoiser(len(self.whitening.mean), len(space.labels))
        self.network.load_state_dict(tensors_under(NETWORK, arrays))
        self.network.eval().requires_grad_(False)

    def _whitened(
        self, noise: np.ndarray, concepts: np.ndarray | None, guidance: float, goals: Goals
    ) -> np.ndarray:
        steering = Steering(self.space, self.whitening, goals, len(noise)) if goals else None
        condition = None if concepts is None else self.condition(concepts)
        scheduler = _solver()
        points = torch.from_numpy(noise).float()
        for step, timestep in enumerate(scheduler.timesteps, 1):
            signal = scheduler.alphas_cumprod[timestep]
            weight = guidance if step <= _GUIDED_STEPS else 0.0
            velocity = self._velocity(points, timestep / TIMESTEPS, condition, weight)
            clean = signal.sqrt() * points - (1 - signal).sqrt() * velocity
            if steering and step < len(scheduler.timesteps):
                clean = torch.from_numpy(steering.nudge(clean.numpy())).float()
            points = scheduler.step(clean, timestep, points).prev_sample
        return steering.settle(points.numpy()) if steering else points.numpy()

    def condition(self, concepts: np.ndarray) -> torch.Tensor:
        """Concepts (n, concepts) as the network takes them."""
        return standardised(concepts, self._arrays)

    def _velocity(
        self,
        points: torch.Tensor,
        time: torch.Tensor,
        condition: torch.Tensor | None,
        guidance: float,
    ) -> torch.Tensor:
        """`(1 + w) v(h, t, c) - w v(h, t)`, which is the same rule as for predicted noise."""
        flags = [0.0] if condition is None else [1.0, 0.0] if guidance else [1.0]
        if condition is None:
            condition = torch.zeros(len(points), len(self.space.labels))
        given, velocities = torch.tensor(flags)[:, None, None], []
        for block, concepts in zip(points.split(_BLOCK), condition.split(_BLOCK), strict=True):
            # Rounding in a matrix product depends on its size, so every block is a full one.
            rows = torch.arange(_BLOCK).clamp(max=len(block) - 1)
            passes = self.network(block[rows], time, concepts[rows], given)
            velocities.append((passes[0] + guidance * (passes[0] - passes[-1]))[: len(block)])
        return torch.cat(velocities)


def standardised(concepts: np.ndarray, arrays: Arrays) -> torch.Tensor:
    centred = np.asarray(concepts, float) - arrays["concept_mean"]
    return torch.from_numpy(centred / arrays["concept_scale"]).float()


def tensors_under(prefix: str, arrays: Arrays) -> dict[str, torch.Tensor]:
    """The arrays whose names start with `prefix`, by the rest of their names."""
    return {
        name.removeprefix(prefix): torch.tensor(array)
        for name, array in arrays.items()
        if name.startswith(prefix)
    }


def _solver() -> Any:
    scheduler = DPMSolverMultistepScheduler(
        **SCHEDULE, prediction_type="sample", lambda_min_clipped=-3.0
    )
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        scheduler.set_timesteps(STEPS)  # passes a tensor to NumPy in a way that NumPy 2 deprecates
    return scheduler
