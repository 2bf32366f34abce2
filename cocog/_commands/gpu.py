"""`cocog check-gpu`: try the real models on this computer before a bank depends on them."""

import gc
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cocog._output import AsJson, Seed, show, working

if TYPE_CHECKING:
    from cocog_stim.bank.settings import BankSettings
    from cocog_stim.renderers.sdxl.check import GpuCheck

app = typer.Typer()


@app.command("check-gpu")
def check_gpu(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A study whose space, images and SDXL to check."),
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Check that SDXL on this GPU draws the concepts that are asked for.

    Writes gpu-check.html, and gpu-check.json for bug reports. It exits with status 1 if a check
    fails or a default bank cannot be built. Without DIR it checks SDXL-Turbo with cocog-42.
    """
    with working():
        from cocog._bug_report import write_bug_report
        from cocog._study import Study
        from cocog_stim.bank.settings import BankSettings

        place, settings = Path(), BankSettings(space="cocog-42", renderer="sdxl")
        if folder is not None:
            study = Study.open(folder)
            place, settings = study.folder, study.config.bank
        page, attachment = place / "gpu-check.html", place / "gpu-check.json"
        try:
            check = _checked(place, settings, seed)
        except Exception as error:
            lines = traceback.format_exception(error, limit=-12, chain=False)
            outcome = {"passed": False, "error": "".join(lines).splitlines()}
            with suppress(OSError):  # which must not hide the error itself
                write_bug_report(attachment, outcome)
                typer.echo(f"For a bug report, attach {attachment}", err=True)
            raise
        check.save(page)
        write_bug_report(attachment, check.summary())
    lines = [
        f"passed: {one.text}" if one.passed else f"FAILED: {one.text} {one.cure}"
        for one in check.findings.values()
    ]
    lines.append(f"{check.setup['pictures_per_second']:g} pictures a second. See them in {page}")
    lines.append(f"For a bug report, attach {attachment}")
    files = {"report": str(page), "attachment": str(attachment)}
    show("\n".join(lines), check.summary() | files, as_json)
    raise typer.Exit(0 if check.passed else 1)


def _checked(place: Path, settings: "BankSettings", seed: int) -> "GpuCheck":
    from cocog_stim.bank.rehearsal import rehearse
    from cocog_stim.renderers.sdxl.check import Finding, check_study

    check = check_study(settings.renderer_for(place), seed)
    bank = Finding(False, {}, "A default bank was not tried.", "Mend the embeddings first.")
    if check.findings["embeddings"].passed:
        gc.collect()  # the bank loads SDXL anew, so the first copy must be gone
        bank = rehearse(place, settings, seed)
    return replace(check, findings={**check.findings, "bank": bank})
