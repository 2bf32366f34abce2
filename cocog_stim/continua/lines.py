"""The geometry of a continuum: a straight line through concept space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

KEYS_PER_SIDE = 2
PROBABILITY_SHARE = 1 / 3
"""A level placed at a choice probability may miss it by this share of the tolerance."""


@dataclass(frozen=True, eq=False)
class Line:
    """The query moves from `centre - step` at level -1 to `centre + step` at level 1.

    That should move choices from the reference `first` to `second`. All four have the shape
    (concepts,). `keys` are the concepts that move; `keys[0]`, which rises, names the line.
    """

    first: np.ndarray
    second: np.ndarray
    centre: np.ndarray
    step: np.ndarray
    keys: tuple[int, ...]

    @classmethod
    def through(
        cls, query: np.ndarray, first: np.ndarray, second: np.ndarray, keys: Sequence[int]
    ) -> Self:
        """Move the query's `keys` from the first reference's values to the second's."""
        moving = np.isin(np.arange(len(query)), keys)
        centre = np.where(moving, (first + second) / 2, query)
        step = np.where(moving, (second - first) / 2, 0.0)
        return cls(first, second, centre, step, tuple(map(int, keys)))

    @property
    def concept(self) -> int:
        return self.keys[0]

    def target(self, level: float | np.ndarray) -> np.ndarray:
        """The concepts wanted at levels of any shape: (..., concepts)."""
        return self.centre + np.multiply.outer(level, self.step)

    def logit(self, concepts: np.ndarray) -> np.ndarray:
        """The log odds that queries (..., concepts) are paired with the second reference."""
        return concepts @ (self.second - self.first)

    def level_at(self, logits: np.ndarray) -> np.ndarray:
        """The levels at which the query has these log odds."""
        return (logits - self.logit(self.centre)) / self.logit(self.step)

    def position(self, concepts: np.ndarray) -> np.ndarray:
        """The level at which pictures (..., concepts) lie."""
        return (concepts - self.centre) @ self.step / (self.step @ self.step)

    def miss(self, concepts: np.ndarray, level: float | np.ndarray) -> np.ndarray:
        """How far pictures are from `level`, as a share of the line's length.

        This is the worse of two distances: along the line, and in its named concept alone.
        """
        named = (concepts[..., self.concept] - self.centre[self.concept]) / self.step[self.concept]
        return np.maximum(abs(self.position(concepts) - level), abs(named - level)) / 2

    def drift(self, concepts: np.ndarray) -> np.ndarray:
        """The mean distance of the other concepts from where they are held.

        It is a share of the whole change in the named concept.
        """
        others = np.delete(concepts - self.centre, self.keys, axis=-1)
        return abs(others).sum(axis=-1) / max(1, others.shape[-1]) / (2 * self.step[self.concept])


def key_concepts(query: np.ndarray, reference: np.ndarray, rival: np.ndarray) -> list[int]:
    """The concepts that are strong in `reference`, and weak in both the query and the rival.

    Each is scored by the log odds that the query gains when it takes the reference's value.
    The best comes first, and the next counts if it gains at least a third as much.
    """
    lead = np.maximum(reference - rival, 0)
    gain = lead * np.maximum(reference - query, 0)
    if not gain.any():  # the query has it all already, so lowering is what moves the choice
        gain = lead**2
    best = np.argsort(-gain, kind="stable")[:KEYS_PER_SIDE]
    return [int(concept) for concept in best if gain[concept] > gain.max() / 3]
