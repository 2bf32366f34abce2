"""`cocog prior`: make the stage I prior, which turns concepts into embeddings."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cocog._output import AsJson, Seed, show, working
from cocog_stim.core.errors import CocogError

app = typer.Typer()
prior = typer.Typer(no_args_is_help=True, help="Make priors, which turn concepts into embeddings.")
app.add_typer(prior, name="prior")


@prior.command()
def train(
    space: Annotated[str, typer.Argument(help="A shipped space's name, or a space's folder.")],
    out: Annotated[Path, typer.Option(help="The file to write, such as prior.safetensors.")],
    images: Annotated[Path | None, typer.Option(help="A folder of pictures.")] = None,
    features: Annotated[Path | None, typer.Option(help="Embeddings, one row an image.")] = None,
    kind: Annotated[
        Literal["diffusion", "gaussian"],
        typer.Option(case_sensitive=False, help="A Gaussian prior needs no training."),
    ] = "diffusion",
    steps: Annotated[int, typer.Option(min=1, help="Training steps in all.")] = 2000,
    seed: Seed = 0,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    as_json: AsJson = False,
) -> None:
    """Fit a prior on a pool of images. Run it again to resume, or with more steps to go on."""
    if (images is None) == (features is None):
        raise CocogError("Name the pool with either --images FOLDER or --features FILE.")
    checkpoint = Path(f"{out}.checkpoint")
    if out.is_dir():
        raise CocogError(f"{out} is a folder. Name a file, such as {out / 'prior.safetensors'}.")
    if out.exists() and not (kind == "diffusion" and checkpoint.is_file()):
        raise CocogError(f"{out} already exists. Choose another --out, or delete it.")
    with working():
        from cocog_stim.io.images import find_images
        from cocog_stim.priors import Prior, fit_gaussian
        from cocog_stim.spaces.space import Space
        from cocog_stim.spaces.stimuli import read_array

        concepts = Space.load(space)
        if features:
            pool = read_array(features)
            concepts.check(pool, features)
        elif images:
            pool = concepts.embed(find_images(images).paths)
        result: dict[str, Any] = {"file": str(out), "kind": kind, "images": len(pool)}
        lines = [f"Saved a {kind} prior of {len(pool)} images in {out}"]
        fitted: Prior
        if kind == "gaussian":
            fitted = fit_gaussian(pool, concepts)
        else:
            from cocog_stim.priors.training import train_diffusion

            run = train_diffusion(pool, concepts, checkpoint, steps=steps, seed=seed, device=device)
            fitted = run.prior
            result |= {"steps": steps, "best_step": run.best_step, "loss": run.loss}
            lines.append(
                f"Its error on held-out images was least at step {run.best_step} of {steps}: "
                f"{run.loss:.3f} of an untrained network's."
            )
            if run.best_step > 0.9 * steps:
                lines.append(f"It is still improving. To go on, add --steps {2 * steps}")
        fitted.save(out)
    show("\n".join(lines), result | {"hash": fitted.hash}, as_json)
