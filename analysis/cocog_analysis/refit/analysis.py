"""The refit in a study's report."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from cocog_analysis.analysis import Analysis, Context
from cocog_analysis.refit.fit import Refit, refit
from cocog_stim.choice.scores import triplet_groups
from cocog_stim.io.pages import render


def section(result: Refit) -> Markup:
    from cocog_stim.spaces.fitting.adjust import MOST_SHIFT

    rows = result.concepts.sort_values("moved", ascending=False).to_dict("records")
    return render(__name__, "section.html", refit=result, rows=rows, limit=MOST_SHIFT)


def _fit(context: Context) -> Refit | None:
    """Whole continua are held out. A trial outside them is held out with its repeats."""
    if context.encoded.main.empty:
        return None
    inputs, cohort, choices = context.inputs, context.encoded, context.choices
    continua = cohort.main["continuum"].to_numpy()
    result = refit(
        inputs.space,
        inputs.stimuli.features,
        choices,
        groups=np.where(continua != "", -1 - pd.factorize(continua)[0], triplet_groups(choices)),
        adaptive=cohort.adaptive,
        simulated=cohort.simulated,
        seed=inputs.seed,
    )
    result.save(context.folder)
    return result


_METHODS = (
    "The encoder was refitted to the answers, and compared with the original on held-out trials."
)
ANALYSIS = Analysis("refit", "Refit", _fit, lambda fit, _: section(fit), lambda _: [_METHODS])
