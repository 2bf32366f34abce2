"""The commands for browser sessions: `serve`, `collect` and `forget`."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cocog._output import AsJson, Folder, show, working
from cocog_stim.core.progress import log

app = typer.Typer()
_ID = {"prolific": "{{%PROLIFIC_PID%}}", "sona": "%SURVEY_CODE%"}


@app.command()
def serve(
    folder: Folder,
    host: Annotated[
        str, typer.Option(metavar="H", help="The address to listen at. 0.0.0.0 admits the network.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port. 0 takes a free one.")
    ] = 8000,
    as_json: AsJson = False,
) -> None:
    """Run sessions in participants' browsers, until Ctrl-C."""
    from cocog import Study
    from cocog_run.frontends.web.server.app import open_server

    with working():
        site = Study.open(folder)._site()
    with open_server(site, host, port) as server, suppress(KeyboardInterrupt):
        link, source = server.link, site.online.source
        if source and site.online.recruiter != "connect":  # Connect adds the id by itself
            link += f"?{source.parameter}={_ID.get(site.online.recruiter or '', 'ID')}"
        links = {"participants": link, "researcher": server.researcher_link}
        text = "Participants: {participants}\nResearcher:   {researcher}\nCtrl-C stops the server."
        show(text.format(**links), links, as_json)
        server.run()


@app.command()
def collect(
    folder: Folder,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Result files, or folders or zip archives of them."),
    ],
    as_json: AsJson = False,
) -> None:
    """Turn results from JATOS or DataPipe into session logs. Repeated answers count once."""
    from cocog import Study
    from cocog_run.frontends.web.hosted.collect import collect

    with working():
        result = collect(Study.open(folder)._site(), files)
    for problem in result.problems:
        log.warning("%s", problem)
    text = (
        f"{result.sessions} sessions, {result.finished} finished. {result.trials} trials are new."
    )
    show(text, asdict(result), as_json)


@app.command()
def forget(
    folder: Folder,
    name: Annotated[str, typer.Argument(metavar="ID", help="Their id here, or the recruiter's.")],
    as_json: AsJson = False,
) -> None:
    """Delete the logs and the recruiter's id of someone who withdraws. It cannot be undone."""
    from cocog import Study
    from cocog_run.frontends.web.people import forget

    with working():
        study = Study.open(folder)
        participant, logs = forget(study.folder, name)
    lines = [f"Forgot {participant}, and deleted {len(logs)} logs."]
    if (study.folder / "results").is_dir():
        lines.append(f'results/ may still hold their answers. Run: cocog analyze "{folder}"')
    lines.append("Delete them from your own exports, backups and downloads too.")
    show("\n".join(lines), {"participant": participant, "logs": len(logs)}, as_json)
