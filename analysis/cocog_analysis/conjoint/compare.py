"""From the files of `cocog compare` to its results."""

from pathlib import Path
from typing import Any

from cocog_analysis.conjoint.analysis import methods
from cocog_analysis.conjoint.design import Design
from cocog_analysis.conjoint.fit import fit_conjoint
from cocog_analysis.conjoint.section import section
from cocog_analysis.report.figures import Figures
from cocog_analysis.report.folder import check_vacant, gathering, write_report

FORMAT, VERSION = "cocog-comparison", 1


def compare(design: Design, simulated: bool, out: Path | None, seed: int) -> dict[str, Any]:
    """Fit, and return the summary. With `out`, write it there with a report and its figures."""
    if out:
        check_vacant(out, FORMAT, VERSION)
    fit = fit_conjoint(design, draws=None, seed=seed)
    summary = {"format": FORMAT, "version": VERSION, "simulated": simulated, **fit.summary()}
    if out:
        with gathering(out, summary) as folder:
            fit.additive.save(folder / "posterior.nc", simulated)
            body = section(fit, Figures(folder / "figures", simulated), "Effects")
            text = " ".join(methods(summary))
            write_report(folder, "Which factor drives the choices?", body, text, simulated)
    return summary
