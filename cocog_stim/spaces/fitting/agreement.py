"""How concepts agree with rated similarities."""

import numpy as np
from scipy.sparse import coo_array

from cocog_stim.choice.scores import Estimate
from cocog_stim.core.errors import CocogError
from cocog_stim.core.seeds import generator

_DRAWS, _BLOCK = 500, 100_000


def similarity_correlation(
    concepts: np.ndarray, pairs: np.ndarray, values: np.ndarray, *, seed: int
) -> Estimate:
    """Pearson's r of `<c_i, c_j>` with the `values` of `pairs`, resampling whole stimuli."""
    blocks = np.array_split(pairs, len(pairs) // _BLOCK + 1)
    predicted = np.concatenate([concepts[block].prod(axis=1).sum(axis=1) for block in blocks])
    if len(pairs) < 3 or not (np.ptp(predicted) and np.ptp(values)):
        raise CocogError("The rated or the predicted similarities do not vary. Rate more pairs.")
    x, y = ((side - side.mean()) / side.std() for side in (predicted.astype(float), values))
    used, rows = np.unique(pairs, return_inverse=True)
    size, rng = len(used), generator(seed, "bootstrap")
    counts = rng.multinomial(size, np.full(size, 1 / size), _DRAWS).T

    def total(terms: np.ndarray) -> np.ndarray:
        return (counts * (coo_array((terms, rows.T), (size, size)).tocsr() @ counts)).sum(axis=0)

    n, sx, sy = total(np.ones(len(x))), total(x), total(y)
    spreads = (n * total(x * x) - sx**2) * (n * total(y * y) - sy**2)
    drawn = (n * total(x * y) - sx * sy)[spreads > 1e-9] / np.sqrt(spreads[spreads > 1e-9])
    return Estimate(float(np.mean(x * y)), *np.quantile(drawn, [0.025, 0.975]).tolist())
