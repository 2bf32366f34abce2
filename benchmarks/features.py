"""The feature model against its targets: python benchmarks/features.py [CASE...]

COCOG_DATA names the folder of public data.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import feature_cases as cases
from cocog_analysis.features.candidates import find_candidates
from cocog_analysis.features.fit import fit_choices, fit_similarities
from cocog_analysis.features.heldout import withheld_correlation
from cocog_analysis.features.sampler import chain
from cocog_analysis.features.sampler.convergence import CHAINS, diagnose, run_chains
from cocog_analysis.features.sampler.model import build_model, pm
from cocog_analysis.features.sampler.rated import Rated
from cocog_analysis.features.table import read_features
from cocog_stim.core.seeds import generator
from cocog_stim.io.users.similarities import read_similarities
from cocog_stim.io.users.tables import read_names


def data(name):
    return Path(os.environ["COCOG_DATA"]) / name


def command(*options):
    """Run `cocog features` with nothing compiled beforehand, and print what it took."""
    with tempfile.TemporaryDirectory() as out:
        cold = {"NUMBA_CACHE_DIR": f"{out}/numba", "PYTENSOR_FLAGS": f"base_compiledir={out}/c"}
        line = [sys.executable, "-m", "cocog", "features", *options, "--out", out, "--json"]
        start = time.perf_counter()
        with subprocess.Popen(line, env=os.environ | cold, stdout=subprocess.PIPE) as child:
            result, used = json.load(child.stdout), os.wait4(child.pid, 0)[2]
    print(
        f"{time.perf_counter() - start:.0f} s ({used.ru_utime + used.ru_stime:.0f} s of CPU), "
        f"{used.ru_maxrss / 1e6:.2f} GB, {result['sweeps']} sweeps a chain, R-hat "
        f"{result['max_rhat']:.4f}, ESS {result['min_ess']:.0f}, converged {result['converged']}"
    )
    return result


def leuven(animals, prior):
    rated = read_similarities(data(f"leuven/{animals}_similarities.csv"))
    table = read_features(data("leuven/animal_features.csv"), threshold=2)
    candidates = find_candidates(table.for_stimuli(rated.names), table.names)
    return Rated(candidates.values, *rated.pairs(), prior), candidates.names


def reference():
    return pd.read_csv(data("leuven/mammal_reference_posterior.csv"), index_col=0)["inclusion"]


def toy():
    exact = cases.exact_toy_patterns()
    arguments = cases.TOY_MATRIX, cases.TOY_FEATURES, cases.TOY_NAMES
    fits = [fit_similarities(*arguments, seed=seed, prior="paper") for seed in range(5)]
    print(f"pattern 111000: exactly {exact[1, 1, 1, 0, 0, 0]:.3f}")
    print("largest gap, by seed:", [round(float(cases.pattern_error(f, exact)), 3) for f in fits])


def mammals():
    files = ["--features", data("leuven/animal_features.csv"), "--threshold", "2"]
    files += ["--similarities", data("leuven/mammal_similarities.csv")]
    for prior in ("paper", "learned"):
        result = command(*files, "--prior", prior)
        found = pd.Series(result["inclusion"])
        print(f"{prior}: {(found > 0.7).sum()} over 0.7, {(found > 0.5).sum()} over 0.5,", end=" ")
        print(f"{len(result['selected'])} selected, r = {result['r']:.3f}, {result['parameters']}")
        if prior == "paper":
            print(
                f"largest gap to the reference: {(found - reference()).abs().max(skipna=False):.3f}"
            )


def speed():
    """Effective samples per CPU second. PyMC's compiling is not counted."""
    likelihood, names = leuven("mammal", chain.PAPER)
    truth = reference()[names].to_numpy()
    in_doubt = (truth > 0.05) & (truth < 0.95)
    start = time.process_time()
    ours = run_chains(likelihood, names, seed=0).data
    seconds = {"joint step": time.process_time() - start}
    stamps = []
    default = pm.sample(
        model=build_model(likelihood, names),
        chains=CHAINS,
        cores=1,
        random_seed=0,
        quiet=True,
        compute_convergence_checks=False,
        callback=lambda trace, draw: stamps.append(time.process_time()),
    )
    seconds["pm.sample"], rates = stamps[-1] - stamps[0], []
    for (name, taken), draws in zip(seconds.items(), (ours, default), strict=True):
        rhat, ess = diagnose(draws)
        gap = np.abs(draws.posterior["z"].mean(["chain", "draw"]).values - truth).max()
        sizes = np.array([ess.min(), np.median(ess[: len(names)][in_doubt])])
        rates.append(sizes / taken)
        print(f"{name}: {taken:.1f} s, R-hat {rhat.max():.3f}, largest gap {gap:.2f},", end=" ")
        print(f"ESS least {sizes[0]:.0f} and median {sizes[1]:.0f}")
    print("ESS per second, as a ratio: least {:.0f}, median {:.0f}".format(*rates[0] / rates[1]))


