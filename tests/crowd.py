"""People with known parameters, who answer random triplets by the participant model."""

import numpy as np

from cocog_run.selection.adaptive.model import chances, contrasts
from cocog_run.selection.adaptive.prior import typical
from cocog_stim.choice.rule import Choices

CONCEPTS = np.random.default_rng(0).gamma(0.5, 1, (60, 6)).clip(max=2.5)


def crowd(task, people, trials, belief=None, seed=0, prefix="p"):
    """Their choices, and their parameters: (people, parameters)."""
    rng, belief = np.random.default_rng(seed), belief or typical(CONCEPTS.shape[1])
    truth = rng.multivariate_normal(belief.mean, belief.covariance, people)
    triplets = rng.random((people, trials, len(CONCEPTS))).argsort(axis=-1)[..., :3]
    odds = [
        chances(contrasts(task, CONCEPTS, shown), person).T
        for shown, person in zip(triplets, truth, strict=True)
    ]
    names = np.repeat([f"{prefix}{n:03d}" for n in range(people)], trials)
    votes = rng.multinomial(1, np.vstack(odds))
    return Choices(task, np.vstack(triplets), votes, names), truth
