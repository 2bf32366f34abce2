"""The one reader of users' tables: it finds the header, and reads numbers as people write them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from cocog_stim.core.errors import CocogError, suggest
from cocog_stim.io.files import read_text
from cocog_stim.io.users.grids import HEAD, MAX_BYTES, Grid, folded, hits, load_grid
from cocog_stim.io.users.numerals import ambiguous, parse_numbers

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "undefined"})


@dataclass(frozen=True)
class Table:
    """A file's cells as stripped text. The frame's index holds each row's number in the file."""

    path: Path
    frame: pd.DataFrame
    separator: str = ","

    def find(self, column: str) -> str | None:
        """The header's spelling of `column`, whatever its letter case, or None."""
        if column in self.frame.columns:
            return column
        found = [name for name in self.frame if folded(name) == folded(column)]
        if len(found) > 1:
            raise CocogError(
                f"{self.path}: {found[0]!r} and {found[1]!r} could both be the column "
                f"{column!r}. Rename one."
            )
        return found[0] if found else None

    def has(self, *columns: str) -> bool:
        return all(self.find(column) is not None for column in columns)

    def text(self, column: str) -> pd.Series:
        return self.frame[self._named(column)]

    def blank(self, column: str) -> np.ndarray:
        """Where a column is empty, or says so as R, Python or JavaScript would (NA, None, null)."""
        codes, distinct = pd.factorize(self.text(column).to_numpy())
        return _missing(distinct)[codes]

    def numbers(self, column: str, *, required: bool = True, whole: bool = False) -> np.ndarray:
        """A column as floats, with a decimal point or comma. Empty cells are NaN, if allowed."""
        return self.matrix([column], required=required, whole=whole)[:, 0]

    def matrix(
        self, columns: Sequence[str], *, required: bool = True, whole: bool = False
    ) -> np.ndarray:
        """As `numbers`, for many columns at once: (rows, columns). Counts must be `whole`."""
        names = [self._named(column) for column in columns]
        cells = (self.frame[names[0]] if len(names) == 1 else self.frame[names]).to_numpy()
        codes, distinct = pd.factorize(cells.ravel())
        values = parse_numbers(distinct)
        numeric = ~np.isnan(values)
        unreadable, doubtful = ~numeric, np.zeros_like(numeric)
        unreadable[~numeric] = required or ~_missing(distinct[~numeric])
        doubtful[numeric] = ambiguous(distinct[numeric], self.separator, whole=whole)
        for bad, problem in (
            (unreadable, "is not a number. Write digits and at most one decimal mark."),
            (
                doubtful,
                "is ambiguous: its mark may stand for decimals or for thousands. Leave out "
                "thousands separators, or write a fourth decimal.",
            ),
            (numeric & whole & (values != values.round()), "is not a whole number."),
        ):
            if bad.any():
                row, at = divmod(int(bad[codes].argmax()), len(names))
                cell = distinct[bad.argmax()]
                raise self.error(row, f"{cell[:60]!r} in column {names[at]!r} {problem}")
        return values[codes].reshape(len(cells), len(names))

    def take(self, rows: np.ndarray) -> Self:
        """The rows picked by a mask or by positions."""
        return replace(self, frame=self.frame.iloc[rows])

    def error(self, position: int, problem: str) -> CocogError:
        """An error that names the file and the row at `position` (0-based) of the frame."""
        return CocogError(f"{self.path}, row {self.frame.index[position]}: {problem}")

    def refuse(self, rows: np.ndarray, problem: str) -> None:
        """Raise an error at the first row of a mask, if it has any."""
        if rows.any():
            raise self.error(int(rows.argmax()), problem)

    def _named(self, column: str) -> str:
        name = self.find(column)
        if name is None:
            hint = suggest(column, self.frame.columns)
            raise CocogError(f"{self.path} has no column {column!r}. {hint}")
        return name


