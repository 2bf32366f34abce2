"""`cocog space`: fit, score, name and show concept spaces."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cocog._output import AsJson, Seed, show, working
from cocog_stim.core.errors import CocogError, suggest

app = typer.Typer()
space = typer.Typer(no_args_is_help=True, help="Fit, score, name and show concept spaces.")
app.add_typer(space, name="space")

Named = Annotated[
    str,
    typer.Argument(metavar="SPACE", help="A space's folder, or a name such as things-siglip."),
]
Out = Annotated[Path, typer.Option(metavar="FOLDER", help="A new folder for the space.")]
Features = Annotated[
    Path | None, typer.Option(metavar="F.npy", help="Features, with a row for each stimulus.")
]
Images = Annotated[Path | None, typer.Option(metavar="FOLDER", help="A folder of images.")]
Names = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The stimuli in row order, one name a line.")
]
Trials = Annotated[
    Path | None, typer.Option(metavar="T.csv", help="Odd-one-out or 2AFC choices, or vote counts.")
]
Similarities = Annotated[
    Path | None,
    typer.Option(metavar="S.csv", help="A matrix or table of pairs, or a folder with one a rater."),
]
Dissimilarities = Annotated[
    bool, typer.Option("--dissimilarities", help="Larger values in S.csv mean less alike.")
]
BothOrders = Annotated[
    bool, typer.Option("--both-orders", help="Average the matrix's halves however they differ.")
]


@space.command()
def fit(
    out: Out,
    features: Features = None,
    images: Images = None,
    names: Names = None,
    backbone: Annotated[
        str, typer.Option(help="What embeds the images (dinov2-small), or made the features.")
    ] = "",
    trials: Trials = None,
    similarities: Similarities = None,
    dissimilarities: Dissimilarities = False,
    both_orders: BothOrders = False,
    embedding: Annotated[
        Path | None, typer.Option(metavar="E.npy", help="Published concepts of the stimuli.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The embedding's labels, one a line.")
    ] = None,
    projector: Annotated[str, typer.Option(help="mlp or linear.")] = "mlp",
    concepts: Annotated[
        int | None, typer.Option(min=1, max=512, help="The most concepts to fit (42).")
    ] = None,
    sparsity: Annotated[
        float | None, typer.Option(help="The L1 penalty (0.002 to 0.0055, by the amount of data).")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Fit a space to choices, similarities or a published embedding."""
    if sum(path is not None for path in (trials, similarities, embedding)) != 1:
        raise CocogError("Give one of --trials, --similarities and --embedding to fit to.")
    rated = _about_ratings(similarities, dissimilarities=dissimilarities, both_orders=both_orders)
    if embedding and concepts:
        raise CocogError("An embedding's columns are its concepts. Leave out --concepts.")
    if labels and not embedding:
        raise CocogError("--labels goes with --embedding. For other fits use: cocog space name")
    if (kind := projector.strip().casefold()) not in ("mlp", "linear"):
        raise CocogError(f"There is no --projector {kind!r}. {suggest(kind, ['mlp', 'linear'])}")
    if sparsity is not None and not 0 <= sparsity <= 1:
        raise CocogError(f"--sparsity runs from 0 to 1, and {sparsity} was given.")
    with working():
        from cocog_stim.spaces import stimuli as files
        from cocog_stim.spaces.space import check_vacant

        check_vacant(out)
        stimuli, simulated = files.gather(features, images, names, backbone), False
        from cocog_stim.spaces.fitting import fit as fits

        if trials:  # each file is checked before any image is embedded
            answers = files.read_answers(trials, stimuli)
            fitting = partial(fits.fit_choices, choices=answers.choices, adaptive=answers.adaptive)
            simulated = answers.simulated
        elif similarities:
            pairs, values, simulated = files.read_ratings(similarities, stimuli, **rated)
            fitting = partial(fits.fit_similarities, pairs=pairs, values=values)
        elif embedding:
            published = files.read_embedding(embedding, stimuli)
            words = files.read_labels(labels, published.shape[1]) if labels else []
            fitting = partial(fits.fit_embedding, embedding=published, labels=words)
        given = {"projector": kind, "concepts": concepts, "sparsity": sparsity}
        recipe = fits.Recipe.model_validate({**given, "device": device, "seed": seed})
        backbone, rows = stimuli.embedded()
        fitted = fitting(rows, recipe=recipe)
        details = {**fitted.details, "simulated": simulated}
        fitted = replace(fitted, backbone=backbone, details=details)
        fitted.save(out)
    about = fitted.details["fit"]
    result = {"concepts": len(fitted.labels), "simulated": fitted.simulated, **about}
    held = f" Held-out log loss: {about['validation_loss']:.4f}." if trials else ""
    mark = " The answers were simulated." if fitted.simulated else ""
    text = f"Fitted {len(fitted.labels)} concepts; {about['zeros']:.0%} of their values are zero."
    show(f"{text}{held}{mark}\nSaved the space in {out}", {"space": str(out), **result}, as_json)


@space.command()
def score(
    name: Named,
    features: Features = None,
    images: Images = None,
    names: Names = None,
    backbone: Annotated[str, typer.Option(help="What made the features.")] = "",
    trials: Trials = None,
    similarities: Similarities = None,
    dissimilarities: Dissimilarities = False,
    both_orders: BothOrders = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure how well a space predicts choices or similarities."""
    if (trials is None) == (similarities is None):
        raise CocogError("Give either --trials or --similarities to score on.")
    rated = _about_ratings(similarities, dissimilarities=dissimilarities, both_orders=both_orders)
    with working():
        from cocog_stim.spaces.fitting import scoring
        from cocog_stim.spaces.space import Space
        from cocog_stim.spaces.stimuli import gather

        loaded, stimuli = Space.load(name), gather(features, images, names, backbone)
        if trials:
            text, result = scoring.on_trials(loaded, stimuli, trials, seed)
        elif similarities:
            text, result = scoring.on_ratings(loaded, stimuli, similarities, seed, **rated)
    show(text + "\nThe answers were simulated." * result["simulated"], result, as_json)


@space.command("name")
def name_(
    name: Named,
    images: Annotated[Path, typer.Option(metavar="FOLDER", help="Varied images, 100 or more.")],
    out: Out,
    words: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own candidates, one a line.")
    ] = None,
    model: Annotated[str, typer.Option(help="The backbone that reads the words.")] = "",
) -> None:
    """Label the concepts with the words that best describe their top images."""
    with working():
        from cocog_stim.backbones.catalogue import spelt
        from cocog_stim.io.images import find_images
        from cocog_stim.spaces.naming import WORDS, name_concepts
        from cocog_stim.spaces.space import Space, check_vacant

        check_vacant(out)
        old, pool = Space.load(name), find_images(images)
        new = name_concepts(old, pool.paths, words or WORDS, model and spelt(model))
        new.save(out)
    for before, after in zip(old.labels, new.labels, strict=True):
        typer.echo(f"{before} -> {after}")
    typer.echo(f"Saved the space in {out}. Check the names with: cocog space show")


@space.command("show")
def show_(
    name: Named,
    images: Images = None,
    image: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="An image to profile. May repeat.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="PAGE.html", help="The page to write.")] = Path(
        "concepts.html"
    ),
) -> None:
    """Draw each concept's top images, and single images' concept profiles."""
    if not (images or image):
        raise CocogError("Give --images FOLDER for top images, or --image FILE for a profile.")
    with working():
        from cocog_stim.io.images import find_images
        from cocog_stim.spaces.gallery import write_gallery
        from cocog_stim.spaces.space import Space

        write_gallery(out, Space.load(name), find_images(images) if images else None, image or [])
    typer.echo(f"Open {out}")


@space.command()
def rebuild(
    name: Annotated[str, typer.Argument(help="things-siglip, things-small or creatures.")],
    out: Out,
    data: Annotated[
        Path | None, typer.Option(help="The THINGS folder, for the things spaces.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Fit one of the shipped spaces again, from its recipe."""
    from cocog_stim.spaces.space import check_vacant

    check_vacant(out)
    with working():
        if name == "creatures":
            from cocog_stim.creatures.fit import fit_space, save_stages

            fitted = fit_space(seed)
            save_stages(fitted, out, seed)
        elif name in ("things-siglip", "things-small"):
            from cocog_stim.spaces.recipes import things, things_siglip

            if data is None:
                raise CocogError(f"{name} is fitted on THINGS. Name that folder with --data.")
            fitted = (things if name == "things-small" else things_siglip).fit_space(data, seed)
        else:
            hint = suggest(name, ["things-siglip", "things-small", "creatures"])
            raise CocogError(f"There is no recipe for a space {name!r}. {hint}")
        fitted.save(out)
    typer.echo(f"Saved the space in {out}")


def _about_ratings(similarities: Path | None, **flags: bool) -> dict[str, bool]:
    if not similarities and (given := [name for name, flag in flags.items() if flag]):
        flag = given[0].replace("_", "-")
        raise CocogError(f"--{flag} describes the file in --similarities. Give that too.")
    return flags
