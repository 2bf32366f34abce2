"""Planted maps, their simulated answers, and a study of coloured discs."""

from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from cocog import Study
from cocog_stim.backbones import SIGLIP
from cocog_stim.choice.rule import Choices, option_pairs, softmax, with_lapse
from cocog_stim.io.images import load_image
from cocog_stim.io.users.trials import Answers
from cocog_stim.maps import model, posterior
from cocog_stim.maps.design import random_triplets


def planted(pictures, scales, rng):
    """Uncorrelated dimensions with exactly these SDs."""
    drawn = rng.normal(size=(pictures, len(scales)))
    return np.linalg.qr(drawn - drawn.mean(axis=0))[0] * pictures**0.5 * scales


def true_chances(points, task, triplets, lapse=0.05):
    gaps = np.diff(points[option_pairs(task, triplets)], axis=2)[:, :, 0]
    return with_lapse(softmax(-np.linalg.norm(gaps, axis=-1)), lapse)


def answered(points, task, count, rng, lapse=0.05, triplets=None):
    triplets = random_triplets(len(points), count, rng) if triplets is None else triplets
    votes = rng.multinomial(1, true_chances(points, task, triplets, lapse))
    return Choices(task, triplets, votes.astype(np.float32))


def crowd_of(views, task, each, rng, conditions=None):
    """The answers of a person for each of the `views`, which are points."""
    parts = [answered(points, task, each, rng) for points in views]
    people = np.repeat([f"p{n:02d}" for n in range(len(views))], each)
    triplets, votes = zip(*((one.triplets, one.votes) for one in parts), strict=True)
    choices = Choices(task, np.vstack(triplets), np.vstack(votes), people)
    conditions = conditions and np.repeat(conditions, each)
    return Answers(choices, np.zeros(len(choices), bool), True, conditions=conditions)


def expected_accuracy(fit, points, lapse=0.05):
    triplets = random_triplets(len(points), 4000, np.random.default_rng(0))
    picks = fit.chances(triplets).argmax(axis=1)
    return true_chances(points, fit.task, triplets, lapse)[np.arange(4000), picks].mean()


def write_map_bank(folder, pictures=20, settings="", task="odd-one-out"):
    """A map study of noise pictures, whose features are their top rows. It needs no model."""
    (folder / "pictures").mkdir(parents=True)
    for n, pixels in enumerate(np.random.default_rng(0).integers(256, size=(pictures, 8, 8, 3))):
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "pictures" / f"p{n:02d}.png")
    text = f"task: {task}\nmap: {{images: pictures}}\n{settings}\n"
    (folder / "study.yaml").write_text(text, encoding="utf-8")

    def embed(_, paths):
        return np.array([np.asarray(load_image(path), float)[0, :2].ravel() for path in paths])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cocog_stim.bank.of_map.embed_files", embed)
        Study.open(folder).build_bank()
    return Study.open(folder)


@contextmanager
def disc_pictures(folder, count=24):
    """Discs that vary much in red against green, and less in blue, with a stand-in backbone."""
    import discs

    with discs.studio(folder / "studio"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(model, "BACKBONES", (SIGLIP,))
        patch.setattr(posterior, "MOST_STEPS", 600)
        rng = np.random.default_rng(0)
        for n, red in enumerate(np.linspace(-55, 55, count)):
            colour = (125 + red, 125 - red, 125 + 15 * rng.integers(-2, 3))
            discs.write_disc(folder / "discs" / f"disc{n:02d}.png", tuple(map(int, colour)))
        yield folder / "discs"
