"""The researcher's pictures with their concepts, and the names that point into them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cocog_stim.core.errors import CocogError, suggest
from cocog_stim.io.users.names import match_names


@dataclass(frozen=True, eq=False)
class Photos:
    """Pictures by name, with `features` (photos, features) and `concepts` (photos, concepts)."""

    names: list[str]
    features: np.ndarray
    concepts: np.ndarray

    @cached_property
    def meanings(self) -> np.ndarray:
        """`concepts` at unit length."""
        return unit(self.concepts)

    @cached_property
    def looks(self) -> np.ndarray:
        """`features` about their mean, at unit length."""
        return unit(self.features - self.features.mean(axis=0))

    def rows(self, given: Sequence[str], place: str) -> list[int]:
        """The rows of pictures named with or without their folder and extension."""
        rows = match_names(given, self.names)
        for name, row in zip(given, rows, strict=True):
            if row < 0:
                raise CocogError(
                    f"{place}: {name!r} does not name exactly one picture in `images`. "
                    f"{suggest(name, self.names)}"
                )
        return rows.tolist()


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
