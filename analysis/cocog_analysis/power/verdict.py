"""The report's verdict, for thousands of simulated studies at once.

The answers to a continuum give an estimate of its slope whose error is nearly normal. The
hierarchical model is then a normal one, whose posterior needs only the two standard deviations to
be integrated out. They have the priors of the report's model.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtr, softmax

_SDS = np.geomspace(0.01, 5, 48)
_QUANTILES = (np.arange(12) + 0.5) / 12
SLOPE_PRIOR = 3.0


@dataclass
class Units:
    """People or continua, on each side of a difference, whose slopes have the prior `scale`.

    Each has its true departure, and sums of the scores and information of its answers: (studies,).
    """

    scale: float
    sides: list[dict[Hashable, Any]] = field(default_factory=lambda: [{}, {}])

    def add(self, side: int, name: Hashable, truth: np.ndarray, *sums: np.ndarray) -> None:
        self.sides[side].setdefault(name, np.array([truth, 0 * truth, 0 * truth]))[1:] += sums

    def posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """What they add to the estimate (studies,), and to its variance (studies, quantiles)."""
        sides = [np.array(list(side.values())) for side in self.sides if side]
        seen = [one[:, 0] + one[:, 1] / one[:, 2] for one in sides]
        noise = np.concatenate([1 / one[:, 2] for one in sides]).mean(axis=0)
        if list(self.sides[0]) == list(self.sides[1]):  # only their differences bear on it
            seen = [(seen[0] - seen[1]) / 2**0.5]
        squares = np.sum([((one - one.mean(axis=0)) ** 2).sum(axis=0) for one in seen], axis=0)
        free, variance = sum(len(one) - 1 for one in seen), _SDS**2 + noise[:, None]
        log = (
            -(free * np.log(variance) + squares[:, None] / variance + (_SDS / self.scale) ** 2) / 2
        )
        below = softmax(log + np.log(_SDS), axis=1).cumsum(axis=1)
        sds = _SDS[(below[:, :, None] < _QUANTILES).sum(axis=1)]
        shift = sum(
            sign * one[:, 0].mean(axis=0) for sign, one in zip((1, -1), sides, strict=False)
        )
        return np.asarray(shift), sds**2 * sum(1 / len(one) for one in sides)


def declared(truth: np.ndarray, people: Units, continua: Units, doubt: float = 0.0) -> np.ndarray:
    """In which studies the 95% interval excludes zero. `doubt` is further posterior variance."""
    sums = [np.sum(list(side.values()), axis=0) for side in people.sides if side]
    (by_people, of_people), (by_continua, of_continua) = people.posterior(), continua.posterior()
    noise = sum(sign * one[1] / one[2] for sign, one in zip((1, -1), sums, strict=False))
    estimate = (truth + by_people + by_continua + noise)[:, None, None]
    variance = of_people[:, :, None] + of_continua[:, None] + doubt
    variance += np.sum([1 / one[2] for one in sums], axis=0)[:, None, None]
    prior = SLOPE_PRIOR**2 * len(sums)
    weights = np.exp(-(estimate**2) / (prior + variance) / 2) / np.sqrt(prior + variance) + 1e-300
    wrong = ndtr(-abs(estimate) * np.sqrt(prior / (prior + variance) / variance))
    return np.average(wrong, axis=(1, 2), weights=weights) < 0.025
