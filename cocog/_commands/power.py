"""`cocog power`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from cocog._output import AsJson, Folder, show, working
from cocog_stim.core.errors import CocogError

app = typer.Typer()


def _number(meaning: str, least: float) -> Any:
    return typer.Option(min=least, max=20, help=meaning)


@app.command()
def power(
    folder: Folder,
    effect: Annotated[
        float | None, _number("The slope to find, or the difference of two slopes (0.5).", -20)
    ] = None,
    compare: Annotated[
        str, typer.Option(metavar="A,B", help="Two concepts or two conditions to tell apart.")
    ] = "",
    baseline: Annotated[float | None, _number("With --compare: their mean slope (1).", -20)] = None,
    participant_sd: Annotated[
        float | None, _number("How much participants' slopes differ (0.3).", 0)
    ] = None,
    continuum_sd: Annotated[
        float | None, _number("How much the continua's slopes differ (0.2).", 0)
    ] = None,
    pilot: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="An analysed study, for the numbers that you leave out."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Simulate how many participants, trials and pictures the study needs."""
    from cocog import Study
    from cocog_analysis.power.plot import save_plot
    from cocog_analysis.power.question import Effect, Question, pilot_effect
    from cocog_analysis.power.simulation import simulate_power

    given = {"slope": effect, "participant_sd": participant_sd, "continuum_sd": continuum_sd}
    typed = {k: value for k, value in (given | {"baseline": baseline}).items() if value is not None}
    if math.isnan(sum(typed.values())):
        raise CocogError("--effect, --baseline, --participant-sd and --continuum-sd take numbers.")
    with working():
        study = Study.open(folder)
        bank, config = study.bank, study.config
        bank.refuse_map("cocog power")
        names = [name.strip() for name in compare.split(",") if name.strip()]
        question = Question.about(names, bank, config.session)
        measured, simulated = pilot_effect(pilot, question) if pilot else ({}, False)
        sought = Effect(**measured | typed)
        found = simulate_power(
            bank, config.session, config.simulation, sought, question, seed=config.seed
        )
        plot = study.folder / "results" / "power.png"
        save_plot(found, plot)
    taken = [name for name in measured if name not in typed]
    lines = [found.sentence, *[found.growth["sentence"]] * bool(sought.slope), found.assumptions]
    if taken:
        lines.append(f"From the {'simulated ' * simulated}pilot: {', '.join(taken)}.")
    if "slope" in taken:
        lines.append("A pilot's effect is often too large. Give the least that matters: --effect.")
    result = {**found.summary(), "from_pilot": taken, "plot": str(plot)}
    show("\n".join([*lines, f"Plot: {plot}"]), result, as_json)
