"""Cases of the feature model with known answers, shared by its tests and its benchmark."""

from itertools import combinations, product

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from cocog_analysis.features.sampler import chain
from cocog_analysis.features.sampler.chosen import (
    Chosen,
    log_likelihood,
    logits_of,
    option_contrasts,
)
from cocog_analysis.features.sampler.model import build_model, pm, pytensor
from cocog_analysis.features.sampler.rated import Rated, shared_weight
from cocog_stim.choice.rule import Choices, probabilities

# The toy case of Zeigenfuse & Lee (2008).
TOY_STIMULI = ["dog", "cat", "elephant", "donkey"]
TOY_NAMES = ["pet", "hunted", "dangerous", "prime", "mascot", "not-t"]
_PATTERNS = ["1101", "0110", "0111", "1100", "0011", "1001"]
TOY_FEATURES = np.array([[*map(float, pattern)] for pattern in _PATTERNS]).T
TOY_MATRIX = np.full((4, 4), np.nan)
TOY_MATRIX[np.triu_indices(4, 1)] = [0.541, 0.043, 0.547, 0.361, 0.652, 0.155]


def exact_toy_patterns():
    """The probability of each of the 64 patterns under the paper's prior.

    Each pattern's evidence is a Gaussian integral over the unit cube, done by quasi-Monte Carlo.
    """
    first, second = np.triu_indices(4, 1)
    design = np.column_stack([TOY_FEATURES[first] * TOY_FEATURES[second], np.ones(6)])
    values, evidence = TOY_MATRIX[first, second], {}
    normals = stats.norm.ppf(stats.qmc.Sobol(7, bits=64, rng=0).random(2**15))
    for pattern in product([0, 1], repeat=6):
        x = design[:, np.array([*pattern, 1], dtype=bool)]
        covariance = np.linalg.inv(x.T @ x / 0.05**2 + 10 * np.eye(x.shape[1]))
        root, unit = np.linalg.cholesky(covariance), normals[:, : x.shape[1]]
        points = covariance @ (x.T @ values / 0.05**2 + 2) + unit @ root.T
        density = stats.norm.logpdf(unit).sum(axis=1) - np.log(np.diag(root)).sum()
        fit = -(((points @ x.T - values) / 0.05) ** 2).sum(axis=1) / 2
        inside = ((points > 0) & (points < 1)).all(axis=1)
        evidence[pattern] = np.logaddexp.reduce((fit - density)[inside], initial=-np.inf)
    total = logsumexp(list(evidence.values()))
    return {pattern: float(np.exp(value - total)) for pattern, value in evidence.items()}


def pattern_error(fit, exact):
    """The largest gap between a pattern's share of the draws and its exact probability."""
    z = fit.posterior.posterior["z"].values.reshape(-1, 6)
    return max(abs((z == pattern).all(axis=1).mean() - p) for pattern, p in exact.items())


def random_triplets(stimuli, trials, rng):
    return rng.random((trials, stimuli)).argsort(axis=1)[:, :3]


def planted_choices(task, rng, *, stimuli=100, features=100, true=8, trials=5000):
    """Choices that the first `true` binary features drive, each adding 1 to 2 to the log odds."""
    table = (rng.random((stimuli, features)) < 0.3).astype(float)
    concepts = table[:, :true] * np.sqrt(rng.uniform(1, 2, true))
    triplets = random_triplets(stimuli, trials, rng)
    votes = rng.multinomial(1, probabilities(task, concepts, triplets))
    return Choices(task, triplets, votes.astype(np.float32)), table


def planted_similarities(rng, *, stimuli, features, true):
    """Similarities that the first `true` binary features drive, with a noise of 0.03."""
    table = (rng.random((stimuli, features)) < 0.3).astype(float)
    used = table[:, :true]
    matrix = (used * rng.uniform(0.04, 0.1, true)) @ used.T + rng.normal(0.15, 0.03, (stimuli,) * 2)
    return np.where(np.tri(stimuli, dtype=bool), np.nan, matrix.clip(0, 1)), table


def calibration(case, runs, rng, *, draws=19, apart=8):
    """Simulation-based calibration (Talts et al., 2018): a p-value for each quantity.

    Parameters and data come from the PyMC model's prior, and posterior draws from our sampler. If
    that samples this model, each true value has a uniform rank among its draws.
    """
    features = (rng.random((12, 6)) < 0.45).astype(float)
    features[:, 1] = features[:, 0]
    features[0, 1] = 1 - features[0, 0]  # near twins
    features[:, 2] = np.arange(12) < 2  # a rare feature
    if case in ("paper", "learned"):
        pairs = np.array([*combinations(range(12), 2)])[:55]
        prior = chain.PAPER if case == "paper" else chain.FOR_SIMILARITIES

        def likelihood_of(values):
            return Rated(features, pairs, values, prior)

        blank = np.zeros(len(pairs))
    else:
        triplets = random_triplets(12, 150, rng)

        def likelihood_of(votes):
            choices = Choices(case, triplets, votes.astype(np.float32))
            contrasts = option_contrasts(features, choices)
            return Chosen(features, choices, contrasts, chain.FOR_CHOICES, rng)

        blank = rng.multinomial(1, probabilities(case, features, triplets))
    with pytensor.config.change_flags(cxx=""):
        model = build_model(likelihood_of(blank), list("abcdef"))
        *truths, observed = pm.draw(
            model.free_RVs + model.observed_RVs, runs, random_seed=rng, mode="FAST_COMPILE"
        )
    ranks = []
    for run in range(runs):
        truth = {rv.name: values[run] for rv, values in zip(model.free_RVs, truths, strict=True)}
        likelihood = likelihood_of(observed[run])
        true = _quantities(likelihood, chain.State.at(truth, likelihood.prior))
        state, drawn = likelihood.start(rng), []
        for sweep in range(-5 * apart, draws * apart):
            likelihood.advance(state, rng)
            if sweep >= 0 and sweep % apart == 0:
                drawn.append(list(_quantities(likelihood, state).values()))
        below, tied = (f(drawn, list(true.values())).sum(axis=0) for f in (np.less, np.equal))
        ranks.append(below + rng.integers(0, tied + 1))
    counts = [np.bincount(column * 10 // (draws + 1), minlength=10) for column in np.array(ranks).T]
    return {name: float(stats.chisquare(c).pvalue) for name, c in zip(true, counts, strict=True)}


def _quantities(likelihood, state):
    found = {f"weight {k}": weight for k, weight in enumerate(state.weights)}
    found["count"] = np.count_nonzero(state.weights)
    if likelihood.prior.rate is None:
        found |= {"rate": state.rate, "scale": state.scale}
    if isinstance(likelihood, Chosen):
        logits = logits_of(likelihood.contrasts, state.weights)
        return found | {"fit": log_likelihood(logits, likelihood.choices.votes.T)}
    mean = shared_weight(likelihood.features, state.weights, likelihood.pairs) + state.constant
    found |= {"constant": state.constant, "fit": ((likelihood.values - mean) ** 2).sum()}
    return found | ({} if likelihood.prior.noise else {"noise": state.noise})
