"""`cocog export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cocog._output import AsJson, Folder, show, working
from cocog_stim.core.errors import CocogError

app = typer.Typer()


@app.command()
def export(
    folder: Folder,
    bids: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="A new folder for a BIDS data set, with the pictures."),
    ] = None,
    conditions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .csv or .xlsx conditions file for PsychoPy Builder. Pictures go beside it.",
        ),
    ] = None,
    trials: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv or .xlsx file of tidy trials, with a codebook."),
    ] = None,
    jatos: Annotated[
        Path | None, typer.Option(metavar="OUT.jzip", help="A study to import into JATOS.")
    ] = None,
    web: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT", help="A new folder of static pages that save through DataPipe."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a study as a BIDS data set, tidy trials, a Builder conditions file or web pages."""
    from cocog import Study
    from cocog_analysis.export.study import export
    from cocog_run.frontends.web.hosted.export import check_export, write_jatos, write_web

    written: dict[str, Any] = {}
    with working():
        study = Study.open(folder)
        if not (bids or conditions or trials or jatos or web):
            raise CocogError(
                "Say what to export: --bids OUT, --conditions FILE, --trials FILE, "
                "--jatos OUT.jzip or --web OUT."
            )
        if jatos or web:
            check_export(site := study._site(), jatos, web)
        if bids or conditions or trials:
            written = export(study._inputs(), bids=bids, conditions=conditions, trials=trials)
        if jatos:
            written["jatos"] = write_jatos(site, jatos)
        if web:
            written["web"] = write_web(site, web)
    show("\n".join(map(_worded, written.values())), written, as_json)


def _worded(written: dict[str, Any]) -> str:
    if "schedules" in written:
        held = f"{written['schedules']} schedules. Keep the study's exported/ for cocog collect."
    elif "rows" not in written:
        who = "simulated observers" if written["simulated"] else "participants"
        held = f"{written['trials']} trials by {written['participants']} {who}."
    else:
        held = f"{written['rows']} rows."
        if first := written["practice_rows"]:
            held += f" Selected rows: 0:{first} for the practice loop, {first}: for the main loop."
    return f"Wrote {written['path']}: {held}"
