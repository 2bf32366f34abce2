"""The learner of the difference between the effects of crossed concepts.

A pair's dissimilarity is each concept's effect times the share of its range by which the two
pictures differ. The posterior is Laplace's, and the next trial is the one that is expected to
narrow the differences between the effects most.
"""

from dataclasses import dataclass

import numpy as np

from cocog_run.selection.adaptive.advice import Advice, Observations
from cocog_stim.choice.rule import option_pairs, softmax

PRIOR_MEAN, PRIOR_SD = 2.0, 2.0


@dataclass(frozen=True)
class DifferenceLearner:
    """Chooses among `candidates` (trials, 3), which are rows of `levels` (stimuli, concepts)."""

    task: str
    levels: np.ndarray
    candidates: np.ndarray

    def advise(self, seen: Observations, allowed: np.ndarray) -> Advice:
        count = self.levels.shape[1]
        design, effects = self._design(seen.triplets), np.full(count, PRIOR_MEAN)
        picked = design[np.arange(len(design)), seen.positions].sum(axis=0)
        for _ in range(30):
            mean, information = _moments(design, effects)
            spread = np.linalg.inv(information.sum(axis=0) + np.eye(count) / PRIOR_SD**2)
            step = spread @ (picked - mean.sum(axis=0) - (effects - PRIOR_MEAN) / PRIOR_SD**2)
            effects = effects + step / max(1, abs(step).max())
            if abs(step).max() < 1e-3:
                break
        apart = 2 * (np.eye(count) - 1 / count) / (count - 1)  # gives a difference's mean variance
        information = _moments(self._design(self.candidates), effects)[1]
        after = np.linalg.inv(np.linalg.inv(spread) + information)
        gains = np.tensordot(spread - after, apart)
        best = int(np.where(allowed, gains, -1).argmax())
        state = {"effects": effects.round(3).tolist()}
        return Advice(best, float(gains[best]), float(np.tensordot(spread, apart) ** 0.5), state)

    def _design(self, triplets: np.ndarray) -> np.ndarray:
        return -np.ptp(self.levels[option_pairs(self.task, triplets)], axis=2) / 2


def _moments(design: np.ndarray, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of the chosen row of `design` (trials, options, concepts)."""
    chances = softmax(design @ effects)
    mean = np.einsum("to,toc->tc", chances, design)
    away = design - mean[:, None]
    return mean, np.einsum("to,toc,tod->tcd", chances, away, away)
