"""Accuracy, interpretability and cost of the concept encoder.

python benchmarks/encoder.py [PART...], with COCOG_DATA naming the folder of public data.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import combinations, count
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.optimize import linear_sum_assignment
from torch import nn

from cocog_stim.choice.rule import probabilities
from cocog_stim.choice.scores import accuracy, score
from cocog_stim.core.seeds import generator
from cocog_stim.io.tables import write_table
from cocog_stim.io.users.trials import read_choices
from cocog_stim.spaces.fitting.fit import Recipe, fit_choices, fit_embedding
from cocog_stim.spaces.fitting.objectives import choice_loss, validation_trials
from cocog_stim.spaces.recipes import things
from cocog_stim.spaces.space import Space
from cocog_stim.spaces.stimuli import gather, read_array

DATA = Path(os.environ["COCOG_DATA"])
THINGS, MATERIALS, SEEDS = DATA / "things", DATA / "materials", (0, 1, 2)
CLIP, VICE = read_array(THINGS / "clip_vit_b32.npy"), read_array(THINGS / "vice_42.npy")
TRAIN, TEST = (read_choices(THINGS / name, len(CLIP)) for name in ("train.csv", "test.csv"))


def reproducibility(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each concept's correlation with its partner in a second fit, or 0 if none is left for it.

    Both are (stimuli, concepts). No concept serves as the partner of two.
    """
    correlations = np.corrcoef(first.T, second.T)[: first.shape[1], first.shape[1] :]
    own, partners = linear_sum_assignment(correlations, maximize=True)
    matched = np.zeros(first.shape[1])
    matched[own] = correlations[own, partners]
    return matched


