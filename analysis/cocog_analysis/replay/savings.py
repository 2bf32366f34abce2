"""Learning curves of adaptive and random selection, and the trials that the first one saves."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cocog_stim.choice.scores import Estimate
from cocog_stim.core.seeds import generator

SAVINGS_AT = (50, 100, 200)
COUNTS = np.array([0, 10, 25, 50, 75, 100, 150, 200, 300, 400, 600, 800, 1200, 1600, 2400, 3200])
_DRAWS = 1000


@dataclass(frozen=True)
class Curves:
    """Held-out log loss, (people, counts), after the first `COUNTS` trials of each method.

    `pools` (people,) is how many trials there were to pick from. A person's curves are level
    beyond that count, and only the trials that were really used count toward a saving.
    """

    adaptive: np.ndarray
    random: np.ndarray
    pools: np.ndarray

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
        """Means over people with 95% bootstrap intervals over people."""
        people, steps = self.adaptive.shape
        draws = generator(seed, "bootstrap").integers(people, size=(_DRAWS, people))

        def estimate(value: float, drawn: Any) -> dict[str, float]:
            return asdict(Estimate(float(value), *map(float, np.quantile(drawn, [0.025, 0.975]))))

        def curve(values: np.ndarray) -> dict[str, Any]:
            return {
                str(count): estimate(column.mean(), column[draws].mean(axis=1))
                for count, column in zip(COUNTS, values.T, strict=False)
            }

        savings = {
            str(count): estimate(self.saving(count), [self.saving(count, draw) for draw in draws])
            for count in SAVINGS_AT
            if count <= min(self.pools.max(), COUNTS[steps - 1])
        }
        lowest = self.random.mean(axis=0).min()
        adaptive = curve(self.adaptive)
        return {
            "participants": people,
            "savings": {str(n): savings.get(str(n), {}).get("value") for n in SAVINGS_AT},
            "savings_intervals": {n: [one["low"], one["high"]] for n, one in savings.items()},
            "lower_bounds": [n for n in savings if adaptive[n]["value"] < lowest],
            "log_loss": {"adaptive": adaptive, "random": curve(self.random)},
            "advantage": curve(self.random[:, :steps] - self.adaptive),
        }
