"""The selector that fills a map session's trials from the group's queue."""

from collections.abc import Sequence
from dataclasses import replace

from cocog_run.selection.adaptive.advice import NoAdvice
from cocog_run.selection.adaptive.selector import spread
from cocog_run.selection.group.queue import Queue
from cocog_run.session.trials import Answered, Trial
from cocog_run.session.triplets import MAP, triplet_trial
from cocog_stim.bank.store import Bank
from cocog_stim.core.seeds import generator


class GroupSelector:
    """Follows `plan`, but replaces its own triplets, except for a `random_share` of them."""

    def __init__(
        self, plan: Sequence[Trial], bank: Bank, queue: Queue, random_share: float, seed: int
    ) -> None:
        self._plan, self._bank, self._queue, self._seed = plan, bank, queue, seed
        slots = [at for at, trial in enumerate(plan) if trial.name.startswith(MAP)]
        self._open = set(slots)
        self._random = set(spread(slots, random_share, generator(seed, "random slots")))
        self._rows = {name: row for row, name in enumerate(bank.names)}
        self.total, self.fallbacks = len(plan), 0

    def select(self, history: Sequence[Answered]) -> Trial | None:
        at = len(history)
        if at >= self.total:
            return None
        if at not in self._open:
            return self._plan[at]
        if at in self._random:
            return replace(self._plan[at], decision={"by": "random"})
        if self._queue.shown.get(self._seed, (None,))[0] != at:
            self._queue.shown[self._seed] = at, self._chosen(history)
        return self._queue.shown[self._seed][1]

    def _chosen(self, history: Sequence[Answered]) -> Trial:
        last = [self._rows[name] for one in history[-1:] for name in one.trial.stimuli]
        try:
            rows, answers = self._queue.take(last)
        except NoAdvice as reason:
            self.fallbacks += 1
            decision = {"by": "fallback", "reason": str(reason)}
            return replace(self._plan[len(history)], decision=decision)
        trial = triplet_trial(self._bank, MAP, rows)
        order = generator(self._seed, "trial", len(history)).permutation(len(trial.options))
        options = tuple(trial.options[n] for n in order)
        return replace(trial, options=options, decision={"by": "adaptive", "answers": answers})
