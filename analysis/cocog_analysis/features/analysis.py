"""The feature model in a report."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from cocog_analysis.analysis import Analysis, Context
from cocog_analysis.data.inputs import Inputs
from cocog_analysis.features import plots
from cocog_analysis.features.fit import fit_choices, fit_similarities
from cocog_analysis.features.result import SELECTED, FeatureFit, probability_text
from cocog_analysis.features.sampler.convergence import CHAINS
from cocog_analysis.features.table import read_features
from cocog_analysis.report.figures import Figures
from cocog_analysis.report.methods.wording import counted
from cocog_stim.bank.items.sources import earlier_result
from cocog_stim.core.errors import CocogError
from cocog_stim.io.files import located
from cocog_stim.io.pages import figure_uri, plotting, render
from cocog_stim.tasks import Applicability

_NUMBERS: dict[Any, tuple[str, Callable[[FeatureFit], pd.DataFrame]]] = {
    plots.plot_inclusion: ("feature inclusion", lambda fit: fit.table),
    plots.plot_weights: ("feature weights", lambda fit: fit.table),
    plots.plot_fit: (
        "feature fit",
        lambda fit: pd.DataFrame({"predicted": fit.predicted, "observed": fit.observed}),
    ),
    plots.plot_held_out: (
        "feature prediction",
        lambda fit: pd.json_normalize(fit.summary()["held_out"]),
    ),
}


def section(fit: FeatureFit, figures: Figures | None = None) -> Markup:
    def picture(plot: Callable[[FeatureFit, Figure], None], width: float, height: float) -> str:
        with plotting(width, height) as figure:
            plot(fit, figure)
            name, numbers = _NUMBERS[plot]
            return figures.save(name, figure, numbers(fit)) if figures else figure_uri(figure)

    leading, count = plots.leading(fit), len(fit.table)
    likely = int((fit.table["inclusion"] > SELECTED).sum())
    dropped = defaultdict(list)
    for name, reason in fit.candidates.dropped.items():
        dropped[reason].append(name)
    return render(
        __name__,
        "section.html",
        fit=fit,
        chains=CHAINS,
        rated=fit.task == "similarity",
        rows=fit.table.head(max(likely, plots.MOST_NAMED)).to_dict("records"),
        dropped=dropped,
        probability=probability_text,
        inclusion=picture(
            plots.plot_inclusion, 7, 0.8 + 0.22 * count if count <= plots.MOST_NAMED else 2.8
        ),
        weights=picture(plots.plot_weights, 7, 0.8 + 0.22 * len(leading)),
        agreement=picture(plots.plot_fit, 4.2, 3.6),
        held_out=picture(plots.plot_held_out, 4.2, 3.6) if fit.held_out else None,
    )


def _fit(context: Context) -> FeatureFit | None:
    if context.encoded.main.empty:
        return None
    inputs, simulated = context.inputs, context.cohort.simulated
    if rated := context.results.get("rating"):
        given = _given(inputs, rated.names, np.arange(len(rated.names)), simulated)
        if given is None:
            raise CocogError("Name a table or an applicability study in analysis.features.")
        fit = fit_similarities(rated.matrix, *given, seed=inputs.seed, simulated=simulated)
    else:
        stimuli, choices, adaptive = inputs.stimuli, context.choices, context.encoded.adaptive
        given = _given(inputs, stimuli.names, np.unique(choices.triplets), simulated)
        given = given or (stimuli.concepts, stimuli.labels)
        fit = fit_choices(choices, *given, seed=inputs.seed, simulated=simulated, adaptive=adaptive)
    fit.save(context.folder)
    return fit


def _given(
    inputs: Inputs, stimuli: list[str], needed: np.ndarray, simulated: bool
) -> tuple[np.ndarray, list[str]] | None:
    """The user's features (stimuli, K) and their names. The stimuli `needed` must have some."""
    if inputs.settings.features is None:
        return None
    path, made_up = located(inputs.folder, inputs.settings.features), False
    if path.is_dir():
        path, made_up = earlier_result(path, Applicability.name, "features.csv")
    if made_up and not simulated:
        raise CocogError(f"{path} comes from simulated answers, and these answers are real.")
    table = read_features(path, inputs.settings.threshold).facing(stimuli)
    return table.for_stimuli(stimuli, needed=needed), table.names


def _methods(fit: Mapping[str, Any]) -> Iterator[str]:
    data = "mean similarities" if fit["task"] == "similarity" else "choices"
    prior = "its published prior" if fit["prior"] == "paper" else "learned hyperparameters"
    yield (
        f"Which of {counted(len(fit['inclusion']), 'candidate feature')} drove the {data} was "
        f"inferred with the Bayesian feature model (Zeigenfuse & Lee, 2008), with {prior}, in PyMC "
        f"{version('pymc')} (Abril-Pla et al., 2023), updating each indicator jointly with its "
        f"weight (largest R-hat {fit['max_rhat']:.3f}, smallest effective sample size "
        f"{fit['min_ess']:,.0f})."
    )
    if not fit["converged"]:
        yield "The feature model did not converge."


ANALYSIS = Analysis(
    "features", "Feature model", _fit, lambda fit, context: section(fit, context.figures), _methods
)
