"""Features with known sparse concepts behind them, and answers that follow the choice rule."""

import numpy as np

from cocog_stim.choice.rule import Choices, probabilities


def planted(count=120, concepts=4, width=12, seed=0):
    """Features (count, width) that are a linear code of the concepts (count, concepts)."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(-0.2, 1, (count, concepts)).clip(0)
    code = np.linalg.qr(np.random.default_rng(0).normal(size=(width, concepts)))[0].T
    return (truth @ code + rng.normal(1, 0.05, (count, width))).astype(np.float32), truth


def answers(task, concepts, count, seed=0, votes=1):
    rng = np.random.default_rng(seed)
    triplets = rng.random((count, len(concepts))).argsort(axis=1)[:, :3]
    drawn = rng.multinomial(votes, probabilities(task, concepts, triplets))
    return Choices(task, triplets, drawn.astype(np.float32))
