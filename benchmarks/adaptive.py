"""The figures of docs/results/adaptive.md: python benchmarks/adaptive.py [PART...]

The parts are people, obey, resemble, disobey, coverage, speed and frames. All but the
last read THINGS from COCOG_DATA; frames needs Xvfb and xdotool.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from cocog_analysis.replay.page import text
from cocog_analysis.replay.replaying import learning_curve, replay_files, sideless_prior
from cocog_analysis.replay.savings import COUNTS, Curves
from cocog_analysis.weights.fit import Z90, fit_weights
from cocog_analysis.weights.population import Answers, answers_of, shuffled_options
from cocog_run.selection.adaptive.candidates import Candidates
from cocog_run.selection.adaptive.curves import CurveLearner, Step
from cocog_run.selection.adaptive.model import chances, contrasts
from cocog_run.selection.adaptive.prior import default_prior
from cocog_run.selection.adaptive.selector import AdaptiveSelector
from cocog_run.selection.adaptive.weights import WeightLearner
from cocog_run.selection.settings import SelectionSettings
from cocog_run.session.session import Session, answer_all
from cocog_run.session.trials import Answered, Response, Trial
from cocog_stim.choice.rule import Choices, evidence, softmax, with_lapse
from cocog_stim.io.users.trials import read_choices

TASK, CANDIDATES = "odd-one-out", 10_000


def things(name):
    return Path(os.environ["COCOG_DATA"]) / "things" / name


def vice():
    return np.load(things("vice_42.npy")).astype(float)


def triplets(count, rng):
    drawn = rng.integers(1854, size=(count + 100, 3))
    return drawn[(drawn != np.roll(drawn, 1, axis=1)).all(axis=1)][:count]


def gaps(summary):
    return "  ".join(
        f"{count}: {one['value'] * 1e3:.1f} ({one['low'] * 1e3:.1f}, {one['high'] * 1e3:.1f})"
        for count, one in summary["advantage"].items()
        if count != "0"
    )


def people():
    files = (things(name) for name in ("vice_42.npy", "people_254.csv", "people_10.csv"))
    summary = replay_files(*files, seed=0)
    print(text(summary))
    print("random less adaptive, in thousandths:", gaps(summary))


class Observer:
    """Weights as `cocog simulate` draws them. A drift moves them within a session."""

    done = 0

    def __init__(self, concepts, rng, lapse=None, drift=0.0):
        self.concepts, self.rng = concepts, rng
        self.weights = rng.lognormal(0, 0.25, concepts.shape[1])
        self.change = rng.normal(0, drift, concepts.shape[1]) / 400
        self.lapse = 0.08 * rng.beta(2, 2) if lapse is None else lapse

    def chances(self, shown, done):
        weights = self.weights + np.minimum(done, 400)[:, None] * self.change
        logits = np.einsum("nok,nk->no", evidence(TASK, self.concepts, shown), weights)
        return with_lapse(softmax(logits), self.lapse)

    def answer(self, shown):
        return Choices(
            TASK, shown, self.rng.multinomial(1, self.chances(shown, np.arange(len(shown))))
        )

    def respond(self, trial):
        odds = self.chances(np.array([trial.stimuli], int), np.array([self.done]))[0]
        self.done += 1
        return Response(int(self.rng.choice(3, p=odds)))


class Resembling(Observer):
    """Drawn from the population that was fitted to real people, pulls included."""

    def __init__(self, concepts, rng, prior):
        self.concepts, self.rng = concepts, rng
        self.parameters = rng.multivariate_normal(prior.mean, prior.covariance)

    def chances(self, shown, done):
        return chances(contrasts(TASK, self.concepts, shown), self.parameters).T


def pooled(parts):
    names = np.repeat([f"{n:03d}" for n in range(len(parts))], [len(part) for part in parts])
    shown, votes = zip(*((part.triplets, part.votes) for part in parts), strict=True)
    return Choices(TASK, np.vstack(shown), np.vstack(votes), names)


def adaptive_session(concepts, prior, pool, count):
    """The plan and the selector of a session of `count` trials among the triplets in `pool`."""
    trials = [Trial(str(n), TASK, tuple(row)) for n, row in enumerate(pool.astype(str).tolist())]
    candidates = Candidates(TASK, [str(row) for row in range(len(concepts))], trials)
    learner = WeightLearner(TASK, concepts, pool, prior)
    settings = SelectionSettings(random_share=0)
    return AdaptiveSelector(trials[:count], candidates, learner.advise, settings, 0)


def adaptive_choices(concepts, prior, observer, count, candidates=CANDIDATES):
    selector = adaptive_session(concepts, prior, triplets(candidates, observer.rng), count)
    answers = answer_all(Session(selector), observer)
    votes = np.eye(3)[[answer.response.position for answer in answers]]
    return Choices(TASK, np.array([answer.trial.stimuli for answer in answers], int), votes)


def compare(concepts, draw, observers, most):
    """Learning curves against each observer's exact chances, at the end of any drift."""
    prior = sideless_prior(
        concepts, pooled([draw().answer(triplets(500, RNG)) for _ in range(250)]), 0
    )
    adaptive, random, longest = [], [], 1600
    for _ in range(observers):
        observer, tests = draw(), triplets(2000, RNG)
        truth = Answers(
            contrasts(TASK, concepts, tests), observer.chances(tests, np.full(2000, 400))
        )

        def curve(choices, counts, truth=truth):
            return learning_curve(prior, answers_of(choices, concepts, slice(None)), truth, counts)

        adaptive.append(
            curve(adaptive_choices(concepts, prior, observer, most), COUNTS[most >= COUNTS])
        )
        runs = [curve(observer.answer(triplets(longest, RNG)), COUNTS[:14]) for _ in range(3)]
        random.append(np.mean(runs, axis=0))
    summary = Curves(np.array(adaptive), np.array(random), np.full(observers, CANDIDATES)).summary(
        0
    )
    savings = [
        f"{count}: {summary['savings'][count]:.2f} ({low:.1f}, {high:.1f})"
        for count, (low, high) in summary["savings_intervals"].items()
    ]
    print("savings", *savings, "\n  random less adaptive:", gaps(summary), flush=True)


