"""The renderers that generate: stage I samples an embedding, and stage II draws it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cocog_stim.continua.requests import Request
from cocog_stim.core.seeds import derive_seed
from cocog_stim.io.files import located
from cocog_stim.renderers.base import Renderer

if TYPE_CHECKING:
    from cocog_stim.priors import Prior


class TwoStages(Renderer):
    """A renderer that draws what a prior has sampled."""

    @abstractmethod
    def default_prior(self) -> "Prior": ...

    @cached_property
    def prior(self) -> "Prior":
        from cocog_stim.priors import load_prior

        if self.settings.prior:
            return load_prior(located(self.study, self.settings.prior), self.space)
        return self.default_prior()

    @property
    def stage_one(self) -> "StageOne":
        gains = self.space.gains / self.prior.space.gains
        return StageOne(self.prior, gains, self.settings.guidance, self.images)

    def provenance(self) -> dict[str, Any]:
        return {"prior": {"kind": self.prior.kind, "hash": self.prior.hash}}

    @staticmethod
    def origin(request: Request) -> dict[str, str]:
        """The seed is text, because a float would lose its last digits."""
        return {"source": request.edit, "seed": str(request.seed)}


@dataclass(frozen=True)
class StageOne:
    """Embeddings for requests. The pictures that they edit lie below `folder`.

    Without `guidance`, and always in an edit, the targets are imposed exactly. They are `gains`
    (concepts,) times the concepts of the prior's space, from which theirs may have been refitted.
    """

    prior: "Prior"
    gains: np.ndarray
    guidance: float | None
    folder: Path

    def embed(self, requests: Sequence[Request]) -> np.ndarray:
        """(requests, features)."""
        rows: dict[Request, np.ndarray] = {}
        if fresh := [request for request in requests if not request.edit]:
            rows.update(zip(fresh, self._sample(fresh), strict=True))
        if edits := [request for request in requests if request.edit]:
            sources = self.prior.space.embed([self.folder / request.edit for request in edits])
            rows.update(zip(edits, self._sample(edits, sources), strict=True))
        return np.array([self._shammed(request, rows[request]) for request in requests])

    def _sample(self, requests: Sequence[Request], near: np.ndarray | None = None) -> np.ndarray:
        from cocog_stim.priors.guidance import Goal, Near, Values

        targets = np.array([request.target for request in requests]).clip(min=0) / self.gains
        goals: list[Goal] = [] if near is None else [Near(near, 0)]
        if goals or self.guidance is None:
            goals.append(Values(targets))
        seeds = [request.seed for request in requests]
        return self.prior.sample(targets, seeds, guidance=self.guidance or 0, goals=goals)

    def _shammed(self, request: Request, embedding: np.ndarray) -> np.ndarray:
        """Move as far as the real edit does, but as two samples of the same concepts differ."""
        if request.sham is None:
            return embedding
        level, step = request.sham
        ends = [replace(request, target=request.target + s * step, sham=None) for s in (-1, 1)]
        length = np.linalg.norm(np.subtract(*self.embed(ends))) / 2
        others = [replace(request, seed=derive_seed(request.seed, "sham", n)) for n in (1, 2)]
        direction = np.subtract(*self._sample(others))
        moved = embedding + level * length * direction / np.linalg.norm(direction)
        return self._sample([request], moved[None])[0]
