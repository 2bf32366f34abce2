"""The figures of docs/results/maps.md: python benchmarks/maps.py [materials] [PART...]

The parts are random, adaptive, forecast, scale and choosing. The first three read `shoes` from
COCOG_DATA, or `materials`, which is the one to tune on. cblearn asks for NumPy 1 but runs on 2:

    pip install scikit-learn sparse && pip install --no-deps cblearn==0.4.0
"""

import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from cocog import Study
from cocog_analysis.maps.fit import Pictures, make_map
from cocog_run.selection.group.planner import CANDIDATES, EFFORT
from cocog_run.session.enrolment import enrol
from cocog_run.session.log import LogWriter
from cocog_run.session.session import Session
from cocog_run.session.trials import Response
from cocog_stim.backbones import embed_files
from cocog_stim.choice.rule import option_pairs
from cocog_stim.choice.scores import accuracy
from cocog_stim.io.users.trials import Answers, read_choices
from cocog_stim.maps.design import most_informative
from cocog_stim.maps.model import BACKBONES, Kernel, squared_distances
from cocog_stim.maps.posterior import fit_map
from cocog_stim.spaces.stimuli import gather
from mapping import answered, planted, write_map_bank

NAME = "materials" if "materials" in sys.argv else "shoes"
SEEDS, BATCH, RANDOM_SHARE = range(5), 25, 0.1


@cache
def data():
    """The features, a pool of single answers that may be asked, and the test triplets."""
    folder = Path(os.environ["COCOG_DATA"]) / NAME
    stimuli = gather(None, folder / "images", folder / "items.txt", "")
    file, tested = ("triplets.csv", 20_000) if NAME == "shoes" else ("train.csv", 5000)
    every = read_choices(folder / file, len(stimuli))
    rng = np.random.default_rng(0)
    order = rng.permutation(len(every))
    pool = every.take(order[tested:])
    votes = rng.multinomial(1, pool.votes / pool.votes.sum(axis=1, keepdims=True, dtype=float))
    features = {name: embed_files(name, stimuli.paths) for name in BACKBONES}
    return features, replace(pool, votes=votes), every.take(order[:tested])


def drawn(count, rng):
    pool = data()[1]
    return pool.take(rng.choice(len(pool), count, replace=False))


def kernel_of(order=slice(None)):
    return Kernel.of([rows[order] for rows in data()[0].values()])


def by_distance(squared, test):
    """Maps are scored by their matrix, as a user would score similarity.csv."""
    return 100 * accuracy(test, -squared[*option_pairs(test.task, test.triplets).T].T)


def ours(choices, kernel, rng):
    count = len(next(iter(data()[0].values())))
    return by_distance(fit_map(choices, count, kernel, rng).dissimilarities, data()[2])


def theirs(name, dimensions, choices, count, seed):
    from cblearn import embedding

    first = choices.votes[:, :1] > 0
    near_first = np.where(first, choices.triplets, choices.triplets[:, [0, 2, 1]])
    model = getattr(embedding, name)(dimensions, random_state=seed)
    return squared_distances(model.fit(near_first, n_objects=count).embedding_)


def random():
    count, test = len(kernel_of().axes), data()[2]
    print(f"the backbones with no trials: {by_distance(kernel_of().squared, test):.1f}")
    rows = []
    for trials in (300, 1000, 3000, 10_000):
        for seed in SEEDS:
            choices = drawn(trials, rng := np.random.default_rng([trials, seed]))
            kernels = {"prior": kernel_of(), "alone": None}
            kernels["shuffled"] = kernel_of(rng.permutation(count))
            row = {name: ours(choices, kernel, rng) for name, kernel in kernels.items()}
            for name in ("SOE", "TSTE", "CKL"):
                for d in (2, 4):
                    row[f"{name}{d}"] = by_distance(theirs(name, d, choices, count, seed), test)
            rows.append({"trials": trials, **row})
    means = pd.DataFrame(rows).groupby("trials").mean()
    print(means.assign(cblearn=means.iloc[:, 3:].max(axis=1)).round(1).to_string())


def collect(chosen, flipped, seed, counts):
    """Accuracy after so many trials. As in a session, the selector is kept from the random ones."""
    pool, kernel, rng = data()[1], kernel_of(), np.random.default_rng([1, seed])
    flips = rng.random((len(pool), 1)) < flipped
    pool = replace(pool, votes=np.where(flips, pool.votes[:, ::-1], pool.votes))
    free, asked, seen, fit = rng.permutation(len(pool)).tolist(), [], [], None
    while len(asked) < counts[-1]:
        at_random = rng.binomial(BATCH, RANDOM_SHARE) if chosen else BATCH
        asked += [free.pop() for _ in range(at_random)]
        if chosen:
            effort = EFFORT if fit else 3 * EFFORT
            known = pool.take(np.array(seen, int))
            fit = fit_map(known, len(kernel.axes), kernel, rng, start=fit, effort=effort)
            places = rng.choice(len(free), CANDIDATES, replace=False)
            candidates = pool.triplets[[free[at] for at in places]]
            best = places[most_informative(fit, candidates, BATCH - at_random)]
            picks = [free.pop(at) for at in sorted(best, reverse=True)]
            asked, seen = asked + picks, seen + picks
    return [ours(pool.take(np.array(asked[:count])), kernel, rng) for count in counts]


