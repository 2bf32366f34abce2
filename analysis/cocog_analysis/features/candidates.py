"""Which features go into the model: the preprocessing of Zeigenfuse & Lee (2008)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cocog_stim.core.errors import CocogError, listing

MAX_FEATURES = 5_000


@dataclass(frozen=True)
class Candidates:
    """The features that are left, in the order given."""

    names: list[str]
    values: np.ndarray
    """(stimuli, features), each column divided by its largest value."""
    ranks: np.ndarray
    """Of features that cannot be told apart, the one with the lowest rank stands for all."""
    dropped: dict[str, str]
    """Name -> reason."""
    same_pattern: dict[str, list[str]]
    """Name -> the features that it also stands for."""

    def without(self, reasons: Sequence[str]) -> Self:
        """Drop each feature that is given a reason, with those it stands for."""
        dropped = dict(self.dropped)
        for name, reason in zip(self.names, reasons, strict=True):
            if reason:
                dropped |= dict.fromkeys([name, *self.same_pattern.get(name, [])], str(reason))
        if all(reasons):
            counts = listing(f"{n} {reason}" for reason, n in Counter(dropped.values()).items())
            raise CocogError(f"No feature is left to fit: {counts}. Add features or stimuli.")
        kept = [at for at, reason in enumerate(reasons) if not reason]
        return self._keep(kept, dropped, self.same_pattern)

    def merged(self, patterns: Sequence[object]) -> Self:
        """Keep one of each group of features whose `patterns` are equal."""
        keeper: dict[object, int] = {}
        same = dict(self.same_pattern)
        for at in np.argsort(self.ranks):
            first = keeper.setdefault(patterns[at], int(at))
            if first != at:
                name, other = self.names[first], self.names[at]
                same[name] = [*same.get(name, []), other, *same.get(other, [])]
        return self._keep(sorted(keeper.values()), self.dropped, same)

    def _keep(self, kept: list[int], dropped: dict[str, str], same: dict[str, list[str]]) -> Self:
        names = [self.names[at] for at in kept]
        same = {name: same[name] for name in names if name in same}
        values = np.ascontiguousarray(self.values[:, kept])
        return type(self)(names, values, self.ranks[kept], dropped, same)


def find_candidates(
    values: np.ndarray, names: Sequence[str], frequencies: np.ndarray | None = None
) -> Candidates:
    """Drop features held by no, one or all stimuli, and merge those with the same pattern.

    Of equal features the one with the highest of `frequencies` is kept, or else the first.
    """
    if values.shape[1] != len(names) or len(set(names)) != len(names):
        raise CocogError(f"The {values.shape[1]} features need as many different names.")
    if not np.isfinite(values).all():
        name = names[int(np.isfinite(values).all(axis=0).argmin())]
        raise CocogError(f"The feature {name!r} has a missing value. Give every stimulus one.")
    largest = np.abs(values).max(axis=0)
    scaled = values / np.where(largest > 0, largest, 1.0)
    listed = np.zeros(len(names)) if frequencies is None else np.asarray(frequencies, dtype=float)
    ranks = np.argsort(np.argsort(-listed, kind="stable"))
    holders = np.count_nonzero(values, axis=0)
    reasons = np.select(
        [holders == 0, holders == 1, np.ptp(scaled, axis=0) == 0],
        ["held by no stimulus", "held by one stimulus", "held by all stimuli"],
        "",
    )
    varied = Candidates(list(names), scaled.astype(float), ranks, {}, {}).without(list(reasons))
    candidates = varied.merged([(column.round(9) + 0).tobytes() for column in varied.values.T])
    if len(candidates.names) > MAX_FEATURES:
        raise CocogError(
            f"{len(candidates.names):,} different features are left, and the limit is "
            f"{MAX_FEATURES:,}. Leave out those that were listed least often."
        )
    return candidates
