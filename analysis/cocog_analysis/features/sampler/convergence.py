"""Run chains until they agree, and say whether they do."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from cocog_analysis.features.sampler.chosen import Chosen
from cocog_analysis.features.sampler.rated import Rated
from cocog_stim.core.progress import track
from cocog_stim.core.seeds import generator

if TYPE_CHECKING:
    from arviz import InferenceData

CHAINS = 4
MOST_RHAT, LEAST_ESS = 1.01, 400
_FIRST_SECONDS, _MOST_SECONDS = 6, 90
_RHAT_CAP = 99.0


@dataclass(frozen=True)
class Chains:
    """Draws, with the worst R-hat and effective sample size (Vehtari et al., 2021)."""

    data: "InferenceData"
    sweeps: int
    """In each chain, after warm-up."""
    rhat: np.ndarray
    """For each feature, over `z` and `z * w`, and then for each other variable."""
    ess: np.ndarray

    @property
    def converged(self) -> bool:
        return bool(self.rhat.max() <= MOST_RHAT and self.ess.min() >= LEAST_ESS)


def run_chains(
    likelihood: Rated | Chosen, names: Sequence[str], *, seed: int, sweeps: int | None = None
) -> Chains:
    """Sample for `sweeps` sweeps a chain or, by default, in ever longer runs until they converge.

    A run that is followed by another counts as its warm-up.
    """
    from cocog_analysis.features.sampler.model import sample  # slow, so after checking the input

    rng = generator(seed, "feature chains")
    starts = [likelihood.start(rng) for _ in range(CHAINS)]
    if isinstance(likelihood, Rated):
        draws = int(np.clip(250_000 // len(names), 1000, 2500))
        apart = int(np.clip(_FIRST_SECONDS / (CHAINS * draws * likelihood.cost), 1, 12_000 / draws))
    else:
        draws = 500
        apart = int(np.clip(2 / (CHAINS * draws * likelihood.cost), 1, 3))
    most = int(_MOST_SECONDS / (CHAINS * draws * likelihood.cost))
    if sweeps is not None:
        draws = min(draws, sweeps)
        apart = most = ceil(sweeps / draws)
    while True:
        total = CHAINS * (draws + draws // 5)
        progress = track(range(total), f"Sampling {CHAINS} chains of {draws * apart:,} sweeps")
        data = sample(
            likelihood, names, starts, draws=draws, sweeps=apart, rng=rng, on_draw=progress.__next__
        )
        next(progress, None)
        chains = Chains(data, draws * apart, *diagnose(data))
        most -= apart
        if chains.converged or most < 2 * apart:
            return chains
        wanted = apart * np.clip(2000 / chains.ess.min(), 2, 20)
        starts, apart = data, min(ceil(wanted), most)


def diagnose(data: "InferenceData") -> tuple[np.ndarray, np.ndarray]:
    """R-hat and effective sample size, as `Chains` holds them."""
    from cocog_analysis.features.sampler.model import az

    posterior = data.posterior
    z, w = posterior["z"].values, posterior["w"].values
    # ArviZ would compile its variance anew in every process, which takes longer than it saves.
    compiling, az.Numba.numba_flag = az.Numba.numba_flag, False
    try:
        figures = [_worst(z[..., k], z[..., k] * w[..., k]) for k in range(z.shape[-1])]
        figures += [_worst(posterior[name].values) for name in posterior if name not in ("z", "w")]
    finally:
        az.Numba.numba_flag = compiling
    rhat, ess = np.array(figures).T
    return rhat, ess


def _worst(*variables: np.ndarray) -> tuple[float, float]:
    """Over `variables` (chains, draws). One that never changes in any chain agrees with itself."""
    from cocog_analysis.features.sampler.model import az

    rhat, ess = 1.0, float(variables[0].size)
    for draws in variables:
        if draws.min() == draws.max():
            continue
        binary = draws.dtype.kind == "i"  # whose ranks say no more than its values
        values = draws.astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):
            found = az.rhat(values, method="split" if binary else "rank")
        rhat = max(rhat, float(found) if found < _RHAT_CAP else _RHAT_CAP)
        ess = min(ess, float(az.ess(values, method="mean" if binary else "bulk")))
    return rhat, ess
