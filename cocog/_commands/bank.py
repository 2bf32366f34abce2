"""`cocog bank`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from cocog._output import AsJson, Folder, needs, show, working
from cocog_stim.core.errors import CocogError
from cocog_stim.tasks import ITEM_TASKS

if TYPE_CHECKING:
    from cocog import Study

app = typer.Typer()


@app.command()
def bank(
    folder: Folder,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Only state the images, disk, time and downloads needed."),
    ] = False,
    shards: Annotated[int, typer.Option(help="Processes at work, each on one GPU in turn.")] = 1,
    slurm: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="Run the shards as Slurm jobs with this sbatch option, such as partition=gpu. "
            "Repeat it for more options.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Build, verify or resume the study's pictures and trials."""
    from cocog import Study

    options = dict(map(_sbatch_option, slurm)) if slurm else None
    if dry_run:
        _estimate(Study.open(folder), as_json)
        return
    with working():
        built = Study.open(folder).build_bank(shards=shards, slurm=options)
    report, continua = built.folder / "report.html", list(built.manifest["continua"])
    result = {
        "stimuli": len(built.stimuli),
        "trials": len(built.trials),
        "continua": continua,
        "grids": list(built.grids),
        "dropped": built.manifest["dropped"],
        "hash": built.hash,
        "report": str(report),
    }
    along = f" in {len(continua)} {'continuum' if len(continua) == 1 else 'continua'}"
    held = f"{result['stimuli']} stimuli and {result['trials']} trials{along if continua else ''}"
    held = f"{built.mapped} pictures to map" if built.mapped else held
    show(f"The bank has {held}. Look at them in {report}", result, as_json)


def _sbatch_option(text: str) -> tuple[str, str | int]:
    key, _, value = text.partition("=")
    if not (key and value):
        raise CocogError(f"--slurm takes KEY=VALUE, such as partition=gpu, and got {text!r}.")
    return key.strip("-").replace("-", "_"), int(value) if value.isdecimal() else value


def _estimate(study: "Study", as_json: bool) -> None:
    from rich.filesize import decimal

    from cocog_stim.bank.estimate import estimate_bank

    if study.config.task in ITEM_TASKS:
        raise CocogError(
            f"The task {study.config.task} generates and downloads nothing. Leave out --dry-run."
        )
    if study.config.map.images:
        raise CocogError("A map's bank only copies and embeds its pictures. Leave out --dry-run.")
    with working():
        cost = estimate_bank(study.folder, study.config.bank)
    once = "drawn and embedded once" if cost.drawn_pool else "embedded once"
    lines = [
        f"Images: {cost.images}, or {cost.most_images} if every attempt is needed",
        *([f"Pool: {cost.pool} pictures, {once}"] if cost.pool else []),
        f"Disk: about {decimal(cost.disk_bytes)}",
        *needs(cost.seconds, cost.downloads),
    ]
    show("\n".join(lines), asdict(cost), as_json)
