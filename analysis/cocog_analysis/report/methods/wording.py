"""Numbers and lists as prose has them."""

from collections.abc import Iterable

import pandas as pd


def counted(number: int, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "trial"), counted(1200, "trial"), counted(2, "continuum", "continua")
    ('1 trial', '1,200 trials', '2 continua')
    """
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def joined(texts: Iterable[object], word: str = "and") -> str:
    """The different texts, in their order: "a, b and c"."""
    *most, last = dict.fromkeys(map(str, texts))
    return f"{', '.join(most)} {word} {last}" if most else last


def spread(counts: pd.Series) -> str:
    """One number, or the range of several."""
    low, high = counts.min(), counts.max()
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
