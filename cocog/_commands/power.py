"""`cocog power`."""

import math
from typing import Annotated

import typer

from cocog._output import AsJson, Folder, show, working
from cocog_stim.core.errors import CocogError

app = typer.Typer()


@app.command()
def power(
    folder: Folder,
    effect: Annotated[
        float, typer.Option(min=-20, max=20, help="The slope to find, in logits per unit of level.")
    ] = 0.5,
    participant_sd: Annotated[
        float, typer.Option(min=0, max=20, help="How much participants' slopes differ.")
    ] = 0.3,
    continuum_sd: Annotated[
        float, typer.Option(min=0, max=20, help="How much the continua's slopes differ.")
    ] = 0.2,
    as_json: AsJson = False,
) -> None:
    """Simulate how many participants and trials the study needs."""
    from cocog import Study
    from cocog_analysis.power.plot import save_plot
    from cocog_analysis.power.simulation import Effect, simulate_power

    if math.isnan(effect + participant_sd + continuum_sd):
        raise CocogError("--effect, --participant-sd and --continuum-sd must be numbers.")
    with working():
        study = Study.open(folder)
        config, sought = study.config, Effect(effect, participant_sd, continuum_sd)
        found = simulate_power(
            study.bank, config.session, config.simulation, sought, seed=config.seed
        )
        plot = study.folder / "results" / "power.png"
        save_plot(found, plot)
    show(f"{found.sentence}\nPlot: {plot}", {**found.summary(), "plot": str(plot)}, as_json)
