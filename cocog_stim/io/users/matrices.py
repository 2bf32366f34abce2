"""Find a square or triangular matrix, and its stimuli's names, among a file's cells."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from cocog_stim.core.errors import CocogError, listing, suggest
from cocog_stim.io.users.tables import MISSING, Table

_DASHES = ["-", "--", "–", "—", "."]


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+−]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?", cell, re.IGNORECASE) is not None


def is_name(cell: str) -> bool:
    return not is_number(cell) and cell.casefold() not in MISSING and cell not in _DASHES


def labelled_matrix(grid: Table) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The names (or none), the matrix (n, n) with NaN for gaps, and each row's number in the file.

    Names may stand above, to the left, in both places or nowhere. A triangle may be upper or
    lower, with or without its diagonal.
    """
    frame = grid.frame.loc[:, np.maximum.accumulate((grid.frame != "").any().to_numpy())]
    cells = frame.to_numpy()
    start, columns = _header(cells)
    side = [cell for cell in cells[start:, 0] if cell]
    body, rows = frame.iloc[start:], []
    if 2 * sum(map(is_name, side)) > len(side) or _numbered(columns):
        if columns:
            body = _without_notes(body, columns)
        rows, body = list(body.iloc[:, 0]), body.iloc[:, 1:]
        if columns and columns[0].casefold() != rows[0].casefold():
            columns = columns[1:]  # the corner cell, which R leaves out
    filled, lines = (body != "").to_numpy(), body.index.to_numpy()
    if not filled.any():
        raise CocogError(f"{grid.path} holds no matrix, and no columns a,b,similarity.")
    body = body.mask(body.isin(_DASHES), "")
    values = replace(grid, frame=body).matrix(list(body), required=False)
    ends = (filled * np.arange(1, filled.shape[1] + 1)).max(axis=1)
    size = len(columns or rows) or len(values)
    if columns and not rows and len(values) == size - 1:
        rows = columns[1:] if (np.diff(ends) == 1).all() else columns[:-1]
    if ends.max() > size or len(values) != (len(rows) or size):
        raise CocogError(
            f"{grid.path} has {len(values)} rows of up to {ends.max()} values"
            f"{f' under {size} names' if columns else ''}. Give a square or triangular matrix, "
            "or a long table with the columns a,b,similarity."
        )
    block = np.full((len(values), size), np.nan)
    pushed_left = len(ends) > 1 and (np.diff(ends) == -1).all()
    for row, end in enumerate(ends):
        left = size - end if pushed_left else 0
        block[row, left : left + end] = values[row, :end]
    if not columns and not rows:
        return [], *_with_diagonal(block, lines)
    names, down, across = _line_up(grid, rows or columns, columns or rows)
    matrix, numbers = np.full((len(names),) * 2, np.nan), np.zeros(len(names), dtype=int)
    matrix[np.ix_(down, across)], numbers[down] = block, lines
    return names, matrix, numbers


def _header(cells: np.ndarray) -> tuple[int, list[str]]:
    """The first row of the matrix proper, and the row of names above it, if there is one."""
    top = [list(row[: np.flatnonzero(row != "").max() + 1]) for row in cells[:60]]
    words = [sum(map(is_name, row[1:])) > sum(map(is_number, row[1:])) for row in top]
    numbers = [sum(map(is_number, row)) for row in top]
    widest = max(range(len(top)), key=lambda at: (words[at] * len(top[at]), at))
    if words[widest]:
        return widest + 1, top[widest]
    start = next((at for at, count in enumerate(numbers) if count), 0)
    if _numbered(top[start]) and set(top[start][1:]) == set(cells[start + 1 :, 0]):
        return start + 1, top[start]
    if start and numbers[start] == 1 and is_name(top[start][0]):
        lacks_diagonal = len({row[-1] for row in top[start:]}) > 1
        return start - lacks_diagonal, []  # such a triangle starts with a bare name
    return start, []


def _numbered(header: list[str]) -> bool:
    """Whether a row is a corner cell and then stimuli that are named by whole numbers."""
    names = header[1:]
    whole = len(set(names)) == len(names) > 1 and all(name.isdecimal() for name in names)
    return whole and not is_number(header[0])


def _without_notes(body: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Leave out rows below the first that have no values and name no stimulus."""
    known = body.iloc[:, 0].str.casefold().isin([name.casefold() for name in columns])
    return body[known | (body.iloc[:, 1:] != "").any(axis=1) | (body.index == body.index[0])]


def _with_diagonal(block: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A triangle whose long side varies lacks its diagonal, and is one stimulus short."""
    above, below = np.triu(~np.isnan(block), 1).any(), np.tril(~np.isnan(block), -1).any()
    if (above and below) or len(np.unique(np.diag(block))) == 1:
        return block, lines
    down, across = ((0, 1), (1, 0)) if above else ((1, 0), (0, 1))
    return np.pad(block, (down, across), constant_values=np.nan), np.pad(lines, down)


def _line_up(
    grid: Table, rows: list[str], columns: list[str]
) -> tuple[list[str], list[int], list[int]]:
    """The stimuli, and the place among them of each row and each column."""
    down, across = ([name.casefold() for name in side] for side in (rows, columns))
    for side in (down, across):
        name, count = Counter(side).most_common(1)[0]
        if count > 1 or "" in side:
            problem = "a row or column has no name" if "" in side else f"{name!r} stands twice"
            raise CocogError(f"{grid.path}: {problem}. Name each stimulus once.")
    if down[:-1] == across[1:]:
        names = [columns[0], *rows] if down[-1] != across[0] else rows
    elif down[1:] == across[:-1] and down[0] != across[-1]:
        names = [rows[0], *columns]
    else:
        names = columns if set(down) <= set(across) else rows
    place = {name.casefold(): at for at, name in enumerate(names)}
    lost = [name for name in columns if name.casefold() not in place]
    if lost:
        raise CocogError(
            f"{grid.path}: the names of rows and columns do not match: no row is called "
            f"{listing(map(repr, lost))}. {suggest(lost[0], rows)}"
        )
    return names, [place[name] for name in down], [place[name] for name in across]
