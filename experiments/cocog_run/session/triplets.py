"""Trials that are no rows of the bank's table, and the share of a map's that each session gets.

Such a trial's name says all about it: `map-3-17-40` shows those 0-based rows of the bank's stimuli.
"""

from collections.abc import Collection, Iterable, Sequence

from cocog_run.session.trials import Trial
from cocog_stim.bank.store import Bank
from cocog_stim.choice.rule import option_count
from cocog_stim.core.seeds import generator
from cocog_stim.maps.design import even_triplets, random_triplets

MAP, REPEATED, BLIND = "map", "repeated", "blind"
MAP_TRIALS = 300
_REPEATED_EVERY, _MOST_REPEATED = 12, 40


def triplet_trial(bank: Bank, prefix: str, rows: Sequence[int]) -> Trial:
    fixed = 3 - option_count(bank.task)
    rows = [*rows[:fixed], *sorted(rows[fixed:])]
    names = [bank.names[row] for row in rows]
    decision = {"by": BLIND if prefix == BLIND else "schedule"}
    name = "-".join([prefix, *map(str, rows)])
    return Trial(name, bank.task, tuple(names[fixed:]), "".join(names[:fixed]), decision=decision)


def named_triplet(bank: Bank, name: str) -> Trial:
    prefix, *rows = name.split("-")
    return triplet_trial(bank, prefix, list(map(int, rows)))


def free_stretch(count: int, used: Iterable[str]) -> str:
    """The first stretch of the even sequence that nobody holds, for a session of `count` trials."""
    start, own = 0, count - _repeated(count)
    for first, stop in sorted(map(_ends, used)):
        if start + own <= first:
            break
        start = max(start, stop)
    return f"{start}:{start + own}"


def map_trials(bank: Bank, count: int, stretches: Collection[str]) -> list[Trial]:
    """A session's own triplets, and those that everybody gets."""
    [stretch], seed = stretches, bank.manifest["map"]["seed"]
    own = even_triplets(bank.task, bank.mapped, *_ends(stretch), seed)
    shared = random_triplets(bank.mapped, _MOST_REPEATED, generator(seed, REPEATED))
    parts = {MAP: own, REPEATED: shared[: _repeated(count)]}
    return [triplet_trial(bank, kind, rows) for kind in parts for rows in parts[kind].tolist()]


def _repeated(count: int) -> int:
    return min(count // _REPEATED_EVERY, _MOST_REPEATED)


def _ends(stretch: str) -> tuple[int, int]:
    start, stop = stretch.split(":")
    return int(start), int(stop)
