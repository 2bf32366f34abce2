"""Numbers as people write them: with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence

import numpy as np

_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_HUNDREDS = re.compile(r"[1-9]\d\d")


def parse_numbers(texts: Sequence[str] | np.ndarray) -> np.ndarray:
    """Each text as a float, or NaN where it is not a finite number."""
    values = np.fromiter(map(_number, texts), float, len(texts))
    return np.where(np.isfinite(values), values, np.nan)


def ambiguous(texts: Sequence[str] | np.ndarray, separator: str, *, whole: bool) -> np.ndarray:
    """Which of a column's numbers, such as 1,234, may hold either decimals or thousands.

    The column's other numbers settle it where they show its decimal mark. Otherwise a point is
    decimal, and so is a comma in a file with semicolons, unless the column is one of `whole`
    numbers, or such a file puts 1.234 or 1,234 among numbers like 905.
    """
    doubtful = np.array([_MAYBE_THOUSANDS.fullmatch(text) is not None for text in texts], bool)
    if not doubtful.any():
        return doubtful
    clear = [text for text, doubt in zip(texts, doubtful, strict=True) if not doubt]
    decimal = {mark for mark in ".," if any(mark in text for text in clear)}
    if not decimal and not whole:
        if separator != ";":
            decimal = {"."}
        elif not any(map(_HUNDREDS.fullmatch, clear)):
            decimal = {".", ","}
    return doubtful & np.array([decimal.isdisjoint(text) for text in texts])


def _number(text: str) -> float:
    try:
        return np.nan if "_" in text else float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan
