"""Time and memory of reading, importing and writing large tables: python benchmarks/tables.py"""

import multiprocessing
import resource
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cocog_analysis.data.importing import Layout, import_trials, read_imported
from cocog_stim.io.tables import write_table
from cocog_stim.io.users.trials import read_choices

NAMES = [f"object-{n}.jpg" for n in range(1854)]
KEYS = ("left", "down", "right")
BUILDER = Layout("odd-one-out", ("l", "m", "r"), "key", KEYS, rt="rt")


def triplets(count):
    return np.random.default_rng(0).integers(1, 600, (count, 3)).cumsum(axis=1)


def save_triplets(path, count):
    write_table(pd.DataFrame(triplets(count), columns=["a", "b", "odd"]), path)


def save_logs(folder, people):
    """A Builder file of 1,000 trials for each person."""
    rng, shown = np.random.default_rng(0), np.array(NAMES, dtype=object)[triplets(1000)]
    for person in range(people):
        log = pd.DataFrame(shown, columns=list(BUILDER.options))
        answers = {"key": rng.choice(KEYS, 1000), "rt": rng.lognormal(size=1000)}
        write_table(log.assign(**answers, participant=person), folder / f"{person}.csv")


def timed(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def apart(*call):
    """CPU seconds and peak megabytes of a call, in a process of its own."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(timed, call)


def measure(folder, scale):
    path, logs, tidy = folder / "triplets.csv", folder / "logs", folder / "imported" / "tidy.csv"
    apart(save_triplets, path, 450_000 * scale)
    apart(save_logs, logs, 100 * scale)
    return {
        "read 4.5 million triplets": apart(read_choices, path, len(NAMES)),
        "import 1,000 files of 1,000 trials": apart(import_trials, [logs], BUILDER, tidy),
        "read them back for an analysis": apart(read_imported, tidy.parent, NAMES),
        "(pandas.read_csv of them, as text)": apart(partial(pd.read_csv, dtype=str), tidy),
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (measure(Path(scratch, str(scale)), scale) for scale in (1, 10))
    print(f"{'':36}{'CPU':>8}{'peak':>10}  against a tenth")
    for name, (seconds, memory) in large.items():
        print(f"{name:36}{seconds:6.1f} s{memory:7.0f} MB  {seconds / small[name][0]:.1f} times")


if __name__ == "__main__":
    main()
