"""Random creatures with their embeddings, to fit models on and to test them."""

from typing import NamedTuple

import numpy as np

from cocog_stim.backbones import DINO_112, load_backbone
from cocog_stim.core.progress import track
from cocog_stim.core.seeds import derive_seed, generator
from cocog_stim.creatures.drawing import draw, random_factors, seeded_nuisance

_BATCH = 16


class Examples(NamedTuple):
    """`factors` (n, 8), `nuisance` (n, 11) and `features` (n, 768) of n drawn creatures."""

    factors: np.ndarray
    nuisance: np.ndarray
    features: np.ndarray


def draw_examples(n: int, seed: int, purpose: str) -> Examples:
    """Draw and embed `n` creatures at 256 px. No two purposes share a creature."""
    backbone = load_backbone(DINO_112)
    factors = random_factors(generator(seed, "examples", purpose), n)
    seeds = [derive_seed(seed, "examples", purpose, row) for row in range(n)]
    features = []
    for start in track(range(0, n, _BATCH), f"Drawing {n} creatures for the {purpose}"):
        rows = range(start, min(start + _BATCH, n))
        features.append(backbone.embed([draw(factors[row], seeds[row]) for row in rows]))
    nuisance = np.array([seeded_nuisance(one) for one in seeds])
    return Examples(factors, nuisance, np.concatenate(features))
