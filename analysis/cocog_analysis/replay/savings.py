"""Learning curves of adaptive and random selection, and the trials that the first one saves."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats

from cocog_stim.core.seeds import generator

SAVINGS_AT = (50, 100, 200)
COUNTS = np.array([0, 10, 25, 50, 75, 100, 150, 200, 300, 400, 600, 800, 1200, 1600, 2400, 3200])
_DRAWS = 1000


@dataclass(frozen=True)
class Curves:
    """Held-out log loss, (people, counts), after the first `COUNTS` trials of each method.

    `pools` (people,) is how many trials there were to pick from. A person's curves are level
    beyond that count, and only the trials that were really used count toward a saving. If there
    is only one person, `splits` has a row for each held-out part of their trials.
    """

    adaptive: np.ndarray
    random: np.ndarray
    pools: np.ndarray
    splits: "Curves | None" = None
    others: dict[str, "Curves"] = field(default_factory=dict)
    """Further ways to choose, each in the place of `adaptive`."""

    def saving(self, count: int, people: Any = slice(None)) -> float:
        """Random trials needed for the loss of `count` adaptive ones, divided by that count.

        If random selection never gets there, this is the least that the saving can be.
        """
        used = np.minimum(COUNTS[: self.random.shape[1]], self.pools[people, None]).mean(axis=0)
        at = COUNTS.tolist().index(count)
        goal, curve = self.adaptive[people, at].mean(), self.random[people].mean(axis=0)
        reached = np.flatnonzero(curve <= goal)
        if not len(reached) or not reached[0]:
            return float(used[0 if len(reached) else -1] / used[at])
        span = [reached[0], reached[0] - 1]
        return float(np.expm1(np.interp(goal, curve[span], np.log1p(used[span]))) / used[at])

    def summary(self, seed: int) -> dict[str, Any]:
        """Means over people with 95% bootstrap intervals over people, or one person's `splits`.

        Where all draws agree, as before the first trial, there is no interval: its ends are None.
        """
        (people, steps), units = self.adaptive.shape, self.splits or self
        size = len(units.pools)
        draws = generator(seed, "bootstrap").integers(size, size=(_DRAWS, size))
        stretch = 1.0
        if self.splits and size > 1:  # a bootstrap of so few is too narrow by about this much
            stretch = (size / (size - 1)) ** 0.5 * stats.t.ppf(0.975, size - 1) / 1.96

        def estimate(value: float, drawn: Any, least: float) -> dict[str, Any]:
            low, high = np.quantile(drawn, [0.025, 0.975])
            if high - low < 1e-6:
                return {"value": float(value), "low": None, "high": None}
            low -= (stretch - 1) * max(0, value - low)
            high += (stretch - 1) * max(0, high - value)
            return {"value": float(value), "low": float(max(least, low)), "high": float(high)}

        def curve(values: np.ndarray, least: float = 0) -> dict[str, Any]:
            return {
                str(count): estimate(column.mean(), column[draws].mean(axis=1), least)
                for count, column in zip(COUNTS, values.T, strict=False)
            }

        savings = {
            str(n): estimate(self.saving(n), [units.saving(n, draw) for draw in draws], 0)
            for n in SAVINGS_AT
            if n <= min(self.pools.max(), COUNTS[steps - 1])
        }
        lowest = self.random.mean(axis=0).min()
        adaptive = curve(units.adaptive)
        return {
            "participants": people,
            "savings": {str(n): savings.get(str(n), {}).get("value") for n in SAVINGS_AT},
            "savings_intervals": {
                n: [one["low"], one["high"]] for n, one in savings.items() if one["low"] is not None
            },
            "lower_bounds": [n for n in savings if adaptive[n]["value"] < lowest],
            "log_loss": {"adaptive": adaptive, "random": curve(units.random)},
            "advantage": curve(units.random[:, :steps] - units.adaptive, -np.inf),
            **{name: other.summary(seed) for name, other in self.others.items()},
        }
