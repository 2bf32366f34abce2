"""How well predicted probabilities match people's choices."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cocog_stim.choice.rule import Choices
from cocog_stim.core.errors import CocogError
from cocog_stim.core.seeds import generator

_DRAWS, _BLOCKS, _BINS = 2000, 1000, 10


@dataclass(frozen=True)
class Estimate:
    """A `value` with its 95% interval, from `low` to `high`."""

    value: float
    low: float
    high: float

    @property
    def direction(self) -> int:
        """1 or -1 if the interval excludes zero, else 0."""
        return int(self.low > 0) - int(self.high < 0)

    @classmethod
    def of(cls, draws: np.ndarray) -> "Estimate":
        """The median and central interval of posterior draws."""
        return cls(*map(float, np.quantile(draws, [0.5, 0.025, 0.975])))


@dataclass(frozen=True)
class Bin:
    """Options of similar predicted probability: how often they were offered, and chosen."""

    predicted: float
    observed: float
    count: float


@dataclass(frozen=True)
class Ceiling:
    """The best possible accuracy on the `triplets` that were answered more than once.

    `upper` scores each triplet's commonest answer on the very choices that made it so, and is
    too high. `lower` predicts each choice from the others, and is too low. `accuracy` is the
    model's on these triplets, and `majority` its agreement with their untied majorities.
    """

    lower: float
    upper: float
    accuracy: float
    majority: float | None
    triplets: int


@dataclass(frozen=True)
class Scores:
    """`log_loss` is in nats a choice; guessing gives `chance` accuracy and `-log(chance)`."""

    choices: int
    chance: float
    accuracy: Estimate
    log_loss: Estimate
    calibration: list[Bin]
    calibration_error: float
    ceiling: Ceiling | None

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {
            "accuracy": self.accuracy.value,
            "accuracy_interval": [self.accuracy.low, self.accuracy.high],
            "log_loss": self.log_loss.value,
            "log_loss_interval": [self.log_loss.low, self.log_loss.high],
        }


def score(choices: Choices, chances: np.ndarray, *, seed: int) -> Scores:
    """Score predicted probabilities (trials, options). Tied predictions share the credit."""
    total = choices.votes.sum(dtype=float)
    if total == 0:
        raise CocogError("There are no answered trials to score.")
    picks = _top_share(chances)
    hits = (picks * choices.votes).sum(axis=1)
    right, loss = estimate(choices, [hits, losses(choices, chances)], seed=seed)
    right = Estimate(right.value, max(right.low, 0), min(right.high, 1))
    bins = _calibration(choices.votes, chances)
    gaps = [abs(one.predicted - one.observed) for one in bins]
    error = float(np.average(gaps, weights=[one.count for one in bins]))
    ceiling = _ceiling(choices, picks)
    return Scores(round(total), 1 / chances.shape[1], right, loss, bins, error, ceiling)


def accuracy(choices: Choices, chances: np.ndarray) -> float:
    """The share of choices that went to the likeliest option."""
    hits = (_top_share(chances) * choices.votes).sum(dtype=float)
    return float(hits / choices.votes.sum(dtype=float))


def losses(choices: Choices, chances: np.ndarray) -> np.ndarray:
    """Each trial's negative log likelihood, summed over its votes: (trials,)."""
    return -(choices.votes * np.log(np.maximum(chances, 1e-300, dtype=float))).sum(axis=1)


def estimate(choices: Choices, sums: list[np.ndarray], *, seed: int) -> list[Estimate]:
    """Means per choice of quantities that are given as a sum for each trial.

    Answers to one triplet are not independent, nor are one person's. So whole triplets are
    resampled and, where they are known, whole participants; the interval covers both results.
    Resampling cannot show what a few answers happen not to hold, so the interval also allows for
    three further answers that differ from the mean by 1, as in the rule of three.
    """
    rng = generator(seed, "bootstrap")
    columns = [choices.votes.sum(axis=1, dtype=float), *sums]
    groupings = [triplet_groups(choices)]
    if choices.participants is not None:
        codes: dict[str, int] = {}
        groupings.append(np.array([codes.setdefault(p, len(codes)) for p in choices.participants]))
    bounds = []
    for groups in groupings:
        count = int(groups.max()) + 1
        blocks = (rng.permutation(count) % _BLOCKS)[groups]  # pooling at random keeps the variance
        totals = np.column_stack([np.bincount(blocks, column) for column in columns])
        totals = totals[totals[:, 0] > 0]
        size = len(totals)
        drawn = rng.multinomial(size, np.full(size, 1 / size), _DRAWS) @ totals
        bounds.append(np.quantile(drawn[:, 1:] / drawn[:, :1], [0.025, 0.975], axis=0))
    lows, highs = np.min(bounds, axis=0)[0], np.max(bounds, axis=0)[1]
    means, unseen = np.sum(sums, axis=1) / columns[0].sum(), 3 / (columns[0].sum() + 3)
    lows = np.minimum(lows, np.maximum(means - unseen, np.where(np.min(sums, 1) < 0, -np.inf, 0)))
    highs = np.maximum(highs, means + unseen)
    return [Estimate(*map(float, one)) for one in zip(means, lows, highs, strict=True)]


def triplet_groups(choices: Choices) -> np.ndarray:
    """A number from 0 for each trial, shared by trials that differ only in the options' order."""
    fixed = 3 - choices.votes.shape[1]
    triplets = choices.triplets.astype(np.int64)
    triplets[:, fixed:].sort(axis=1)
    keys = np.ravel_multi_index(tuple(triplets.T), (int(triplets.max()) + 1,) * 3)
    return np.unique(keys, return_inverse=True)[1]


def _top_share(values: np.ndarray) -> np.ndarray:
    top = values == values.max(axis=1, keepdims=True)
    return top / top.sum(axis=1, keepdims=True, dtype=np.float32)


def _calibration(votes: np.ndarray, chances: np.ndarray) -> list[Bin]:
    offered = votes.sum(axis=1)
    sums = np.zeros((3, _BINS))
    for chance, chosen in zip(chances.T, votes.T, strict=True):
        bins = np.minimum((chance * _BINS).astype(int), _BINS - 1)
        sums += [np.bincount(bins, column, _BINS) for column in (chance * offered, chosen, offered)]
    return [Bin(p / n, k / n, n) for p, k, n in sums.T.tolist() if n > 0]


def _ceiling(choices: Choices, picks: np.ndarray) -> Ceiling | None:
    groups, options = triplet_groups(choices), choices.votes.shape[1]
    repeated = (np.bincount(groups, choices.votes.sum(axis=1)) >= 2)[groups]
    if not repeated.any():
        return None
    groups = np.unique(groups[repeated], return_inverse=True)[1]
    order = choices.triplets[repeated, -options:].argsort(axis=1)

    def pooled(values: np.ndarray) -> np.ndarray:
        aligned = np.take_along_axis(values[repeated], order, axis=1)
        return np.column_stack([np.bincount(groups, column) for column in aligned.T])

    votes, picked = pooled(choices.votes), pooled(picks) / np.bincount(groups)[:, None]
    total, majority = votes.sum(), _top_share(votes)
    left_out = sum(
        votes[:, option] @ _top_share(votes - np.eye(options)[option])[:, option]
        for option in range(options)
    )
    untied = majority.max(axis=1) == 1
    return Ceiling(
        lower=float(left_out / total),
        upper=float(votes.max(axis=1).sum() / total),
        accuracy=float((picks * choices.votes)[repeated].sum(dtype=float) / total),
        majority=float((picked * majority)[untied].sum() / untied.sum()) if untied.any() else None,
        triplets=len(votes),
    )