def withheld():
    """60% of the pairs withheld, in 10 splits, and in 40 more to show how much splits matter."""
    priors = {"learned": chain.FOR_SIMILARITIES, "paper": chain.PAPER}
    priors["learned, all features"] = chain.FOR_SIMILARITIES.with_all_features()
    runs = [(animals, name, range(10)) for animals in ("mammal", "bird") for name in priors]
    for animals, name, splits in [*runs, ("mammal", "learned", range(10, 50))]:
        full, scores = leuven(animals, priors[name])[0], []
        for split in splits:
            rng = generator(0, "withheld pairs", split)
            mask = rng.permutation(len(full.values)) < 0.6 * len(full.values)
            scores.append(withheld_correlation(full, mask, full.prior, 4000, rng))
        mean, spread = np.mean(scores), np.std(scores, ddof=1)
        print(f"{animals}s, {name}, {len(splits)} splits: r = {mean:.3f} (SD {spread:.3f})")


def planted():
    """8 true features among 100, in 5,000 trials."""
    for task in ("odd-one-out", "2afc"):
        for seed in range(3):
            choices, table = cases.planted_choices(task, generator(seed, task))
            start = time.process_time()
            fit = fit_choices(choices, table, [str(k) for k in range(100)], seed=seed)
            over = np.array([fit.inclusion[str(k)] > 0.7 for k in range(100)])
            print(
                f"{task}: {over[:8].sum()} found, {over[8:].sum()} false, converged "
                f"{fit.converged}, {time.process_time() - start:.0f} s of CPU"
            )


def things():
    labels = read_names(data("things/spose_49_labels.txt"))
    objects = read_names(data("things/objects.txt"))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "spose.csv"
        pd.DataFrame(np.load(data("things/spose_49.npy")), objects, labels).to_csv(table)
        result = command("--features", table, "--trials", data("things/people_254.csv"))
    print(f"{result['observations']} choices, {len(result['selected'])} concepts selected")
    print(pd.DataFrame(result["held_out"]).round(4).to_string(index=False))


def calibration():
    for case in ("paper", "learned", "odd-one-out", "2afc"):
        p = cases.calibration(case, 1000, generator(0, case), apart=20)
        least = min(p, key=p.get)
        verdict = "passes" if p[least] > 0.01 / len(p) else "FAILS"
        print(f"{case}: {verdict}; the least of {len(p)} p-values is {p[least]:.3f}, for {least}")


def large():
    """300 stimuli by 3,000 features, of which 10 are true."""
    rng = generator(0, "large")
    matrix, table = cases.planted_similarities(rng, stimuli=300, features=3000, true=10)
    names = [f"s{n}" for n in range(300)]
    with tempfile.TemporaryDirectory() as folder:
        features, similarities = Path(folder) / "features.csv", Path(folder) / "similarities.csv"
        pd.DataFrame(table.astype(int), names).add_prefix("f").to_csv(features)
        pd.DataFrame(matrix, names, names).to_csv(similarities)
        print(command("--features", features, "--similarities", similarities)["selected"])


if __name__ == "__main__":
    every = [toy, mammals, planted, things, large, withheld, calibration, speed]
    by_name = {case.__name__: case for case in every}
    for name in sys.argv[1:] or by_name:
        print(f"== {name}", flush=True)
        by_name[name]()
