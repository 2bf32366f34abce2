"""Fit a concept space to behaviour or to a published embedding (Wei et al., 2024)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field

from cocog_stim.choice.rule import Choices
from cocog_stim.core.devices import pick_device
from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import log
from cocog_stim.core.seeds import generator
from cocog_stim.core.settings import Section
from cocog_stim.spaces import signature
from cocog_stim.spaces.fitting import objectives
from cocog_stim.spaces.fitting.basis import Basis, linear_basis, mlp_basis
from cocog_stim.spaces.fitting.training import Trained, train
from cocog_stim.spaces.space import Space

_SPARSITY = (100_000, 400_000), (0.002, 0.0055)
"""Counts of observations and their L1 penalties. Few data lose concepts to a high one."""
_FAINT = 0.02
"""A concept whose standard deviation is below this share of the largest one is dropped."""


class Recipe(Section):
    """The settings of a fit. The defaults were chosen on validation trials of THINGS."""

    projector: Literal["mlp", "linear"] = "mlp"
    concepts: int = Field(42, ge=1, le=512)
    """The most concepts to fit to behaviour."""
    sparsity: float | None = Field(None, ge=0, le=1)
    """The L1 penalty on a stimulus's summed concepts. By default it grows with the data."""
    seed: int = Field(0, ge=0)
    device: str = "auto"


def fit_choices(
    features: np.ndarray,
    choices: Choices,
    recipe: Recipe,
    *,
    adaptive: np.ndarray | None = None,
    watch: Callable[[float], None] | None = None,
) -> Space:
    """A space that predicts `choices` among the rows of `features` (stimuli, features).

    Trials marked `adaptive` train but never validate. `watch` follows the held-out loss.
    """
    held = objectives.validation_trials(choices, adaptive, generator(recipe.seed, "validation"))
    used, triplets = _used(choices.triplets, len(features))
    run = _Run(features[used], recipe)
    objective = objectives.of_choices(
        replace(choices, triplets=triplets), held, run.rng, run.device
    )
    trained = run.train(objective, recipe.concepts, watch)
    if trained.validation_loss >= np.log(choices.votes.shape[1]):
        log.warning("The space predicts held-out choices no better than a guess. Collect more.")
    return run.space(_strongest_first(run.basis, trained), "choices", objective.everything.count)


def fit_similarities(
    features: np.ndarray, pairs: np.ndarray, values: np.ndarray, recipe: Recipe
) -> Space:
    """A space whose `<c_i, c_j>` follows the `values` of `pairs` (pairs, 2), in any unit."""
    used, pairs = _used(pairs, len(features))
    run = _Run(features[used], recipe)
    objective = objectives.of_similarities(pairs, values, run.rng, run.device)
    trained = _strongest_first(run.basis, run.train(objective, recipe.concepts))
    return run.space(trained, "similarities", len(values))


def fit_embedding(
    features: np.ndarray, embedding: np.ndarray, recipe: Recipe, labels: Sequence[str] = ()
) -> Space:
    """A space that predicts a non-negative `embedding` (stimuli, concepts), column by column."""
    run = _Run(features, recipe)
    unit = float(np.sqrt(np.square(embedding, dtype=float).mean())) / objectives.EMBEDDING_SIZE
    objective = objectives.of_embedding(embedding / unit, run.rng, run.device)
    trained = run.train(objective, embedding.shape[1])
    trained = replace(trained, coefficients=unit * trained.coefficients, bias=unit * trained.bias)
    return run.space(trained, "embedding", len(embedding), labels)


class _Run:
    def __init__(self, features: np.ndarray, recipe: Recipe) -> None:
        self._features, self._recipe = features, recipe
        self.device, self.rng = pick_device(recipe.device), generator(recipe.seed, "fit")
        mlp = recipe.projector == "mlp"
        self.basis = mlp_basis(features, self.rng) if mlp else linear_basis(features)

    def train(
        self,
        objective: objectives.Objective,
        concepts: int,
        watch: Callable[[float], None] | None = None,
    ) -> Trained:
        if self._recipe.sparsity is None:
            sparsity = float(np.interp(objective.everything.count, *_SPARSITY))
            self._recipe = self._recipe.model_copy(update={"sparsity": round(sparsity, 4)})
        return train(
            self.basis,
            objective,
            concepts=concepts,
            sparsity=self._recipe.sparsity or 0,
            rng=self.rng,
            device=self.device,
            watch=watch,
        )

    def space(self, trained: Trained, kind: str, count: float, labels: Sequence[str] = ()) -> Space:
        concepts = _concepts(self.basis, trained)
        fit: dict[str, Any] = {
            "fitted_to": kind,
            "observations": round(count),
            "stimuli": len(self._features),
            "recipe": self._recipe.model_dump(exclude={"device"}),
            "validation_loss": trained.validation_loss,
            "prior_strength": trained.strength,
            "steps": trained.steps,
            "zeros": float((concepts == 0).float().mean()),
        }
        names = list(labels) or [f"concept-{n + 1}" for n in range(concepts.shape[1])]
        weights = self.basis.weights(trained.coefficients, trained.bias)
        return Space("", names, weights, "relu", {"fit": fit}, signature.describe(self._features))


def _used(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the stimuli that occur in `rows`, and `rows` numbered among these."""
    used = np.zeros(count, dtype=bool)
    used[rows] = True
    return used, (np.cumsum(used, dtype=np.int32) - 1)[rows]


def _concepts(basis: Basis, trained: Trained) -> torch.Tensor:
    return torch.addmm(trained.bias, basis.values, trained.coefficients).relu()


def _strongest_first(basis: Basis, trained: Trained) -> Trained:
    """Concepts by falling variance, without those that the penalty has emptied."""
    spreads, order = _concepts(basis, trained).std(dim=0).sort(descending=True)
    kept = order[spreads > _FAINT * spreads[0]]
    if not len(kept):
        raise CocogError("The data support no concept. Lower --sparsity, or collect more answers.")
    return replace(trained, coefficients=trained.coefficients[:, kept], bias=trained.bias[kept])
