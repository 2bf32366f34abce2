"""Predict withheld data, with selected features against all features.

Each fit sees only the data that are kept, so neither the selection nor the priors' learned parts
know anything of the data they are scored on.
"""

from dataclasses import dataclass

import numpy as np

from cocog_analysis.features.sampler.chain import FeaturePrior, mean_weights
from cocog_analysis.features.sampler.chosen import Chosen, log_likelihood, logits_of
from cocog_analysis.features.sampler.rated import Rated, shared_weight
from cocog_stim.core.progress import track
from cocog_stim.core.seeds import generator

_FEWEST = 8


@dataclass(frozen=True)
class HeldOut:
    """Scores on a withheld share: correlations for similarities, log losses for choices."""

    withheld: float
    selected: float
    """Averaged over the posterior, so each feature counts as much as it is likely to be in."""
    all_features: float


def held_out_similarities(full: Rated, seed: int) -> list[HeldOut]:
    """The mean over a few random splits of the pairs. Empty if there are too few to split."""
    pairs = len(full.values)
    shares = [s for s in (0.2, 0.4, 0.6, 0.8) if min(s, 1 - s) * pairs >= _FEWEST]
    splits, sweeps = (3, 400) if full.cost < 3e-4 else (1, 200)
    scores = np.empty((len(shares), splits, 2))
    fits = list(np.ndindex(scores.shape))
    for at, split, everything in track(fits, "Predicting withheld pairs") if fits else []:
        rng = generator(seed, "withheld pairs", split)
        withheld = rng.permutation(pairs) < shares[at] * pairs
        prior = full.prior.with_all_features() if everything else full.prior
        scores[at, split, everything] = withheld_correlation(full, withheld, prior, sweeps, rng)
    return [HeldOut(s, *row.tolist()) for s, row in zip(shares, scores.mean(axis=1), strict=True)]


def withheld_correlation(
    full: Rated, withheld: np.ndarray, prior: FeaturePrior, sweeps: int, rng: np.random.Generator
) -> float:
    """Fit the pairs outside the mask `withheld`, and correlate the prediction on those inside."""
    kept = Rated(full.features, full.pairs[~withheld], full.values[~withheld], prior)
    predicted = shared_weight(full.features, mean_weights(kept, sweeps, rng), full.pairs[withheld])
    return correlation(predicted, full.values[withheld])


def held_out_choices(full: Chosen, scorable: np.ndarray, seed: int) -> list[HeldOut]:
    """Withhold whole triplets, with all their answers, and score the votes `scorable` of those.

    `scorable` (trials, options) leaves out the answers to adaptively chosen trials.
    """
    choices, rng = full.choices, generator(seed, "withheld trials")
    order = rng.permutation(np.flatnonzero(scorable.any(axis=1)))
    shares = [s for s in (0.2, 0.5, 0.8) if min(s, 1 - s) * len(order) >= _FEWEST]
    scores = np.empty((len(shares), 2))
    fits = list(np.ndindex(scores.shape))
    for at, everything in track(fits, "Predicting withheld trials") if fits else []:
        withheld = np.zeros(len(choices), dtype=bool)
        withheld[order[: round(shares[at] * len(order))]] = True
        prior = full.prior.with_all_features() if everything else full.prior
        weights = mean_weights(full.part(~withheld, prior, rng), 40, rng)
        votes = scorable[withheld].T
        logits = logits_of(full.contrasts, weights)[:, withheld]
        scores[at, everything] = -log_likelihood(logits, votes) / votes.sum()
    return [HeldOut(s, *row.tolist()) for s, row in zip(shares, scores, strict=True)]


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Pearson's r, or 0 if either side is constant."""
    return float(np.corrcoef(one, other)[0, 1]) if np.ptp(one) and np.ptp(other) else 0.0
