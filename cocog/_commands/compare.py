"""`cocog compare`."""

from pathlib import Path
from typing import Annotated

import typer

from cocog._output import AsJson, Seed, show, working

app = typer.Typer()


@app.command()
def compare(
    stimuli: Annotated[
        Path, typer.Option(metavar="S.csv", help="A column `stimulus`, and one for each factor.")
    ],
    trials: Annotated[
        Path, typer.Option(metavar="T.csv", help="Trials of the task pair, 2afc or odd-one-out.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for a report and its figures.")
    ] = None,
    factors: Annotated[
        str, typer.Option(metavar="COL,COL", help="The factors, if S.csv has other columns too.")
    ] = "",
    asked: Annotated[
        str, typer.Option(metavar="WORD", help="Which question to fit, if T.csv has several.")
    ] = "",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Find which factor drives choices among stimuli with known levels, from any lab."""
    with working():
        from cocog_analysis.conjoint.reading import read_design

        named = [name.strip() for name in factors.split(",") if name.strip()]
        design, simulated = read_design(stimuli, trials, named, asked.strip())
        from cocog_analysis.conjoint.compare import compare

        found = compare(design, simulated, out, seed)
    lines = ["These answers are simulated."] * simulated + [found["headline"]]
    lines += [
        "  {}: {value:.2f} logits ({low:.2f} to {high:.2f})".format(factor, **effect)
        for factor, effect in found["effects"].items()
    ]
    lines += [one["sentence"] for one in [*found["exchange_rates"], found["additivity"]] if one]
    lines += [f"Report: {out / 'report.html'}"] if out else []
    show("\n".join(lines), found, as_json)
