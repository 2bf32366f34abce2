"""`cocog check-gpu`: try the real models on this computer before a bank depends on them."""

from pathlib import Path
from typing import Annotated

import typer

from cocog._output import AsJson, Seed, show, working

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

    Writes gpu-check.html, and exits with status 1 if a check fails. Without DIR it checks
    SDXL-Turbo with the space cocog-42.
    """
    with working():
        from cocog._study import Study
        from cocog_stim.bank.settings import BankSettings
        from cocog_stim.renderers.sdxl.check import check_study

        place, settings = Path(), BankSettings(space="cocog-42", renderer="sdxl")
        if folder is not None:
            study = Study.open(folder)
            place, settings = study.folder, study.config.bank
        check, page = check_study(settings.renderer_for(place), seed), place / "gpu-check.html"
        check.save(page)
    lines = [
        f"passed: {one.text}" if one.passed else f"FAILED: {one.text} {one.cure}"
        for one in check.findings.values()
    ]
    lines.append(f"{check.setup['pictures_per_second']:g} pictures a second. See them in {page}")
    show("\n".join(lines), check.summary() | {"report": str(page)}, as_json)
    raise typer.Exit(0 if check.passed else 1)
