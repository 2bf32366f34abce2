"""The psychometric model: the choice of a reference against the level of a continuum."""

from typing import Any

import numpy as np
import pandas as pd

from cocog_analysis.mixed.model import Model, lapses, term
from cocog_stim.core.errors import CocogError


def psychometric_model(trials: pd.DataFrame) -> Any:
    """The psychometric model as an ordinary PyMC model, to read, change or sample yourself.

    For participant `p` on continuum `c`, with `side` from -1 (left) to 1 (right):

        logit = (slope + s_p + s_c) * level + (intercept + i_p + i_c) + (side_bias + b_p) * side
        P(toward) = lapse_p / 2 + (1 - lapse_p) * sigmoid(logit)

    Args:
        trials: Tidy trials. Pass those to fit, such as the main trials that are not excluded.

    Returns:
        A `pymc.Model`.

    Examples:
        >>> trials = cocog.Study.open("my-study").trials().query("excluded == ''")
        >>> "slope" in cocog.psychometric_model(trials).named_vars
        True
    """
    return curves(count_cells(trials)).to_pymc()


def curves(cells: pd.DataFrame) -> Model:
    level, side, person, continuum = (
        cells[k] for k in ("level", "side", "participant", "continuum")
    )
    if level.nunique() < 2:
        raise CocogError("It needs answers at two or more levels of a continuum.")
    terms = [
        term("slope", level, None, 3.0),
        term("participant_slope", level, person, 1.0, vary=True),
        term("continuum_slope", level, continuum, 1.0, vary=True),
        term("intercept", 1, None, 1.5),
        term("participant_intercept", 1, person, 0.5, vary=True),
        term("continuum_intercept", 1, continuum, 0.5, vary=True),
        term("side_bias", side, None, 1.0),
        term("participant_side_bias", side, person, 0.5, vary=True),
    ]
    return Model(terms, lapses(person), np.c_[cells["n"] - cells["toward"], cells["toward"]])


def count_cells(trials: pd.DataFrame, *more: str) -> pd.DataFrame:
    """Answers on continua, counted by participant, continuum, level, side and `more` columns.

    `side` is how far right of its rival the `toward` option stood, from -1 to 1. An odd-one-out
    answer that picks the probe itself favours neither reference, and is not counted.
    """
    toward, away = trials["chosen"] == trials["toward"], trials["chosen"] == trials["away"]
    rows = trials[(toward | away) & (trials["chosen"] != "") & trials["level"].notna()]
    options = rows[["option_1", "option_2", "option_3"]].to_numpy()
    places = [(options == rows[[name]].to_numpy()).argmax(axis=1) for name in ("toward", "away")]
    side = (places[0] - places[1]) / np.where(options[:, 2] == "", 1, 2)
    side = np.where(rows["position"].isna(), 0, side)  # imported without the order on the screen
    return (
        rows[["participant", "continuum", "level", *more]]
        .assign(side=side, toward=rows["chosen"] == rows["toward"])
        .groupby(["participant", "continuum", "level", "side", *more], dropna=False)["toward"]
        .agg(toward="sum", n="size")
        .reset_index()
    )
