"""Feature norms in long form: a row for each stimulus and each of its features."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cocog_stim.core.errors import CocogError, listing
from cocog_stim.core.progress import log
from cocog_stim.io.users.grids import check_size
from cocog_stim.io.users.matrices import is_name, is_number
from cocog_stim.io.users.ratings import union
from cocog_stim.io.users.tables import Table
from cocog_stim.io.users.trials import ID_COLUMN, mapped

_STIMULUS = r"(concept|stimulus|item|word|cue|object|exemplar|image)([ _.]?name)?|name"
_FEATURE = r"(feature|property|attribute)([ _.]?name)?"
_VALUE = r"(prod(uction)?[ _.]?)?freq(uency)?|pf|count|n|value|votes|weight|strength"
INDEX = re.compile(r"|unnamed: \d+|index|id|x|\.\.\.1|no\.?|nr\.?|number|row|#", re.IGNORECASE)
"""The headings under which programs and people number a table's rows."""
_CURE = "Name the columns of `cocog features` with --columns STIMULUS,FEATURE[,VALUE]."


def long_columns(table: Table) -> list[str]:
    """The columns of the stimulus, the feature and any value, or none if the table is wide."""
    names = [name for name in table.frame if not ID_COLUMN.fullmatch(name)]
    stimulus, feature, value = (
        [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
        for pattern in (_STIMULUS, _FEATURE, _VALUE)
    )
    if not (stimulus and feature):
        names = [name for name in names if not INDEX.fullmatch(name)]
        words = [name for name in names[:3] if _words(table, name)]
        if len(names) > 3 or len(words) != 2:
            return []
        stimulus, feature = words[:1], words[1:]
    pair = [stimulus[0], feature[0]]
    if not (_words(table, pair[1]) and table.frame[pair[0]].duplicated().any()):
        return []
    if not (_words(table, pair[0]) or table.frame[pair[1]].duplicated().any()):
        return []  # features in rows, and a stimulus that is called "object"
    others = [name for name in names if name not in pair and not INDEX.fullmatch(name)]
    value = value or [name for name in others if not _words(table, name)]
    if len(stimulus) > 1 or len(feature) > 1 or len(value) > 1:
        rivals = next(found for found in (stimulus, feature, value) if len(found) > 1)
        raise CocogError(f"{table.path} is a long table, with {listing(rivals)} to pick. {_CURE}")
    if any(map(is_number, value)) or pair[0] in set(table.frame[pair[0]]):
        raise CocogError(f"{table.path} has no header. Add one: stimulus,feature[,count].")
    return pair + value


def from_long(table: Table, columns: Sequence[str]) -> tuple[list[str], list[str], np.ndarray]:
    """The stimuli, the features and their values. What is not listed is 0.

    Without a column of values, each row counts 1. Several participants' rows add up.
    """
    if len(columns) not in (2, 3):
        raise CocogError(f"{len(columns)} columns were named, and 2 or 3 are needed. {_CURE}")
    cells = [table.text(name).to_numpy() for name in columns[:2]]
    blank = (cells[0] == "") | (cells[1] == "")
    table.refuse(blank, "the stimulus or the feature is missing. Fill in or delete the row.")
    (stimuli, (rows,)), (features, (places,)) = (union([list(side)]) for side in cells)
    check_size(table.path, 0, len(stimuli) * len(features))
    people = [table.text(name).to_numpy() for name in table.frame if ID_COLUMN.fullmatch(name)]
    again = pd.DataFrame(dict(enumerate([rows, places, *people]))).duplicated().to_numpy()
    if columns[2:]:
        table.refuse(again, "this stimulus has this feature in an earlier row too. Keep one.")
    given = table.numbers(columns[2]) if columns[2:] else ~(again & bool(people))
    values = np.zeros((len(stimuli), len(features)))
    np.add.at(values, (rows, places), given)
    log.info("%s is read as a long table of %s.", table.path, listing(columns))
    return stimuli, features, values


def _words(table: Table, column: str) -> bool:
    """Whether most of a column is text other than yes and no."""
    cells = table.frame[column]
    answers = cells.str.casefold().isin(["yes", "no", "y", "n", "true", "false", "x"])
    return bool((mapped(cells, is_name).astype(bool) & ~answers).mean() > 0.5)
