"""How many participants and trials does a study need to find an effect of a given size?

Thousands of simulated studies go through the real schedule and session loop at once. Each is
tested by the mean slope of choice on level, against an error that allows for both participants
and continua. The test's threshold comes from separate studies with no effect, which gives it the
nominal false-positive rate in any design; further such studies then measure that rate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from cocog_run.frontends.simulated import sides
from cocog_run.selection.fixed import Schedule
from cocog_run.session.schedule import deal_groups, plan_session, repeats_of
from cocog_run.session.session import Session, answer_all
from cocog_run.session.trials import Response, Trial
from cocog_run.settings import SessionSettings
from cocog_run.simulation import SimulationSettings
from cocog_stim.bank.store import Bank
from cocog_stim.choice.rule import softmax, with_lapse
from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import track
from cocog_stim.core.seeds import generator

ALPHA, WANTED = 0.05, 0.8
SIZES = (2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 50, 60)


@dataclass(frozen=True)
class Effect:
    """The population's `slope`, and the standard deviations of slopes around it."""

    slope: float
    participant_sd: float
    continuum_sd: float


@dataclass(frozen=True)
class PowerCurve:
    """Power and false positives for each number of `participants`, with so many `trials` each."""

    repeats: int
    trials: int
    participants: list[int]
    power: list[float]
    false_positives: list[float]

    @property
    def needed(self) -> int | None:
        enough = (
            n for n, power in zip(self.participants, self.power, strict=True) if power >= WANTED
        )
        return next(enough, None)


@dataclass(frozen=True)
class Power:
    """The first of the `curves` is for the study's own number of repeats."""

    effect: Effect
    curves: list[PowerCurve]
    replicates: int

    @property
    def sentence(self) -> str:
        slope, own = self.effect.slope, self.curves[0]
        if slope == 0:
            rate = np.mean([rate for curve in self.curves for rate in curve.power])
            return (
                f"With no effect, {rate:.1%} of simulated studies find one (nominal: {ALPHA:.0%})."
            )
        low, high = expit([-slope, slope])

        def need(curve: PowerCurve) -> str:
            return str(curve.needed or f"more than {curve.participants[-1]}")

        others = ", and ".join(f"{need(one)} with {one.trials} trials" for one in self.curves[1:])
        limited = "" if own.needed else " More continua may help more than more participants."
        return (
            f"For {WANTED:.0%} power to find a slope of {slope:g} (choices going from {low:.0%} to "
            f"{high:.0%} along a continuum), this study needs {need(own)} participants with its "
            f"{own.trials} main trials each; {others}. This is by simulation of a 5% test; the "
            f"report's Bayesian verdict is somewhat more cautious.{limited}"
        )

    def summary(self) -> dict[str, Any]:
        return {
            "simulated": True,
            "sentence": self.sentence,
            "participants": self.curves[0].needed,
            "trials": self.curves[0].trials,
            "alpha": ALPHA,
            **asdict(self),
        }


def testable_trials(bank: Bank) -> pd.DataFrame:
    """The main trials of real continua with several levels, and `probe_logit` for each."""
    trials = bank.trials[(bank.trials["kind"] == "main") & (bank.trials["continuum"] != "")]
    trials = trials[trials["control"] == ""] if "control" in trials else trials
    trials = trials[trials.groupby("continuum")["level"].transform("nunique") > 1]
    if trials.empty:
        raise CocogError("A power analysis needs a bank with continua of several levels.")
    options = trials[["option_1", "option_2", "option_3"]].to_numpy()
    chances = trials[["p_1", "p_2", "p_3"]].fillna(0).to_numpy()
    probe = np.clip((chances * (options == trials[["probe"]].to_numpy())).sum(axis=1), 1e-6, 0.99)
    centred = trials["level"] - trials.groupby("continuum")["level"].transform("mean")
    return trials.assign(
        probe_logit=np.log(2 * probe / (1 - probe)),
        weight=centred / (centred**2).groupby(trials["continuum"]).transform("sum"),
    )


class _Crowd:
    """One participant in every simulated study at once, who keeps a slope for each continuum."""

    def __init__(
        self,
        design: dict[str, dict[str, Any]],
        slopes: dict[str, np.ndarray],
        population: SimulationSettings,
        rng: np.random.Generator,
    ) -> None:
        studies = len(next(iter(slopes.values())))
        self._design, self._slopes, self._rng = design, slopes, rng
        self._lapse = 2 * population.lapse * rng.beta(2, 2, (studies, 1))
        self._bias = rng.normal(0, population.side_bias, studies)
        self._known: dict[tuple[str, ...], np.ndarray] = {}
        self.scores = {name: np.zeros(studies) for name in slopes}

    def respond(self, trial: Trial) -> Response:
        row = self._design.get(trial.name)
        if row is None:
            return Response()
        signs = np.array(
            [(name == row["toward"]) - (name == row["away"]) for name in trial.options]
        )
        if trial.stimuli not in self._known:
            logits = np.outer(signs, self._slopes[row["continuum"]]) * row["level"] / 2
            logits += np.outer(sides(len(signs)), self._bias)
            logits[signs == 0] += row["probe_logit"]
            self._known[trial.stimuli] = with_lapse(softmax(logits.T), self._lapse).T.cumsum(axis=0)
        bounds = self._known[trial.stimuli][:-1]
        positions = (self._rng.random(bounds.shape[1]) > bounds).sum(axis=0)
        self.scores[row["continuum"]] += row["weight"] * signs[positions]
        return Response(int(positions[0]))