def read_table(path: Path, expect: Collection[str] = (), *, bare: Sequence[str] = ()) -> Table:
    """Read a delimited file or workbook, passing over empty rows and titles above the header.

    `expect` names columns that the header may hold, which helps to find it. `bare` names the
    columns of a file that has only numbers, that many in a row, and no header. A first column
    without a name, as pandas and R write row names, is called "".
    """
    grid = load_grid(path, expect)
    head = grid.cells[:HEAD]
    found = hits(head, expect)
    at = int(np.argmax(found)) if any(found) else _first_full_row(head)
    if grid.cells.shape[1] == len(bare) and not np.isnan(parse_numbers(head[at])).any():
        numeric = [not np.isnan(parse_numbers(row)).all() for row in head[: at + 1]]
        return _table(path, grid, numeric.index(True), bare)
    header, body = list(head[at]), grid.cells[at + 1 :]
    width = _width(head[at])
    if _has_row_names(body, width, counted=any(found)):
        header, width = ["", *header[:width]], width + 1
    beyond = np.argwhere(body[:, width:] != "")
    if len(beyond):
        row, column = beyond[0]
        raise CocogError(
            f"{path}, row {grid.numbers[at + 1 + row]} has more cells than the header in row "
            f"{grid.numbers[at]}: {body[row, width + column][:60]!r} stands under no name. Name "
            "its column, or put quotation marks around cells that hold the separator."
        )
    used = [n for n in range(width) if header[n] or (body[:, n] != "").any()]
    if expect:  # PsychoPy repeats a column that is both a condition and logged
        first = {header[n]: n for n in reversed(used)}
        used = [n for n in used if (m := first[header[n]]) == n or (body[:, m] != body[:, n]).any()]
    names = [header[n] or ("" if n == used[0] else f"(column {n + 1})") for n in used]
    twice = [name for name, count in Counter(names).items() if count > 1]
    if twice:
        raise CocogError(f"{path}: the column {twice[0]!r} stands twice. Rename or delete one.")
    if len(used) < grid.cells.shape[1]:
        grid = replace(grid, cells=grid.cells[:, used])
    return _table(path, grid, at + 1, names)


def read_grid(path: Path) -> Table:
    """Every non-empty row, titles and header too, in columns named "1", "2" and so on."""
    grid = load_grid(path)
    return _table(path, grid, 0, [str(n + 1) for n in range(grid.cells.shape[1])])


def read_names(path: Path) -> list[str]:
    """A list with one name a line, without its empty lines."""
    return [line.strip() for line in read_text(path, MAX_BYTES).split("\n") if line.strip()]


def _table(path: Path, grid: Grid, start: int, names: Sequence[str]) -> Table:
    index, columns = grid.numbers[start:], list(names)
    frame = pd.DataFrame(grid.cells[start:], index, columns, dtype=object, copy=False)
    return Table(path, frame, grid.separator)


def _missing(texts: np.ndarray) -> np.ndarray:
    return np.array([text.casefold() in MISSING for text in texts], dtype=bool)


def _width(row: np.ndarray) -> int:
    return int(np.flatnonzero(row != "")[-1]) + 1


def _first_full_row(head: np.ndarray) -> int:
    """The header, when no name gives it away: the first row as wide as the rows at the end."""
    widths = np.array([_width(row) for row in head])
    usual = max(np.median(widths[len(widths) // 2 :]), min(2, widths.max()))
    at = int((widths >= usual).argmax())
    if at and widths[at - 1] == widths[at] - 1 > 1:
        above, here = np.isfinite(parse_numbers(head[at - 1])), parse_numbers(head[at])
        if np.isfinite(here).any() and not above.all(where=head[at - 1] != ""):
            return at - 1  # a header without a corner cell
    return at


def _has_row_names(body: np.ndarray, width: int, *, counted: bool) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R writes tables.

    A decimal comma can also add a cell to each row, so where columns are known by their names,
    only rows `counted` 1, 2, 3... qualify.
    """
    if width < 2 or len(body) < 2 or body.shape[1] != width + 1:
        return False
    if counted:
        return list(body[:, 0]) == [str(n + 1) for n in range(len(body))]
    return bool((body[:, width] != "").all()) and len(set(body[:, 0])) == len(body)
