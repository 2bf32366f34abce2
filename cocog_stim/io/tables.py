"""The product's own tables: the one writer, and the reader of what it wrote."""

import csv
import re
from collections.abc import Collection
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from cocog_stim.core.errors import CocogError
from cocog_stim.io.files import replacing

_FORMULA = re.compile(r"(?<![^;\t\n])(?='*[=+\-@])")
_DEFUSED = re.compile(r"(?<![^;\t\n])'(?='*[=+\-@])")


def write_table(frame: pd.DataFrame, path: Path, *, missing: str = "") -> None:
    """Write a `.csv`, `.tsv` or `.xlsx` file that Excel and R open correctly.

    Text is stripped and `defused`. A byte-order mark, which Excel needs to recognise UTF-8, is
    written only to CSV that is not plain ASCII. Empty cells are written as `missing`.
    """
    if path.suffix.casefold() == ".xlsx":
        _write_workbook(frame, path)
        return
    header, cells = list(map(_text, frame.columns)), frame.set_axis(range(frame.shape[1]), axis=1)
    texts = list(header)
    for at, column in cells.items():
        if pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column):
            codes, distinct = pd.factorize(column)
            texts += (own := [_text(cell) or missing for cell in distinct])
            cells[at] = np.array([*own, missing], dtype=object)[codes]
    tabs, text = path.suffix.casefold() == ".tsv", "".join(texts)
    risky = not tabs and re.search("[;\t]", text)  # which others may take for the separator
    with replacing(path) as scratch:
        cells.to_csv(
            scratch,
            sep="\t" if tabs else ",",
            na_rep=missing,
            header=header,
            index=False,
            encoding="utf-8" if tabs or text.isascii() else "utf-8-sig",
            quoting=csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL,
            lineterminator="\n",
        )


def read_stored(path: Path, numeric: Collection[str] = ()) -> pd.DataFrame:
    """A CSV file as `write_table` wrote it: the `numeric` columns as floats, the others as text."""
    frame = pd.read_csv(path, dtype=object, keep_default_na=False, encoding="utf-8-sig")
    for name, column in frame.items():
        cells = [float(cell or "nan") if name in numeric else restored(cell) for cell in column]
        frame[name] = pd.Series(cells, dtype=float if name in numeric else object)
    return frame.rename(columns=restored)


def defused(text: str) -> str:
    """Text with an apostrophe wherever a spreadsheet could start a formula.

    A spreadsheet set to another separator starts a cell after a semicolon, tab or line break.

    >>> defused("=1+1"), defused("-2.5"), restored("'=1+1")
    ("'=1+1", '-2.5', '=1+1')
    """
    return text if re.fullmatch(r"-[0-9.]+", text) else _FORMULA.sub("'", text)


def restored(text: str) -> str:
    return _DEFUSED.sub("", text) if "'" in text else text


def _text(cell: object) -> str:
    if isinstance(cell, bool | np.bool):
        return str(cell).upper()  # R takes True for text
    text = re.sub(r"\r\n?", "\n", str(cell).strip())
    return text if isinstance(cell, int | float | np.number) else defused(text)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    """Text stays text, so that `007` is not opened as 7."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(frame) >= 2**20:
        raise CocogError(f"{path}: Excel cannot hold {len(frame):,} rows. Write a .csv file.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        if not isinstance(value, str) or not value:
            return None if pd.isna(value) or value == "" else value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type, text.quotePrefix = "s", True
        return text

    for row in chain([frame.columns], frame.astype(object).itertuples(index=False)):
        sheet.append([cell(value) for value in row])
    with replacing(path) as scratch:
        book.save(scratch)
