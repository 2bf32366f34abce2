"""The report's section on the intervention: each continuum's pictures above its curve."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from cocog_analysis.analysis import Context
from cocog_analysis.psychometrics.fit import Curve, Psychometrics
from cocog_stim.bank.store import Bank
from cocog_stim.io.images import load_image
from cocog_stim.io.pages import BLUE, GREY, figure_uri, picture_uri, plotting, render
from cocog_stim.tasks import TASKS

MOST_CURVES = 40
_MOST_PICTURES = 11


def section(fit: Psychometrics, context: Context, title: str, pictures: bool = True) -> Markup:
    bank = context.inputs.bank
    assert bank is not None
    names = [name for name in bank.trials["continuum"].unique() if name in fit.continua]
    shown = [_continuum(fit, bank, name) for name in names[: MOST_CURVES * pictures]]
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


def strip(bank: Bank, name: str) -> list[tuple[str, float | None]]:
    """A continuum's stimuli and levels, between the references that its ends should resemble."""
    trials = bank.trials[bank.trials["continuum"] == name].sort_values("level")
    steps = trials.drop_duplicates("level")
    steps = steps.iloc[np.unique(np.linspace(0, len(steps) - 1, _MOST_PICTURES).round())]
    low, high = bank.stimuli.query("continuum == @name and role == 'reference'").index
    return [(low, None), *zip(steps["probe"], steps["level"], strict=True), (high, None)]


def draw_curve(axes: Axes, curve: Curve, cells: pd.DataFrame, bank: Bank, name: str) -> None:
    levels = np.linspace(-1, 1, 41)
    low, middle, high = np.quantile(curve.at(levels), [0.025, 0.5, 0.975], axis=0)
    axes.axhline(0.5, color=GREY, linewidth=0.5)
    axes.fill_between(levels, low, high, color=BLUE, alpha=0.18, linewidth=0)
    axes.plot(levels, middle, color=BLUE, label="fit, with 95% interval")
    counts = cells[cells["continuum"] == name].groupby("level")[["toward", "n"]].sum()
    axes.plot(counts.index, counts["toward"] / counts["n"], "o", color="#1d2129", label="answers")
    predicted = _predicted(bank.trials[bank.trials["continuum"] == name])
    axes.plot(predicted.index, predicted, "--", color=GREY, label="encoder's prediction")
    axes.set(xlabel="level", ylabel="more like the right reference", ylim=(-0.04, 1.04))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper left" if curve.slope.value >= 0 else "lower left")


def _predicted(trials: pd.DataFrame) -> pd.Series:
    options = trials[["option_1", "option_2", "option_3"]].to_numpy()
    chances = trials[["p_1", "p_2", "p_3"]].fillna(0).to_numpy()
    toward, away = (
        (chances * (options == trials[[name]].to_numpy())).sum(axis=1)
        for name in ("toward", "away")
    )
    return pd.Series(toward / (toward + away)).groupby(trials["level"].to_numpy()).mean()


def _continuum(fit: Psychometrics, bank: Bank, name: str) -> dict[str, Any]:
    pictures = [
        {"name": stimulus, "level": level, "uri": picture_uri(load_image(bank.image(stimulus)))}
        for stimulus, level in strip(bank, name)
    ]
    with plotting(10, 2.9) as figure:
        figure.set_layout_engine(None)
        draw_curve(figure.subplots(), fit.continua[name], fit.cells, bank, name)
        edge = 1.5 / len(pictures)  # the curve's ends lie under the first and last level
        figure.subplots_adjust(left=edge - 0.02, right=1.02 - edge, bottom=0.16, top=0.97)
        figure.axes[0].set_xlim(np.array([-1, 1]) * (1 + 0.04 / (1 - 2 * edge)))
        return {"name": name, "pictures": pictures, "plot": figure_uri(figure)}
