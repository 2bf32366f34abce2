"""The report's section on the intervention: each continuum's pictures under its curve."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.ticker import PercentFormatter

from cocog_analysis.analysis import Context
from cocog_analysis.psychometrics.fit import Psychometrics
from cocog_analysis.report.figures import bars, pictures_under, shares
from cocog_stim.bank.store import Bank
from cocog_stim.io.images import load_image
from cocog_stim.io.pages import BLUE, GREY, plotting, render
from cocog_stim.tasks import TASKS

MOST_CURVES = 40
_MOST_PICTURES, _BAND = 9, [0.025, 0.5, 0.975]


def section(fit: Psychometrics, context: Context, title: str) -> Markup:
    bank = context.inputs.bank
    assert bank is not None
    names = [name for name in bank.trials["continuum"].unique() if name in fit.continua]
    shown = {name: _figure(fit, bank, name, context) for name in names[:MOST_CURVES]}
    concepts = bank.stimuli[bank.stimuli["role"] == "query"].groupby("continuum")["concept"].first()
    return render(
        __name__,
        "section.html",
        title=title,
        fit=fit.summary(),
        names=names,
        concepts=concepts.to_dict(),
        shown=shown,
        odd="query" not in TASKS[bank.task].columns,
    )


def _predicted(trials: pd.DataFrame) -> pd.Series:
    options = trials[["option_1", "option_2", "option_3"]].to_numpy()
    chances = trials[["p_1", "p_2", "p_3"]].fillna(0).to_numpy()
    toward, away = (
        (chances * (options == trials[[name]].to_numpy())).sum(axis=1)
        for name in ("toward", "away")
    )
    return pd.Series(toward / (toward + away)).groupby(trials["level"].to_numpy()).mean()


def _figure(fit: Psychometrics, bank: Bank, name: str, context: Context) -> str:
    trials = bank.trials[bank.trials["continuum"] == name].sort_values("level")
    own = bank.stimuli[bank.stimuli["continuum"] == name]
    concept, (first, second) = own["concept"].iloc[0], own.index[own["role"] == "reference"]
    cells, curve = fit.cells[fit.cells["continuum"] == name], fit.continua[name]
    table = shares(cells.groupby("level")[["toward", "n"]].sum())
    table[["fit_low", "fit", "fit_high"]] = np.quantile(curve.at(table.index), _BAND, axis=0).T
    table = table.assign(encoder=_predicted(trials)).reset_index()
    steps = trials.drop_duplicates("level")
    steps = steps.iloc[np.unique(np.linspace(0, len(steps) - 1, _MOST_PICTURES).round())]
    places = np.linspace(-1, 1, len(steps))
    width = min(0.95 * 2 / max(len(steps) - 1, 1), 0.33)
    edge = 1.1 + width
    with plotting(9, 4.1) as figure:
        axes, below = figure.subplots(2, sharex=True, height_ratios=[2.6, 1])
        levels = np.linspace(-1, 1, 41)
        low, middle, high = np.quantile(curve.at(levels), _BAND, axis=0)
        axes.axhline(0.5, color=GREY, linewidth=0.5)
        axes.fill_between(levels, low, high, color=BLUE, alpha=0.18, linewidth=0)
        axes.plot(levels, middle, color=BLUE, label="fit")
        axes.plot(table["level"], table["encoder"], "--", color=GREY, label="encoder's prediction")
        style: Any = {"fmt": "o", "color": "#1d2129", "markersize": 4, "elinewidth": 1}
        axes.errorbar(
            table["level"], table["share"], bars(table, "share"), label="answers", **style
        )
        axes.set(xlim=(-edge - width / 2, edge + width / 2), ylim=(-0.04, 1.04))
        axes.set_xlabel(f"level of {'the sham edit of ' * fit.sham}“{concept}”")
        axes.set_ylabel(textwrap.fill(f"judged like the more “{concept}” reference", 26))
        axes.set_xticks(np.linspace(-1, 1, 5))
        axes.tick_params(labelbottom=True)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left" if curve.slope.value >= 0 else "lower left")
        shown = [(-edge, first), *zip(places, steps["probe"], strict=True), (edge, second)]
        pictures_under(below, [(x, load_image(bank.image(one))) for x, one in shown], width)
        captions = ["reference: less", *steps["level"].map("{:z.2f}".format), "reference: more"]
        for (x, _), caption in zip(shown, captions, strict=True):
            below.text(x, -0.03, caption, size=8, ha="center", va="top", color="#5b616b")
        return context.figures.save(f"curve {name}", figure, table)
