"""Goals that steer either prior without training, as in CoCoG-2.

A goal on concepts states by how much samples miss it, differentiably. A goal on embeddings moves
samples to the nearest place that meets it. `steering` applies both kinds.
"""

from abc import ABC, abstractmethod

import numpy as np
import torch
from numpy.typing import ArrayLike

from cocog_stim.choice.rule import evidence
from cocog_stim.core.errors import CocogError, suggest
from cocog_stim.priors.whitening import Whitening
from cocog_stim.tasks import CHOICE_TASKS

_LEAK, _MARGIN = 0.02, 1e-3


class ConceptGoal(ABC):
    """A goal on the concepts of each run of `size` consecutive samples."""

    size = 1

    @abstractmethod
    def misses(self, drive: torch.Tensor, rows: np.ndarray, total: int) -> torch.Tensor:
        """Residuals (runs, any) that are zero where the goal is met.

        `drive` (rows, concepts) holds concepts before their cut-off at zero, for the `rows` of
        a batch of `total` samples.
        """


class EmbeddingGoal(ABC):
    """A set that embeddings must lie in."""

    @abstractmethod
    def nearest(self, points: np.ndarray, whitening: Whitening) -> np.ndarray:
        """The points of the set that are nearest to whitened `points` (samples, features)."""


Goal = ConceptGoal | EmbeddingGoal


class Values(ConceptGoal):
    """Concepts equal `targets`, (concepts,) or (samples, concepts). NaN leaves a concept free."""

    def __init__(self, targets: ArrayLike) -> None:
        self._targets = np.array(targets, float)
        _finite(self._targets[~np.isnan(self._targets)], "targets")

    def misses(self, drive: torch.Tensor, rows: np.ndarray, total: int) -> torch.Tensor:
        targets = torch.from_numpy(_each(self._targets, (total, drive.shape[1]), "targets")[rows])
        absent = torch.relu(drive + _MARGIN)  # any drive below zero gives an absent concept
        return torch.where(targets > 0, drive - targets.nan_to_num(), absent) * ~targets.isnan()


class ChoiceProbability(ConceptGoal):
    """With the sample as 2AFC query, the choice rule picks the first reference with `probability`.

    `references` holds concepts, (2, concepts) or (samples, 2, concepts). `probability` is one
    number, or one for each sample.
    """

    def __init__(self, references: ArrayLike, probability: ArrayLike) -> None:
        self._references = _finite(references, "references")
        self._probability = np.array(probability, float)
        if not ((self._probability > 0) & (self._probability < 1)).all():
            raise CocogError("A choice probability must lie between 0 and 1, as 0.75 does.")

    def misses(self, drive: torch.Tensor, rows: np.ndarray, total: int) -> torch.Tensor:
        references = _each(self._references, (total, 2, drive.shape[1]), "references")[rows]
        wanted = _each(self._probability, (total,), "probabilities")[rows]
        trials = torch.cat([_concepts(drive)[:, None], torch.from_numpy(references)], dim=1)
        logits = _logits("2afc", trials.flatten(0, 1))
        return (logits[:, 0] - logits[:, 1] - torch.from_numpy(wanted).logit())[:, None]


class Uncertain(ConceptGoal):
    """Each three consecutive samples make a trial whose options are all equally likely."""

    size = 3

    def __init__(self, task: str = "odd-one-out") -> None:
        if task not in CHOICE_TASKS:
            raise CocogError(f"There is no task {task!r}. {suggest(task, CHOICE_TASKS)}")
        self._task = task

    def misses(self, drive: torch.Tensor, rows: np.ndarray, total: int) -> torch.Tensor:
        logits = _logits(self._task, _concepts(drive))
        return logits - logits.mean(dim=1, keepdim=True)


class Smooth(EmbeddingGoal):
    """Each run of `len(levels)` consecutive samples is a continuum that follows a straight line.

    Samples stray from the line by at most `roughness` times the distance of unrelated images, in
    the root mean square.
    """

    def __init__(self, levels: ArrayLike, roughness: float = 0.1) -> None:
        self._levels, self._roughness = _finite(levels, "levels"), _share(roughness, "roughness")
        if self._levels.ndim != 1 or len(self._levels) < 3:
            raise CocogError("A smooth continuum needs a list of at least 3 levels.")

    def nearest(self, points: np.ndarray, whitening: Whitening) -> np.ndarray:
        count = len(self._levels)
        if len(points) % count:
            raise CocogError(
                f"{len(points)} samples do not make whole continua of {count} levels. Give one "
                "seed for each level of each continuum."
            )
        runs = points.reshape(-1, count, points.shape[1])
        design = np.column_stack([np.ones(count), self._levels - self._levels.mean()])
        lines = design @ np.linalg.pinv(design) @ runs
        return _within(runs, lines, self._roughness).reshape(points.shape)


class Near(EmbeddingGoal):
    """Samples lie near `sources`, the embeddings (features,) or (samples, features) of images.

    `distance` is a share of the distance of unrelated images. Goals on concepts have the last
    word, so at 0 a sample is the smallest edit of its source that meets them.
    """

    def __init__(self, sources: ArrayLike, distance: float = 0.2) -> None:
        self._sources, self._distance = _finite(sources, "sources"), _share(distance, "distance")

    def nearest(self, points: np.ndarray, whitening: Whitening) -> np.ndarray:
        sources = whitening.whiten(_each(self._sources, points.shape, "sources"))
        return _within(points[:, None], sources[:, None], self._distance)[:, 0]


def _within(runs: np.ndarray, anchors: np.ndarray, limit: float) -> np.ndarray:
    """Draw each run (runs, samples, features) toward its anchors until it is within `limit`."""
    offsets = runs - anchors
    distances = np.sqrt(np.mean(offsets**2, axis=(1, 2), keepdims=True) / 2)
    return anchors + offsets * np.minimum(1, limit / np.maximum(distances, 1e-12))


def _concepts(drive: torch.Tensor) -> torch.Tensor:
    """Concepts cut off at zero, with a little gradient left so that an absent one can rise."""
    return torch.relu(drive) + _LEAK * (drive - drive.detach()) * (drive <= 0)


def _logits(task: str, concepts: torch.Tensor) -> torch.Tensor:
    return evidence(task, concepts, np.arange(len(concepts)).reshape(-1, 3)).sum(dim=-1)


def _finite(given: ArrayLike, name: str) -> np.ndarray:
    array = np.array(given, float)
    if not np.isfinite(array).all():
        raise CocogError(f"The goal's {name} must be finite numbers.")
    return array


def _share(given: float, name: str) -> float:
    if not given >= 0:
        raise CocogError(f"The goal's {name} cannot be {given:g}. Use 0 or more.")
    return given


def _each(array: np.ndarray, shape: tuple[int, ...], name: str) -> np.ndarray:
    """A goal's argument for each sample, where it may be given once for all."""
    if array.shape not in (shape, shape[1:]):
        raise CocogError(f"The goal's {name} need the shape {shape}, and have {array.shape}.")
    return np.broadcast_to(array, shape)
