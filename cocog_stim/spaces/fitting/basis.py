"""The functions of the features from which a fit builds each concept.

A concept's drive is `values @ coefficients + bias`. A Gaussian prior on the coefficients is
weight decay on the projector, and makes similar pictures get similar concepts. The functions are
uncorrelated over the stimuli, which lets gradient descent converge in a few hundred steps.
"""

from dataclasses import dataclass

import numpy as np
import torch

from cocog_stim.core.errors import CocogError
from cocog_stim.spaces.projector import directions, tuned_units

MOST_UNITS = 2048
_LINEAR, _JITTER = 0.6, 0.01


@dataclass(frozen=True)
class Basis:
    """`values` (stimuli, functions) is `(inputs - centre) @ axes`.

    The inputs are the features, followed by the hidden units if there is a `hidden` layer. The
    functions' `variances` sum to about 1.
    """

    values: torch.Tensor
    variances: torch.Tensor
    axes: torch.Tensor
    centre: torch.Tensor
    hidden: dict[str, torch.Tensor]

    def weights(self, coefficients: torch.Tensor, bias: torch.Tensor) -> dict[str, np.ndarray]:
        """The projector with this drive, for coefficients (functions, concepts)."""
        slopes = (self.axes @ coefficients).T
        weights = {"weight": slopes, "bias": bias - slopes @ self.centre, **self.hidden}
        if self.hidden:
            width = len(self.hidden["centre"])
            weights |= {"weight": slopes[:, :width], "readout": slopes[:, width:]}
        return {name: array.contiguous().numpy() for name, array in weights.items()}


def linear_basis(features: np.ndarray) -> Basis:
    """Principal components of the standardised features (stimuli, features)."""
    inputs, centre, scale = _standardised(features)
    values, variances, axes = _principal(inputs)
    return Basis(values, variances, axes / scale[:, None], centre, {})


def mlp_basis(features: np.ndarray, rng: np.random.Generator) -> Basis:
    """Principal components of the features together with a layer of tuned units.

    Each unit answers to stimuli that resemble its exemplar. Decorrelating the units makes the
    prior that of a Gaussian process with their tuning as its kernel (the Nystrom method).
    """
    inputs, centre, scale = _standardised(features)
    rows = np.sort(rng.permutation(len(inputs))[:MOST_UNITS])
    hidden = {"centre": centre, "scale": scale, "exemplars": directions(inputs[rows])}
    units = torch.cat([tuned_units(block, hidden["exemplars"]) for block in inputs.split(4096)])
    factor = torch.linalg.cholesky(units[rows] + _JITTER * torch.eye(len(rows)))
    mixing = torch.linalg.solve_triangular(factor.T, torch.eye(len(rows)), upper=True)
    level, width = units.mean(dim=0), len(centre)
    units = units.sub_(level) @ mixing
    inputs = torch.cat([_LINEAR * inputs, units], dim=1)
    del units
    values, variances, axes = _principal(inputs)
    axes = torch.cat([_LINEAR * axes[:width] / scale[:, None], mixing @ axes[width:]])
    return Basis(values, variances, axes, torch.cat([centre, level]), hidden)


def _standardised(features: np.ndarray) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Centred features of total variance 1, damped where one would drown the others."""
    raw = torch.tensor(features, dtype=torch.float32)
    centre, variances = raw.mean(dim=0), raw.var(dim=0, correction=0)
    varying = raw.amax(dim=0) > raw.amin(dim=0)
    if not varying.any():
        raise CocogError("All the stimuli have the same features, so no concept can differ.")
    padded = torch.where(varying, variances + 20 * variances[varying].median(), torch.inf)
    scale = (padded * (variances / padded).sum()).sqrt()
    return raw.sub_(centre).div_(scale), centre, scale


def _principal(inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The values, variances and axes of centred inputs, from the smaller of their Gram matrices."""
    tall = inputs.shape[0] > inputs.shape[1]
    squares, vectors = torch.linalg.eigh(inputs.T @ inputs if tall else inputs @ inputs.T)
    kept = squares > 1e-5 * squares[-1]
    squares, vectors = squares[kept], vectors[:, kept]
    if tall:
        return inputs @ vectors, squares / len(inputs), vectors
    return vectors * squares.sqrt(), squares / len(inputs), inputs.T @ (vectors / squares.sqrt())
