"""From the files of `cocog compare` to its results."""

from pathlib import Path
from typing import Any

from markupsafe import Markup

from cocog_analysis.conjoint.analysis import methods
from cocog_analysis.conjoint.design import Design
from cocog_analysis.conjoint.fit import fit_conjoint
from cocog_analysis.conjoint.section import section
from cocog_analysis.report.figures import Figures
from cocog_analysis.report.folder import gathering
from cocog_stim.core.errors import CocogError
from cocog_stim.io.files import read_versioned, write_bytes
from cocog_stim.io.pages import write_page

FORMAT, VERSION = "cocog-comparison", 1
_SIMULATED = Markup(
    '<p class="warning"><strong>Simulated.</strong> No person gave these answers.</p>'
)


def compare(design: Design, simulated: bool, out: Path | None, seed: int) -> dict[str, Any]:
    """Fit, and return the summary. With `out`, write it there with a report and its figures."""
    if out and any((out / name).exists() for name in ("summary.json", "report.html", "figures")):
        try:
            read_versioned(out / "summary.json", FORMAT, VERSION)
        except CocogError:
            raise CocogError(f"{out} holds other results. Choose another --out.") from None
    fit = fit_conjoint(design, draws=None, seed=seed)
    summary = {"format": FORMAT, "version": VERSION, "simulated": simulated, **fit.summary()}
    if out:
        with gathering(out, summary) as folder:
            fit.additive.save(folder / "posterior.nc", simulated)
            write_bytes(folder / "methods.txt", f"{' '.join(methods(summary))}\n".encode())
            body = section(fit, Figures(folder / "figures", simulated), "Effects")
            write_page(
                folder / "report.html",
                "Which factor drives the choices?",
                _SIMULATED * simulated + body,
            )
    return summary