def row(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


def scored(choices, concepts):
    return score(choices, probabilities(choices.task, concepts, choices.triplets), seed=0)


def worded(scores):
    right = scores.accuracy
    return (
        f"{right.value:.2%} ({right.low:.1%} to {right.high:.1%}), log loss "
        f"{scores.log_loss.value:.4f}, calibration error {scores.calibration_error:.1%}"
    )


def mean_of(values, form=".2%"):
    return f"{np.mean(values):{form}} ({', '.join(format(value, form) for value in values)})"


def defaults():
    """The default fit, in three seeds."""
    fits = [fit_choices(CLIP, TRAIN, Recipe(seed=seed)).project(CLIP) for seed in SEEDS]
    scores, pairs = [scored(TEST, fit) for fit in fits], np.triu_indices(len(CLIP), 1)
    row("test.csv", mean_of([one.accuracy.value for one in scores]))
    row("MLP, behaviour", worded(scores[0]))
    row("VICE", worded(scored(TEST, VICE)))
    row("noise ceiling", f"{scores[0].ceiling.lower:.2%} to {scores[0].ceiling.upper:.2%}")
    alike = [np.corrcoef((fit @ fit.T)[pairs], (VICE @ VICE.T)[pairs])[0, 1] for fit in fits]
    row("correlation with VICE's similarities", mean_of(alike, ".4f"))
    row("concepts kept", [fit.shape[1] for fit in fits])
    for name, some in (("", fits), ("VICE: ", [VICE])):
        row(f"{name}values of zero", mean_of([(fit == 0).mean() for fit in some], ".0%"))
        row(f"{name}values below 0.1", mean_of([(fit < 0.1).mean() for fit in some], ".0%"))
    matched = [reproducibility(*two) for two in combinations(fits, 2)]
    row("median r across seeds", mean_of([np.median(r) for r in matched], ".2f"))
    row("concepts with r above 0.8", mean_of([(r > 0.8).mean() for r in matched], ".0%"))


def variants():
    linear = Recipe(projector="linear")
    for name, space in {
        "linear, behaviour": fit_choices(CLIP, TRAIN, linear),
        "linear, embedding": fit_embedding(CLIP, VICE, linear),
        "MLP, embedding": fit_embedding(CLIP, VICE, Recipe()),
    }.items():
        row(name, worded(scored(TEST, space.project(CLIP))))


def unseen():
    """Train without a third of the objects, and test on the triplets among them.

    Settings were chosen on third 1, so thirds 0 and 2 are the result.
    """
    thirds = (np.random.default_rng(1).permutation(len(CLIP)) % 3)[TRAIN.triplets]
    for third in range(3):
        train, test = TRAIN.take((thirds != third).all(1)), TRAIN.take((thirds == third).all(1))
        space = fit_choices(CLIP, train, Recipe(seed=third))
        row(f"unseen third {third}, {len(test)} trials", worded(scored(test, space.project(CLIP))))


def materials():
    features = gather(None, MATERIALS / "images", MATERIALS / "items.txt", "").embedded()[1]
    train, test = (read_choices(MATERIALS / name, 100) for name in ("train.csv", "test.csv"))
    fits = [fit_choices(features, train, Recipe(seed=seed)) for seed in SEEDS]
    scores = [scored(test, fit.project(features)) for fit in fits]
    row("materials, majority", mean_of([one.ceiling.majority for one in scores]))
    row("materials, single votes", mean_of([one.accuracy.value for one in scores]))


def small():
    """Each photo is read by a space that knew neither it nor its object's profile."""
    (features, rows), spose = things.read_photos(THINGS), read_array(THINGS / "spose_49.npy")
    rows, folds = np.array(rows), np.random.default_rng(0).permutation(len(rows)) % 10
    ours, ridge = np.zeros((2, *spose.shape))
    for fold in range(10):
        new, targets = folds == fold, spose[rows[folds != fold]]
        weights = things.fit_weights(features[~new], targets, np.delete(spose, rows[new], 0), 0)
        ours[rows[new]] = Space("", list(things.LABELS), weights).project(features[new])
        inputs = features - features[~new].mean(0)
        gram = inputs @ inputs[~new].T
        penalised = gram[~new] + 0.5 * gram[~new].diagonal().mean() * np.eye(len(targets))
        ridge[rows[new]] = gram[new] @ np.linalg.solve(penalised, targets - targets.mean(0))
        ridge[rows[new]] += targets.mean(0)
    among = TRAIN.take(np.isin(TRAIN.triplets, rows).all(axis=1))
    row(f"things-small, {len(among)} trials", worded(scored(among, ours)))
    row("plain ridge", worded(scored(among, ridge.clip(0))))
    chances = probabilities(among.task, spose, among.triplets)
    row("SPoSE itself", f"{accuracy(among, chances):.2%}")


def race():
    """CPU time to the best validation loss of an MLP that is trained on 512 trials a step."""
    held = validation_trials(TRAIN, None, generator(0, "validation"))
    validate = choice_loss(TRAIN.take(held), torch.device("cpu"))
    triplets = torch.from_numpy(TRAIN.triplets[~held]).long()
    inputs = torch.from_numpy((CLIP - CLIP.mean(0)) / CLIP.std(0))
    torch.manual_seed(0)
    layers = [nn.Linear(512, 512), nn.GELU(), nn.Dropout(0.3), nn.Linear(512, 42), nn.Softplus()]
    network = nn.Sequential(*layers)
    optimiser, trace, spent = torch.optim.Adam(network.parameters(), 1e-3), [], 0
    for quarter in count():
        if quarter % 4 == 0:
            quarters = triplets[torch.randperm(len(triplets))].chunk(4)
        start = time.process_time()
        for batch in quarters[quarter % 4].split(512):
            a, b, odd = network.train()(inputs[batch]).unbind(1)
            logits = torch.stack([(b * odd).sum(1), (a * odd).sum(1), (a * b).sum(1)])
            optimiser.zero_grad()
            (0.001 * a.sum(1) - logits.log_softmax(0)[2]).mean().backward()
            optimiser.step()
        spent += time.process_time() - start
        with torch.no_grad():
            trace.append((float(validate(network.eval()(inputs))), spent, quarter))
        if quarter - min(trace)[2] >= 6:
            break
    (best, slow, quarter), ours, start = min(trace), [], time.process_time()
    fit_choices(CLIP, TRAIN, Recipe(), watch=lambda loss: ours.append((time.process_time(), loss)))
    fast = next(when for when, loss in ours if loss <= best) - start
    row("mini-batches at best", f"{best:.4f} after {(quarter + 1) / 4} epochs and {slow:.0f} s")
    row("the default fit", f"there after {fast:.1f} s, {slow / fast:.1f} times sooner")
    row("its own best", f"{min(loss for _, loss in ours):.4f}")


def command(features, choices):
    """CPU seconds on one thread, and peak gigabytes, of the whole `cocog space fit`."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "F.npy"), features)
        write_table(pd.DataFrame(choices, columns=["a", "b", "odd"]), Path(folder, "T.csv"))
        inputs = ["--features", f"{folder}/F.npy", "--trials", f"{folder}/T.csv"]
        line = [sys.executable, "-m", "cocog", "space", "fit", *inputs, "--out", f"{folder}/space"]
        alone = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        with subprocess.Popen(line, stdout=subprocess.DEVNULL, env=alone) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def simulated(concepts, trials):
    """Triplets with the odd one last, as an observer with these concepts would answer."""
    rng, size = np.random.default_rng(0), len(concepts)
    steps = rng.integers([0, 1, 1], [size, size // 2, size // 2], (trials, 3))
    triplets = (steps.cumsum(axis=1) % size).astype(np.int32)
    chances = probabilities("odd-one-out", concepts, triplets).cumsum(axis=1)
    odd = (rng.random((trials, 1)) > chances[:, :2]).sum(axis=1, keepdims=True)
    return np.take_along_axis(triplets, (odd + np.arange(1, 4)) % 3, axis=1)


def cost():
    seconds, peak = command(CLIP, TRAIN.triplets)
    row("the default fit on train.csv", f"{seconds:.0f} s, {peak:.2f} GB")
    longer, peak = command(CLIP, simulated(VICE, 4_500_000))
    row("4.5 million trials", f"{longer / seconds:.1f} times the time, {peak:.2f} GB")


def objects():
    rng = np.random.default_rng(0)
    for size in (12_500, 50_000):
        first, second = rng.integers(len(CLIP), size=(2, size))
        features, concepts = (0.8 * x[first] + 0.2 * x[second] for x in (CLIP, VICE))
        seconds, peak = command(features, simulated(concepts, 450_000))
        row(f"{size:,} objects", f"{seconds:.0f} s, {peak:.2f} GB")


PARTS = [defaults, variants, unseen, materials, small, race, cost, objects]

if __name__ == "__main__":
    torch.set_num_threads(1)
    named = {part.__name__: part for part in PARTS}
    for name in sys.argv[1:] or named:
        named[name]()