def adaptive():
    for flipped, counts in ((0, (100, 300, 500, 750)), (0.15, (50, 100, 300, 750, 1500, 3000))):
        both = np.array([[collect(way, flipped, n, counts) for n in SEEDS] for way in (0, 1)])
        error = (both[1] - both[0]).std(axis=0, ddof=1) / len(SEEDS) ** 0.5
        table = pd.DataFrame([*both.mean(axis=1), error], ["random", "adaptive", "SE"], counts)
        print(f"{flipped:.0%} flipped\n{table.round(1).to_string()}")


def forecast():
    features, kernel = data()[0], kernel_of()
    pictures = Pictures([str(n) for n in range(len(kernel.axes))], [], features)
    for trials in (300, 1000, 3000):
        pairs = []
        for seed in SEEDS:
            more = drawn(2 * trials, rng := np.random.default_rng([2, trials, seed]))
            answers = Answers(more.take(np.arange(trials)), np.zeros(trials, bool), False)
            made = make_map(answers, pictures, behaviour_only=False, seed=seed)
            pairs.append([100 * made.forecast.accuracy[2 * trials], ours(more, kernel, rng)])
        (told, found), errors = np.mean(pairs, axis=0), abs(np.subtract(*np.transpose(pairs)))
        print(f"from {trials}: forecast {told:.1f}, found {found:.1f}; errors {errors.round(1)}")


def large(name):
    """A million simulated answers on 2,000 pictures that have 8 dimensions."""
    rng = np.random.default_rng(0)
    points = planted(2000, np.linspace(3, 1, 8), rng)
    choices, test = (answered(points, "2afc", count, rng) for count in (10**6, 20_000))
    features = {"": np.c_[points + rng.normal(size=points.shape), rng.normal(size=(2000, 760))]}
    began = time.process_time()
    if name == "fit":
        apart = fit_map(choices, 2000, Kernel.of([features[""]]), rng).dissimilarities
    elif name == "fit with checks":
        answers = Answers(choices, np.zeros(len(choices), bool), True)
        pictures = Pictures([str(n) for n in range(2000)], [], features)
        apart = make_map(answers, pictures, behaviour_only=False, seed=0).posterior.dissimilarities
    else:
        apart = theirs(name, 8, choices, 2000, 0)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / 1e6, by_distance(apart, test)


def scale():
    found = {}
    for name in ("fit", "fit with checks", "SOE", "TSTE", "CKL"):
        with ProcessPoolExecutor(1) as own:
            found[name] = own.submit(large, name).result()
        print(name, "{:.0f} CPU-s, {:.1f} GB, {:.1f}%".format(*found[name]), flush=True)
    fastest = min(found[name][0] for name in ("SOE", "TSTE", "CKL"))
    print("times cblearn's fastest:", [round(one[0] / fastest, 2) for one in found.values()][:2])


def choosing():
    """50 sessions on 2,000 pictures give 50 answers a second, with refits in the background."""
    for method in ("fixed", "adaptive"):
        with TemporaryDirectory() as scratch, ExitStack() as stack:
            write_map_bank(Path(scratch), 2000, f"selection: {{method: {method}}}")
            experiment, headers, sessions = Study.open(scratch)._experiment(), [], []
            experiment.folder.mkdir()
            for n in range(50):
                header, plan = enrol(experiment, f"p{n}", 1, None, headers, simulated=False)
                selector = stack.enter_context(experiment.selector(plan, header))
                log = stack.enter_context(LogWriter(experiment.folder, header, 0, False))
                headers.append(header), sessions.append(Session(selector, log=log))
            waits = []
            for session in sessions * 60:
                began = time.perf_counter()
                asked = session.current()
                waits.append(1000 * (time.perf_counter() - began))
                session.submit(asked.number, Response(0, 1.0))
                time.sleep(0.02)
            made = pd.DataFrame(one.trial.decision for s in sessions for one in s.answers)
        print(method, "median {:.2f} ms, 99% {:.2f} ms".format(*np.quantile(waits, [0.5, 0.99])))
    print(made["by"].value_counts().to_dict(), made["answers"].nunique(), "different fits")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (random, adaptive, forecast, scale, choosing)}
    for name in [one for one in sys.argv[1:] if one != NAME] or parts:
        parts[name]()
        sys.stdout.flush()
