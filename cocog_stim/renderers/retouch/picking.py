"""Pick the photos on which a concept moves furthest, and the references to go with each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice, repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit, logit

from cocog_stim.continua.picking import Job, Pick, PoolPicker, Wish
from cocog_stim.continua.pool import Photos
from cocog_stim.core.seeds import derive_seed, generator
from cocog_stim.renderers.retouch.route import JOIN, Route, Survey

if TYPE_CHECKING:
    from cocog_stim.renderers.retouch.workshop import Workshop

SURVEYED, SURVEYED_EACH = 40, 8
"""So many photos of a pool are tried out: in all, or for each continuum if that is more."""
REFUSALS_EACH = 2
"""An entry gives up after so many refused photos for each continuum that it asks for."""
_ENDS = 150


class _Found(NamedTuple):
    row: int
    key: str
    routes: list[Route]
    """One or, in a grid, one for each concept."""


def surveyed(pool: int, continua: int) -> int:
    return min(pool, max(SURVEYED, SURVEYED_EACH * continua))


class RoutePicker(PoolPicker):
    repeats = False

    def __init__(self, workshop: "Workshop", photos: Photos, levels: int, seed: int) -> None:
        super().__init__(photos)
        self._workshop, self._levels, self._seed = workshop, levels, seed
        self._order = generator(seed, "survey").permutation(len(photos.names)).tolist()
        self._taken: set[tuple[int, tuple[int, ...]]] = set()
        self._concept_uses: Counter[int] = Counter()
        self._asked: set[str] = set()

    def prefers_between(self, references: Sequence[int]) -> bool:
        return False

    def use(self, pick: Pick) -> None:
        assert pick.query is not None
        self.shown[[pick.query, *pick.references]] = True

    def picks(self, wish: Wish) -> Iterator[Pick | None]:
        found = self._routes(wish)
        first = list(islice(found, wish.count))
        siblings, misfits = list(filter(None, first)), 0
        for one in chain(first, found):
            if one is None:
                yield None
                continue
            if pick := self._pick(one, siblings, wish):
                yield pick
            if not pick or abs(wish.levels(pick)).max() > 1:
                misfits += 1
                if wish.query is not None or misfits > REFUSALS_EACH * wish.count:
                    return

    def _routes(self, wish: Wish) -> Iterator[_Found | None]:
        """Accepted routes, the most promising first, and None for each that is still to be made."""
        names, shop = self._photos.names, self._workshop
        rows = [row for row in self._order if row not in wish.references]
        rows = rows[: surveyed(len(rows), wish.count)] if wish.query is None else [wish.query]
        surveys = {row: shop.survey(names[row]) for row in rows}
        for row in (row for row in rows if surveys[row] is None):
            self._ask(names[row], Job("Finding the objects", partial(shop.make_survey, names[row])))
        if None in surveys.values():
            yield from repeat(None)
        clear = {row: survey for row, survey in surveys.items() if survey and not survey.refusal}
        if not clear:
            self.refused |= {names[row]: one.refusal for row, one in surveys.items() if one}
            return
        falling, refusals = list(wish.falling) if wish.between else [], 0
        for row, rising, variant in self._ranked(wish, clear, falling):
            seed = derive_seed(self._seed, "retouch", names[row], variant)
            aims = _aims(wish, rising)
            orders = [
                shop.order(names[row], one, falling, seed, self._levels, wish.sham) for one in aims
            ]
            routes = [shop.route(order.key) for order in orders]
            if refused := next((route for route in routes if route and route.refusal), None):
                moving = ", ".join(shop.space.labels[key] for key in refused.keys)
                self.refused[f"{moving} on {names[row]}"] = refused.refusal
                refusals += 1
                if wish.query is not None or refusals > REFUSALS_EACH * wish.count * len(aims):
                    return
            elif None in routes:
                order = orders[routes.index(None)]
                self._ask(order.key, Job("Retouching", partial(shop.make_route, order)))
                yield None
            else:
                yield _Found(row, JOIN.join(one.key for one in orders), list(filter(None, routes)))

    def _ask(self, name: str, job: Job) -> None:
        if name not in self._asked:
            self._asked.add(name)
            self.jobs.append(job)

    def _ranked(
        self, wish: Wish, surveys: dict[int, Survey], falling: list[int]
    ) -> Iterator[tuple[int, tuple[int, ...], int]]:
        """Photos with their rising concepts and a variant's number, the most promising first.

        A photo that the entry names has endless variants.
        """
        singles = [(key,) for key in range(self._concepts.shape[1]) if key not in wish.falling]
        options = [tuple(wish.rising)] if wish.rising else singles
        if wish.references:
            lead = np.subtract(*self._concepts[list(wish.references)[::-1]])
            options = [one for one in options if lead[list(one)].min() > 0]
        promises = {
            (row, rising): min(
                self._workshop.promise(survey, one, falling) for one in _aims(wish, rising)
            )
            for row, survey in surveys.items()
            for rising in options
        }
        while promises:
            best = max(
                promises, key=lambda one: promises[one] / (1 + self._concept_uses[one[1][0]])
            )
            del promises[best]
            if wish.query is not None:
                yield from ((*best, variant) for variant in count())
            if (taken := (best[0], (*best[1], *falling))) not in self._taken:
                self._taken.add(taken)
                self._concept_uses[best[1][0]] += 1
                yield *best, 0

    def _pick(self, found: _Found, siblings: Sequence[_Found], wish: Wish) -> Pick | None:
        """The references are other photos: as they are, or at an end of their own continuum.

        So even a pool in which no photo is green has a green reference.
        """
        if wish.crossed:
            return _grid(found, wish.steps)
        [own] = found.routes
        plain = wish.references or range(len(self._concepts))
        options = [(row, "", self._concepts[row]) for row in plain]
        for row, key, [route] in () if wish.references else siblings:
            options += [(row, key, end.astype(float)) for end in route.concepts[[0, -1]]]
        rows, keys, concepts = zip(*(one for one in options if one[0] != found.row), strict=True)
        if not (pair := _best_pair(own, np.array(concepts), self.shown[list(rows)], wish)):
            return None
        a, b = pair
        line = replace(own.line, first=concepts[a], second=concepts[b])
        levels = () if wish.probabilities else tuple(own.levels(wish.steps).tolist())
        return Pick(
            line,
            found.row,
            (rows[a], rows[b]),
            route=found.key,
            levels=levels,
            reference_routes=(keys[a], keys[b]),
        )


def _aims(wish: Wish, rising: tuple[int, ...]) -> list[tuple[int, ...]]:
    return [(key,) for key in rising] if wish.crossed else [rising]


def _grid(found: _Found, steps: int) -> Pick:
    lines = [route.line for route in found.routes]
    centre, keys = lines[0].centre.copy(), tuple(line.concept for line in lines)
    centre[list(keys)] = [line.centre[line.concept] for line in lines]
    line = replace(lines[0], centre=centre, step=np.sum([one.step for one in lines], 0), keys=keys)
    axes = tuple(tuple(route.levels(steps).tolist()) for route in found.routes)
    return Pick(line, found.row, route=found.key, axes=axes)


def _best_pair(
    route: Route, concepts: np.ndarray, shown: np.ndarray, wish: Wish
) -> tuple[int, ...]:
    """The two of `concepts` between which a route moves the choice most, by its own concepts."""
    line = route.line
    own, level = concepts @ line.step, concepts @ line.centre
    rest = concepts @ ((route.concepts[-1] - route.concepts[0]) / 2) - own
    order = np.argsort(own, kind="stable")
    first, second = order[:_ENDS, None], order[None, -_ENDS:]
    if wish.references:
        first, second = np.arange(2).reshape(2, 1, 1)
    middle, half = level[second] - level[first], own[second] - own[first]
    share = abs(half) / (abs(half) + abs(rest[second] - rest[first]) + 1e-9)
    # References that are much alike would always leave the query as the odd one out.
    alike = concepts[first[:, 0]] @ concepts[second[0]].T
    apart = expit(np.logaddexp(level[first], level[second]) - alike)
    scores = (expit(middle + half) - expit(middle - half)) * share * apart
    scores *= abs(half) / (abs(half).max() + 1e-9)  # people must see the concept in the pair
    scores *= 0.8 ** (shown[first].astype(int) + shown[second])
    if wish.probabilities:
        lowest, *_, highest = logit(wish.probabilities)
        scores += (middle - half < lowest) & (middle + half > highest)
    for key in {*line.keys, *wish.falling}:
        sign = -1 if key in wish.falling else 1
        scores[sign * (concepts[second, key] - concepts[first, key]) <= 0] = -np.inf
    low, high = np.unravel_index(scores.argmax(), scores.shape)
    return (int(first[low, 0]), int(second[0, high])) if np.isfinite(scores.max()) else ()
