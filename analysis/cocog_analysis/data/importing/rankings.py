"""A ranking stands for a choice in each of its pairs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cocog_analysis.data.importing.cells import code, stimuli, stimulus
from cocog_analysis.data.importing.layout import Layout
from cocog_analysis.data.importing.tally import Tally
from cocog_stim.core.errors import CocogError
from cocog_stim.io.users.grids import check_size
from cocog_stim.io.users.tables import Table
from cocog_stim.io.users.trials import mapped

_PAIR = ("(ranked higher)", "(ranked lower)")


def as_pairs(table: Table, layout: Layout, tally: Tally) -> tuple[Table, Layout]:
    """A row for each pair of each ranking, and the layout of those rows.

    Where the layout names `options`, those that were not ranked come below all that were.
    """
    rankings = _lists(table, layout.ranks)
    shown = _lists(table, layout.options) if layout.options else rankings
    if not layout.options and any(rankings) and all(map(_counts, filter(None, rankings))):
        raise CocogError(
            f"{table.path}: the columns of --ranks hold places, such as 1, 2 and 3, and should "
            "hold stimuli, the best first. If the numbers are positions on the screen, add "
            "--options and --codes."
        )
    places = {code(text): at for at, text in enumerate(layout.codes)}
    orders, count = [], 0
    for row, (ranked, options) in enumerate(zip(rankings, shown, strict=True)):
        if places:
            coded = {text: options[at] for text, at in places.items() if at < len(options)}
            ranked = [coded.get(code(entry), entry) for entry in ranked]
        if strange := set(ranked) - set(options):
            cure = "--ranks must hold the stimuli, or their positions as --codes gives them."
            raise table.error(row, f"{min(strange)!r} is none of the options. {cure}")
        if len(set(ranked)) < len(ranked):
            raise table.error(row, "one stimulus is ranked twice. Mend or delete the row.")
        order = list(dict.fromkeys([*ranked, *options]))
        orders.append((len(ranked), order))
        count += len(ranked) * (2 * len(order) - len(ranked) - 1) // 2
    check_size(table.path, count, count * table.frame.shape[1])
    tally.keep(np.array([not top or len(all_) < 2 for top, all_ in orders], bool), "no ranking")
    pairs = pd.DataFrame(
        [
            (row, order[at], lower)
            for row, (top, order) in enumerate(orders)
            for at in range(top)
            for lower in order[at + 1 :]
        ],
        columns=["row", *_PAIR],
        dtype=object,
    )
    table = table.take(pairs["row"].to_numpy(dtype=int))
    table = table.with_columns({name: pairs[name].to_numpy() for name in _PAIR})
    return table, replace(layout, ranks=(), codes=(), options=_PAIR, response=_PAIR[0])


def _lists(table: Table, columns: tuple[str, ...]) -> list[list[str]]:
    """Each row's stimuli, from one column of lists or from a column each."""
    if len(columns) == 1:
        rows = list(mapped(table.text(columns[0]), stimuli))
    else:
        rows = list(zip(*(mapped(table.text(name), stimulus) for name in columns), strict=True))
    return [list(filter(None, row)) for row in rows]


def _counts(ranked: list[str]) -> bool:
    found = set(map(code, ranked))
    return any(found == {str(n + start) for n in range(len(ranked))} for start in (0, 1))
