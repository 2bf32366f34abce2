"""Similarities `<c_i, c_j>` of listed pairs, without a matrix of all pairs or copies of rows."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch

_WORTH_COMPILING = 20_000
_LANES = 16
"""Rows of a multiple of this width fill whole vector registers."""


def pair_similarities(concepts: torch.Tensor, pairs: torch.Tensor) -> torch.Tensor:
    """(stimuli, concepts) and (..., 2) -> (...), differentiable in the concepts."""
    if concepts.is_cpu and pairs.numel() > 2 * _WORTH_COMPILING:
        padded = torch.nn.functional.pad(concepts, (0, -concepts.shape[1] % _LANES)).contiguous()
        return _Compiled.apply(padded, pairs.reshape(-1, 2)).view(pairs.shape[:-1])
    first, second = (concepts.index_select(0, rows.flatten()) for rows in pairs.unbind(-1))
    return (first * second).sum(-1).view(pairs.shape[:-1])


class _Compiled(torch.autograd.Function):
    """Torch copies both rows of every pair, which on a CPU costs far more than the arithmetic."""

    @staticmethod
    def forward(context: Any, concepts: torch.Tensor, pairs: torch.Tensor) -> torch.Tensor:
        context.arrays = concepts.detach().numpy(), pairs.contiguous().numpy()
        dots, context.gradient = _kernels(concepts.shape[1])
        result = np.empty(len(pairs), np.float32)
        dots(*context.arrays, result)
        return torch.from_numpy(result)

    @staticmethod
    def backward(context: Any, slopes: torch.Tensor) -> tuple[torch.Tensor, None]:
        result = np.zeros_like(context.arrays[0])
        context.gradient(*context.arrays, slopes.contiguous().numpy(), result)
        return torch.from_numpy(result), None


@cache
def _kernels(width: int) -> tuple[Callable[..., None], Callable[..., None]]:
    """Loops for one number of concepts, which lets the compiler unroll them."""
    import numba

    @numba.njit(fastmath=True)
    def dots(concepts: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
        for n in range(len(pairs)):
            first, second, total = np.uint32(pairs[n, 0]), np.uint32(pairs[n, 1]), np.float32(0)
            for k in range(width):
                total += concepts[first, k] * concepts[second, k]
            out[n] = total

    @numba.njit(fastmath=True)
    def gradient(
        concepts: np.ndarray, pairs: np.ndarray, slopes: np.ndarray, out: np.ndarray
    ) -> None:
        for n in range(len(pairs)):
            first, second, slope = np.uint32(pairs[n, 0]), np.uint32(pairs[n, 1]), slopes[n]
            for k in range(width):
                out[first, k] += slope * concepts[second, k]
            for k in range(width):
                out[second, k] += slope * concepts[first, k]

    return dots, gradient
