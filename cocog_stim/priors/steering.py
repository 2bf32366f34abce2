"""Moves samples the shortest way, in whitened coordinates, to where they meet their goals.

Goals on concepts are solved together by Gauss-Newton steps, which need no step size. For a
Gaussian prior and linear goals, one such step turns a sample into an exact conditional sample.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch

from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import log
from cocog_stim.priors.guidance import ConceptGoal, EmbeddingGoal, Goal
from cocog_stim.priors.whitening import Whitening
from cocog_stim.spaces.projector import Projector
from cocog_stim.spaces.space import Space

_BLOCK = 32
_STEPS_A_ROUND, _ROUNDS = 4, 8
_LONGEST_STEP = 4.0  # standard deviations of the pool
_DAMPING = 1e-5
_SETTLED, _MET = 2e-3, 0.02


class Steering:
    """The goals of one batch of `count` samples."""

    def __init__(
        self, space: Space, whitening: Whitening, goals: Sequence[Goal], count: int
    ) -> None:
        self._projector, self._whitening, self._count = space.projector.double(), whitening, count
        self._sets = [goal for goal in goals if isinstance(goal, EmbeddingGoal)]
        self._goals = [goal for goal in goals if not isinstance(goal, EmbeddingGoal)]
        self._size = math.lcm(*(goal.size for goal in self._goals))
        if count % self._size:
            raise CocogError(f"The goals need samples in runs of {self._size}; there are {count}.")

    def nudge(self, points: np.ndarray) -> np.ndarray:
        """Whitened `points` (samples, features), moved most of the way to their goals."""
        return self._steer(points, rounds=1)[0]

    def settle(self, points: np.ndarray) -> np.ndarray:
        """Whitened `points` that meet their goals or else, with a warning, come nearest."""
        points, unmet = self._steer(points, _ROUNDS)
        if unmet:
            log.warning(
                "%d of %d samples miss their goals, which conflict or lie out of reach.",
                unmet,
                self._count,
            )
        return points

    def _steer(self, points: np.ndarray, rounds: int) -> tuple[np.ndarray, int]:
        points = points.astype(float)
        for goal in self._sets:
            points = goal.nearest(points, self._whitening)
        unmet = 0
        runs = np.arange(self._count if self._goals else 0).reshape(-1, self._size)
        for start in range(0, len(runs), _BLOCK):
            unmet += self._solve(points, runs[start : start + _BLOCK], rounds)
        return points, unmet

    def _solve(self, points: np.ndarray, runs: np.ndarray, rounds: int) -> int:
        """Move the rows `runs` (runs, size) of `points` in place; count the samples that miss."""
        for _ in range(rounds):
            runs = runs[self._worst(points, runs) > _SETTLED]
            if not len(runs):
                return 0
            features = self._whitening.restore(points[runs])
            slopes = self._whitening.slopes(drive_slopes(self._projector, features))
            gram = slopes @ slopes.swapaxes(-1, -2)  # (runs, size, concepts, concepts)
            for _ in range(_STEPS_A_ROUND):
                drive = self._drive(points, runs).requires_grad_()
                with torch.enable_grad():
                    misses = self._misses(drive, runs)
                    effects = _jacobian(misses, drive).swapaxes(1, 2)  # (runs, size, misses, ...)
                system = (effects @ gram @ effects.swapaxes(-1, -2)).sum(axis=1)
                system += _DAMPING * np.eye(system.shape[-1])
                pulls = np.linalg.solve(system, misses.detach().numpy()[..., None])
                step = (pulls.swapaxes(1, 2)[:, None] @ effects @ slopes)[:, :, 0]
                length = np.linalg.norm(step, axis=(1, 2), keepdims=True)
                points[runs] -= step / np.maximum(1, length / _LONGEST_STEP)
        return runs[~(self._worst(points, runs) <= _MET)].size

    def _drive(self, points: np.ndarray, runs: np.ndarray) -> torch.Tensor:
        return self._projector.drive(torch.from_numpy(self._whitening.restore(points[runs])))

    def _misses(self, drive: torch.Tensor, runs: np.ndarray) -> torch.Tensor:
        def of(goal: ConceptGoal) -> torch.Tensor:
            misses = goal.misses(drive.flatten(0, 1), runs.ravel(), self._count)
            return misses.reshape(len(runs), -1)

        return torch.cat([of(goal) for goal in self._goals], dim=1)

    def _worst(self, points: np.ndarray, runs: np.ndarray) -> np.ndarray:
        return self._misses(self._drive(points, runs), runs).abs().amax(dim=1).numpy()


@torch.enable_grad()
def drive_slopes(projector: Projector, features: np.ndarray) -> np.ndarray:
    """Each concept's gradient at `features` (..., features): (..., concepts, features)."""
    inputs = torch.from_numpy(features).flatten(0, -2).requires_grad_()
    slopes = _jacobian(projector.drive(inputs), inputs)
    return slopes.reshape(*features.shape[:-1], *slopes.shape[1:])


def _jacobian(outputs: torch.Tensor, inputs: torch.Tensor) -> np.ndarray:
    """(rows, outputs, ...), where each row of `outputs` depends on that row of `inputs` alone."""
    sums = outputs.sum(dim=0)
    columns = [torch.autograd.grad(one, inputs, retain_graph=True)[0] for one in sums]
    return torch.stack(columns, dim=1).numpy()
