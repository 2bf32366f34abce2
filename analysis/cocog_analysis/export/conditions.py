"""A bank as a conditions file for PsychoPy Builder, and so for Pavlovia."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from cocog_stim.bank.store import Bank
from cocog_stim.core.errors import CocogError
from cocog_stim.io.files import file_hash, replacing
from cocog_stim.io.tables import write_table
from cocog_stim.tasks import PICKING_TASKS, TASKS

_TAKEN_IN_BUILDER = {"trial": "trial_name", "level": "continuum_level"}
_SHOWN = ("query", "option_1", "option_2", "option_3")


def conditions(bank: Bank) -> pd.DataFrame:
    """The practice trials, and then the others with each option once in each position."""
    trials = bank.trials.sort_values("kind", key=lambda kind: kind != "practice", kind="stable")
    trials = trials.reset_index(drop=True)
    if task := PICKING_TASKS.get(bank.task):
        trials = _rotated(trials, tuple(names[0] for names in task.keys(0)))
    elif sides := list(TASKS[bank.task].options):
        trials.loc[1::2, sides] = trials.loc[1::2, sides[::-1]].to_numpy()
    files = bank.stimuli["file"]
    images = {f"{name}_image": trials[name].map(files).fillna("") for name in _SHOWN}
    trials = trials.assign(**images).rename(columns=_TAKEN_IN_BUILDER)
    trials = trials.loc[:, (trials.notna() & (trials != "")).any()]
    return trials.map(_unevaluated)


def write_conditions(bank: Bank, path: Path) -> pd.DataFrame:
    """Write the conditions, and copy the pictures to where the file says they are."""
    bank.check_images()
    missing = []
    for file in dict.fromkeys(filter(None, bank.stimuli["file"])):
        copy = path.parent / file
        if not copy.exists():
            missing.append(file)
        elif file_hash(copy) != file_hash(bank.folder / file):
            raise CocogError(f"{copy} exists and is another picture. Export to an empty folder.")
    for file in missing:
        with replacing(path.parent / file) as scratch:
            shutil.copyfile(bank.folder / file, scratch)
    table = conditions(bank)
    write_table(table, path)
    return table


def _rotated(trials: pd.DataFrame, keys: tuple[str, ...]) -> pd.DataFrame:
    count = len(keys)
    copies = np.where(trials["kind"] == "practice", 1, count)
    rows = trials.loc[trials.index.repeat(copies)].reset_index(drop=True)
    order = (np.arange(count) + np.arange(len(rows))[:, None]) % count
    for prefix in ("p", "option"):
        columns = [f"{prefix}_{n + 1}" for n in range(count)]
        rows[columns] = np.take_along_axis(rows[columns].to_numpy(), order, axis=1)
    right = [(rows[name] == rows["correct"]).to_numpy() for name in columns]
    return rows.assign(correct_key=np.select(right, keys, ""))


def _unevaluated(cell: object) -> object:
    """PsychoPy runs text in brackets as Python. It leaves a full-width bracket alone."""
    if isinstance(cell, str) and cell[:1] + cell[-1:] in ("[]", "()"):
        return cell.translate(str.maketrans("[]()", "［］（）"))
    return cell
