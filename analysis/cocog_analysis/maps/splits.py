"""Which answers test a map, and which make up its two halves."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cocog_stim.choice.scores import triplet_groups
from cocog_stim.io.users.trials import Answers

_TEST_SHARE, _MOST_TESTED, _MOST_REPEATED = 0.2, 20_000, 50
_FEWEST_PEOPLE, _SMALLEST_HALF = 6, 0.4


class Split(NamedTuple):
    """Rows of the trials. `train` is in random order, so that its beginnings are samples of it.

    The few `repeated` triplets that everybody got would outweigh the others in `test`.
    """

    train: np.ndarray
    test: np.ndarray
    repeated: np.ndarray


def units_of(answers: Answers) -> np.ndarray:
    """A number from 0 for each trial, shared by the trials of one triplet or of one ranking."""
    triplets = triplet_groups(answers.choices)
    if answers.rankings is None:
        return triplets
    return pd.factorize(np.where(answers.rankings == "", triplets, answers.rankings))[0]


def hold_out(answers: Answers, rng: np.random.Generator) -> Split:
    """Only trials that were asked at random are tested on. No unit is on both sides."""
    units, fair = units_of(answers), ~answers.adaptive
    counts = np.bincount(units, fair)
    usual = np.median(counts[counts > 0]) if fair.any() else 1
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_REPEATED, len(counts) // 10)]
    repeated = commonest[(counts[commonest] >= 2 * usual) & (answers.rankings is None)]
    others = rng.permutation(np.setdiff1d(np.flatnonzero(counts), repeated))
    tested = others[: min(round(_TEST_SHARE * len(counts)), _MOST_TESTED)]
    in_test, in_repeated = np.isin(units, tested), np.isin(units, repeated)
    train = np.flatnonzero(~(in_test | in_repeated))
    train = train[rng.permutation(len(counts))[units[train]].argsort(kind="stable")]
    return Split(train, np.flatnonzero(in_test & fair), np.flatnonzero(in_repeated & fair))


def halves(answers: Answers, rng: np.random.Generator) -> tuple[np.ndarray, str]:
    """A mask of half the trials, and whether they are split by `participants` or by `triplets`."""
    if (people := answers.choices.participants) is not None:
        people = pd.factorize(people)[0]
        sizes, sides = np.bincount(people), np.zeros(people.max() + 1, bool)
        lead = 0
        for person in np.argsort(-sizes - rng.random(len(sizes))):
            sides[person] = lead <= 0
            lead += sizes[person] if sides[person] else -sizes[person]
        if len(sizes) >= _FEWEST_PEOPLE and abs(lead) <= (1 - 2 * _SMALLEST_HALF) * len(people):
            return sides[people], "participants"
    units = units_of(answers)
    return rng.permutation(units.max() + 1)[units] % 2 == 0, "triplets"
