"""The four plots of a feature fit. Each draws on a figure that it is given."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cocog_analysis.features.heldout import correlation
from cocog_analysis.features.result import SELECTED, FeatureFit
from cocog_stim.choice.rule import option_count
from cocog_stim.io.pages import BLUE, GREY, ORANGE

MOST_NAMED = 30


def leading(fit: FeatureFit) -> pd.DataFrame:
    """The rows of the features that get a name in the plots."""
    likely = int((fit.table["inclusion"] > 0.5).sum())
    return fit.table.head(int(np.clip(likely, 12, MOST_NAMED)))


def plot_inclusion(fit: FeatureFit, figure: Figure) -> None:
    axes, table = figure.subplots(), fit.table
    ranks = np.arange(1, len(table) + 1)
    if len(table) <= MOST_NAMED:
        axes.barh(ranks, table["inclusion"], color=_colours(table))
        axes.axvline(SELECTED, color=ORANGE, linestyle="--", linewidth=1)
        axes.set_yticks(ranks, _labels(table))
        axes.set(xlim=(0, 1), ylim=(len(table) + 0.6, 0.4), xlabel="Inclusion probability")
    else:
        edges, selected = np.arange(len(table) + 1) + 0.5, table["status"] == "selected"
        axes.stairs(table["inclusion"] * ~selected, edges, fill=True, color=GREY)
        axes.stairs(table["inclusion"] * selected, edges, fill=True, color=BLUE)
        axes.axhline(SELECTED, color=ORANGE, linestyle="--", linewidth=1)
        axes.set(xlim=edges[[0, -1]], ylim=(0, 1), ylabel="Inclusion probability")
        axes.set_xlabel("Features, the most probable first")


def plot_weights(fit: FeatureFit, figure: Figure) -> None:
    axes, table = figure.subplots(), leading(fit)
    ranks = np.arange(len(table))
    axes.hlines(ranks, table["weight_low"], table["weight_high"], colors=_colours(table))
    axes.scatter(table["weight"], ranks, c=_colours(table), s=22)
    axes.set_yticks(ranks, _labels(table))
    unit = "similarity" if fit.task == "similarity" else "log odds"
    axes.set(ylim=(len(table) - 0.4, -0.6), xlabel=f"Weight if included ({unit})")
    axes.set_xlim(left=0)


def plot_fit(fit: FeatureFit, figure: Figure) -> None:
    axes, many = figure.subplots(), len(fit.observed) > 1500
    span = (
        min(fit.observed.min(), fit.predicted.min()),
        max(fit.observed.max(), fit.predicted.max()),
    )
    axes.plot(span, span, color=GREY, linewidth=1)
    if fit.task == "similarity":
        size, alpha = (2, 0.2) if many else (12, 0.6)
        style = {"s": size, "alpha": alpha, "color": BLUE, "linewidths": 0, "rasterized": many}
        axes.scatter(fit.predicted, fit.observed, **style)  # type: ignore[arg-type]
        axes.set(xlabel="Predicted similarity", ylabel="Observed similarity")
        axes.set_title(f"r = {correlation(fit.predicted, fit.observed):.2f}", fontsize=10)
    else:
        axes.plot(fit.predicted, fit.observed, "o", color=BLUE)
        axes.set(xlabel="Predicted probability of an option", ylabel="Share chosen")


def plot_held_out(fit: FeatureFit, figure: Figure) -> None:
    axes, shares = figure.subplots(), [row.withheld for row in fit.held_out]
    selected, everything = np.array([[r.selected, r.all_features] for r in fit.held_out]).T
    axes.plot(shares, selected, "o-", color=BLUE, label="Selected features", zorder=3)
    axes.plot(shares, everything, "s-", color=ORANGE, label="All features")
    if fit.task == "similarity":
        axes.set(xlabel="Pairs withheld", ylabel="Correlation on withheld pairs")
    else:
        guessing = np.log(option_count(fit.task))
        axes.axhline(guessing, color=GREY, linestyle="--", linewidth=1, label="Guessing")
        axes.set(xlabel="Trials withheld", ylabel="Log loss (lower is better)")
    axes.set_xticks(shares)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(5))
    axes.legend()


def _colours(table: pd.DataFrame) -> list[str]:
    return [BLUE if status == "selected" else GREY for status in table["status"]]


def _labels(table: pd.DataFrame) -> list[str]:
    return [name if len(name) <= 42 else name[:41] + "…" for name in table["feature"]]