class SlopeTest:
    """The t statistic of the mean of scores that are crossed by participant and continuum."""

    def __init__(self) -> None:
        self._people: list[tuple[int, np.ndarray]] = []
        self._continua: dict[str, tuple[int, np.ndarray]] = {}
        self._squares: Any = 0

    def add(self, scores: dict[str, np.ndarray]) -> None:
        """Take in one more participant's score on each continuum that they saw."""
        if scores:
            self._people.append((len(scores), np.sum(list(scores.values()), axis=0)))
        for name, score in scores.items():
            count, total = self._continua.get(name, (0, np.zeros_like(score)))
            self._continua[name] = (count + 1, total + score)
            self._squares = self._squares + score**2

    @property
    def started(self) -> bool:
        return bool(self._people)

    def statistic(self) -> np.ndarray:
        cells = sum(count for count, _ in self._people)
        mean = np.sum([total for _, total in self._people], axis=0) / cells
        single = (self._squares / cells - mean**2) / max(cells - 1, 1)

        def clustered(groups: Sequence[tuple[int, np.ndarray]]) -> np.ndarray:
            if len(groups) < 2:
                return single
            spread = np.sum([(total - count * mean) ** 2 for count, total in groups], axis=0)
            return spread / cells**2 * len(groups) / (len(groups) - 1)

        people, continua = clustered(self._people), clustered(list(self._continua.values()))
        variance = np.maximum.reduce([people + continua - single, people, continua])
        return mean / np.sqrt(np.maximum(variance, 1e-12))


def _sessions(
    bank: Bank, settings: SessionSettings, rng: np.random.Generator
) -> Iterator[tuple[list[str], list[Trial]]]:
    """The share of the bank and the plan of one participant after another."""
    used: dict[str, list[str]] = {name: [] for name in settings.conditions or [""]}
    for condition in cycle(used):
        groups = deal_groups(bank, settings, condition, used[condition], rng)
        used[condition] += groups
        yield groups, plan_session(bank, settings, groups, rng)


def _curve(
    bank: Bank,
    settings: SessionSettings,
    population: SimulationSettings,
    effect: Effect,
    replicates: int,
    rng: np.random.Generator,
) -> PowerCurve:
    design = testable_trials(bank)
    rows = design.to_dict("index")
    # The studies with the effect, those that measure false positives, and those that set the bar.
    means = np.repeat([effect.slope, 0, 0, 0], replicates)
    continua = {
        name: rng.normal(means, effect.continuum_sd) for name in design["continuum"].unique()
    }
    test, sizes, power, false, lengths = SlopeTest(), [], [], [], []
    for count, (groups, plan) in enumerate(_sessions(bank, settings, rng), 1):
        own = rng.normal(0, effect.participant_sd, len(means))
        slopes = {name: continua[name] + own for name in groups if name in continua}
        lengths.append(sum(trial.kind == "main" for trial in plan))
        if slopes:
            crowd = _Crowd(rows, slopes, population, rng)
            answer_all(Session(Schedule(plan)), crowd)
            test.add(crowd.scores)
        if count in SIZES and test.started:
            found, spare, null = np.split(np.abs(test.statistic()), [replicates, 2 * replicates])
            bar = np.quantile(null, 1 - ALPHA)
            sizes.append(count)
            power.append(float((found > bar).mean()))
            false.append(float((spare > bar).mean()))
        if count == SIZES[-1] or (power and power[-1] > 0.98):
            break
    return PowerCurve(repeats_of(settings, bank.task), max(lengths), sizes, power, false)


def simulate_power(
    bank: Bank,
    settings: SessionSettings,
    population: SimulationSettings,
    effect: Effect,
    *,
    seed: int,
    replicates: int = 2000,
) -> Power:
    """Power with the study's own number of repeats, with half as many and with twice as many."""
    own = repeats_of(settings, bank.task)
    curves = [
        _curve(
            bank,
            settings.model_copy(update={"repeats": repeats}),
            population,
            effect,
            replicates,
            generator(seed, "power", repeats),
        )
        for repeats in track(dict.fromkeys([own, -(-own // 2), 2 * own]), "Simulating studies")
    ]
    return Power(effect, curves, replicates)
