"""Pick the continua for which the pool also has a photo at each level."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from cocog_stim.continua.lines import PROBABILITY_SHARE
from cocog_stim.continua.picking import Pick, PoolPicker, Wish
from cocog_stim.continua.pool import Photos, unit

_SPARES = 5


class ChainPicker(PoolPicker):
    repeats = False

    def __init__(self, photos: Photos, tolerance: float) -> None:
        super().__init__(photos)
        self._tolerance = tolerance

    def _supplied(self, pick: Pick, wish: Wish) -> tuple[float, Pick, np.ndarray]:
        line, concepts = pick.line, self._concepts
        costs = self.costs(pick, wish.levels(pick))
        if wish.probabilities:
            off = np.subtract.outer(wish.probabilities, expit(line.logit(concepts)))
            costs[abs(off) > PROBABILITY_SHARE * self._tolerance] = np.inf
        asked = [key for key in line.keys if key in (line.concept, *wish.rising, *wish.falling)]
        ordered = concepts[:, asked] * np.sign(line.step[asked])
        chain = best_chain(costs, np.column_stack([ordered, line.logit(concepts)]))
        found = chain >= 0
        pick = replace(pick, shortlists=_shortlists(costs, chain, self.shown))
        if not found.any():
            return np.inf, pick, line.centre[None]
        return costs[found, chain[found]].mean() + 8 * (~found).mean(), pick, concepts[chain[found]]

    def costs(self, pick: Pick, levels: np.ndarray) -> np.ndarray:
        """How badly each photo suits each level: (levels, photos).

        Cosines keep out photos that lie halfway only because they resemble neither reference.
        """
        share = (levels[:, None] + 1) / 2
        first, second = self._photos.looks[list(pick.references)]
        looks = unit((1 - share) * first + share * second) @ self._photos.looks.T
        means = unit(pick.line.target(levels)) @ self._photos.meanings.T
        miss = pick.line.miss(self._concepts, levels[:, None])
        costs = 4 * (1 - means) + 2 * (1 - looks) + 10 * miss**2 + self.shown
        costs[miss > self._tolerance] = np.inf
        costs[:, list(pick.references)] = np.inf
        return costs


def best_chain(costs: np.ndarray, ranks: np.ndarray, breadth: int = 12) -> np.ndarray:
    """A photo for as many levels as possible, in rising order and at the least total cost.

    `costs` (levels, photos) is infinite where a photo does not fit a level. Each column of
    `ranks` (photos, measures) must rise strictly along the chain. Only a level's `breadth`
    cheapest photos are tried. Returns each level's photo, or -1 for none: (levels,).
    """
    chain = np.full(len(costs), -1)
    kept = min(breadth, costs.shape[1])
    photos = np.argpartition(costs, kept - 1, axis=1)[:, :kept]
    levels, places = np.nonzero(np.isfinite(np.take_along_axis(costs, photos, axis=1)))
    if len(levels) == 0:
        return chain
    photos = photos[levels, places]
    own = costs[levels, photos]
    gain = len(costs) * own.max() + 1 - own  # one more level outweighs any difference in cost
    follows = (levels[:, None] > levels) & (ranks[photos][:, None] > ranks[photos]).all(axis=-1)
    total, before = gain.copy(), np.full(len(gain), -1)
    for level in np.unique(levels)[1:]:
        nodes = np.flatnonzero(levels == level)
        earlier = follows[nodes] * total
        total[nodes] += earlier.max(axis=1)
        before[nodes] = np.where(follows[nodes].any(axis=1), earlier.argmax(axis=1), -1)
    node = int(total.argmax())
    while node >= 0:
        chain[levels[node]] = photos[node]
        node = before[node]
    return chain


def _shortlists(costs: np.ndarray, chain: np.ndarray, shown: np.ndarray) -> list[list[int]]:
    """Each level's photo, then spares that suit no other level better and are not yet shown."""
    free = np.isfinite(costs).any(axis=0) & ~shown
    free[chain[chain >= 0]] = False
    spares = np.flatnonzero(free)
    spares = spares[np.argsort(costs[:, spares].min(axis=0), kind="stable")]
    homes = costs[:, spares].argmin(axis=0)
    return [
        [int(photo), *spares[homes == level][:_SPARES].tolist()] if photo >= 0 else []
        for level, photo in enumerate(chain)
    ]
