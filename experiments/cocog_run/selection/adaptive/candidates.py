"""The trials that a session may choose from, and the limits on how often."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cocog_run.selection.settings import SelectionSettings
from cocog_run.session.trials import Trial
from cocog_stim.choice.rule import option_count

MOST_CANDIDATES = 10_000
_LEAST_EXPOSURE = 5


@dataclass(frozen=True)
class Candidates:
    """Distinct `trials` of one task, on the `stimuli` that name a concept matrix's rows."""

    task: str
    stimuli: Sequence[str]
    trials: Sequence[Trial]

    @classmethod
    def of(cls, task: str, stimuli: Sequence[str], planned: Sequence[Trial]) -> Self:
        return cls(task, stimuli, list({trial.name: trial for trial in planned}.values()))

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.stimuli)}

    @cached_property
    def triplets(self) -> np.ndarray:
        return np.array([self.triplet(trial) for trial in self.trials])

    def triplet(self, trial: Trial) -> list[int]:
        return [self.rows[name] for name in trial.stimuli]

    def widened(self, rng: np.random.Generator, most: int = MOST_CANDIDATES) -> Self:
        """These trials and new triplets of their pictures, in random order."""
        pictures, fixed = np.unique(self.triplets), 3 - option_count(self.task)
        drawn = rng.choice(pictures, (3 * most, 3))
        drawn = drawn[(drawn != np.roll(drawn, 1, axis=1)).all(axis=1)]
        trials = {(trial.query, *sorted(trial.options)): trial for trial in self.trials}
        for triplet in drawn.tolist():
            if len(trials) >= most:
                break
            names = [self.stimuli[row] for row in triplet]
            query, options = "".join(names[:fixed]), tuple(sorted(names[fixed:]))
            name = "triplet:" + "|".join([*names[:fixed], *options])
            trials.setdefault((query, *options), Trial(name, self.task, options, query))
        every = list(trials.values())
        return replace(self, trials=[every[at] for at in rng.permutation(len(every))])


class Limits:
    """What is left of each trial's repeats and each picture's exposure.

    By default each may have three times its even share of the `planned` trials, and at least
    what that plan gives it.
    """

    def __init__(
        self, candidates: Candidates, settings: SelectionSettings, planned: Sequence[Trial]
    ) -> None:
        self._candidates = candidates
        self._index = {trial.name: at for at, trial in enumerate(candidates.trials)}
        rows = np.array([self._index[trial.name] for trial in planned], int)
        self._repeats = np.bincount(rows, minlength=len(candidates.trials))
        uses, self._exposure = (
            np.bincount(triplets.ravel(), minlength=len(candidates.stimuli))
            for triplets in (candidates.triplets, candidates.triplets[rows])
        )
        share = 3 * len(planned) / len(candidates.trials)
        self._repeats[:] = settings.max_repeats or self._repeats.clip(np.ceil(share))
        usual = self._exposure.clip(np.ceil(share * uses)).clip(_LEAST_EXPOSURE)
        self._exposure[:] = settings.max_exposure or usual

    def spend(self, trial: Trial) -> None:
        if trial.name in self._index:
            self._repeats[self._index[trial.name]] -= 1
        self._exposure[self._candidates.triplet(trial)] -= 1

    def permits(self, trial: Trial) -> bool:
        fresh = self._repeats[self._index[trial.name]] > 0
        return bool(fresh and (self._exposure[self._candidates.triplet(trial)] > 0).all())

    def allowed(self, previous: Trial | None) -> np.ndarray:
        """A mask of the candidates within the limits that, if any can, avoid the last pictures."""
        first, second, third = self._candidates.triplets.T
        free = self._exposure > 0
        within = (self._repeats > 0) & free[first] & free[second] & free[third]
        free[self._candidates.triplet(previous) if previous else []] = False
        apart = within & free[first] & free[second] & free[third]
        return apart if apart.any() else within