def obey():
    concepts = vice()
    compare(concepts, lambda: Observer(concepts, RNG), 40, 200)


def resemble():
    concepts = vice()
    choices = shuffled_options(read_choices(things("people_254.csv"), 1854), RNG)
    real = sideless_prior(concepts, choices, 0)
    compare(concepts, lambda: Resembling(concepts, RNG, real), 30, 100)


def disobey(observers=64, most=400):
    concepts = vice()
    noisy = concepts * RNG.lognormal(-0.045, 0.3, concepts.shape)
    compare(concepts, lambda: Observer(noisy, RNG, lapse=0.15, drift=0.2), observers, most)


def coverage():
    everything = vice()
    for count, trials, width, studies in ((8, 100, 8, 20), (30, 300, 42, 1)):
        concepts = everything[:, np.argsort(-everything.sum(axis=0))[:width]]
        for method in ("random", "adaptive"):
            hits = []
            for _ in range(studies):
                observers = [Observer(concepts, RNG) for _ in range(count)]
                choices = pooled(
                    [
                        one.answer(triplets(trials, RNG))
                        if method == "random"
                        else adaptive_choices(concepts, default_prior(width), one, trials, 1500)
                        for one in observers
                    ]
                )
                about = {"held_out": np.zeros(len(choices), bool), "space": "", "simulated": True}
                fit = fit_weights(choices, concepts, list(map(str, range(width))), seed=0, **about)
                errors = fit.means[:, :width] - [one.weights for one in observers]
                hits.append(np.abs(errors) < Z90 * fit.sds[:, :width])
            print(
                f"{count} x {trials} {method} trials, {width} concepts: {np.mean(hits):.1%}",
                flush=True,
            )


def speed():
    """Each of trials 801 to 1,100 is timed in CPU time, from the answer to the next trial."""
    concepts, pool = vice(), triplets(CANDIDATES, RNG)
    steps = [
        Step(f"c{n // 10}", n % 10 / 4.5 - 1, n // 10, 1000 + n // 10) for n in range(CANDIDATES)
    ]
    rows = np.array([[2000 + n, step.toward, step.away] for n, step in enumerate(steps)])
    trials = [
        Trial(str(n), "2afc", (b, c), a) for n, (a, b, c) in enumerate(rows.astype(str).tolist())
    ]
    candidates = Candidates("2afc", [str(row) for row in range(rows.max() + 1)], trials)
    advise, settings = CurveLearner("2afc", rows, steps).advise, SelectionSettings(random_share=0)
    selectors = {
        "weights": (
            adaptive_session(concepts, default_prior(42), pool, 1100),
            Observer(concepts, RNG).respond,
        ),
        "continua": (
            AdaptiveSelector(trials[:1100], candidates, advise, settings, 0),
            lambda *_: Response(int(RNG.integers(2))),
        ),
    }
    started = time.process_time()
    for _ in range(100):
        softmax(evidence(TASK, concepts, pool).sum(axis=-1))
    baseline = (time.process_time() - started) * 10
    print(f"baseline, the choice rule on the {CANDIDATES} candidates: {baseline:.1f} ms")
    for aim, (selector, respond) in selectors.items():
        answers, times = [], []
        for done in range(1100):
            started = time.process_time()
            trial = selector.select(answers)
            times.append(1e3 * (time.process_time() - started))
            answers.append(Answered(trial, respond(trial, done, 1100)))
        median, tail = np.percentile(times[800:], [50, 99])
        print(f"{aim}: median {median:.1f} ms, 99% {tail:.1f} ms ({tail / baseline:.2f} baselines)")


def frames():
    """Sessions in a real window, fixed and adaptive in turn, with the same 60 main trials."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from screen import open_screen
    from toy import logged, toy_study

    session = "session: {repeats: 1, fixation: 0.15, practice: no, catch_every: 0, break_every: 0}"
    with TemporaryDirectory() as scratch, open_screen(Path(scratch)) as screen:
        for number, method in enumerate(["fixed", "adaptive", "adaptive", "fixed"]):
            settings = f"{session}\nselection: {{method: {method}}}"
            study = toy_study(Path(scratch, str(number)), TASK, settings, continua=12)
            child = screen.start("run", study.folder, "--participant", "p", "--windowed")
            screen.page()
            while child.poll() is None:
                screen.do("key", "space", "Left")
                time.sleep(0.4)
            screen.finish()
            lines = logged(study)
            late, drawn = (
                sum(one["details"][key] for one in lines) for key in ("late_frames", "frames")
            )
            missed = sum(line["decision"]["by"] == "fallback" for line in lines)
            print(
                f"{method}: {late} late of {drawn} frames, {len(lines)} trials, {missed} fallbacks"
            )


if __name__ == "__main__":
    every = (people, obey, resemble, disobey, coverage, speed, frames)
    parts = {part.__name__: part for part in every}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            RNG = np.random.default_rng(0)
            print(f"== {name}", flush=True)
            parts[name]()
