"""The recipe of `things-siglip`: SigLIP to the 49 SPoSE concepts (Hebart et al., 2020).

There are photos of only 302 objects, but SigLIP can read the names of all 1,854. A photo's
embedding is its name's, made fainter and noisy. So a small network learns each object's profile
from its name under that noise, and a ridge regression on the photos learns what is left.

People's profiles are of objects and not of photos, so they teach little about a photo's colour.
The colour concepts therefore also learn that a grey copy has none, and lean on their own words.
The mismatch also flattens their regression, so they are scaled back to the spread that people give.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import torch
from torch import nn

from cocog_stim.backbones import SIGLIP, embed_files, embed_texts
from cocog_stim.core.seeds import derive_seed
from cocog_stim.io.images import load_image
from cocog_stim.io.users.tables import read_names
from cocog_stim.spaces import signature
from cocog_stim.spaces.meanings import Meaning
from cocog_stim.spaces.recipes import things
from cocog_stim.spaces.space import Space

COLOURS = {
    "colorful": Meaning(["colorful"]),
    "red": Meaning(["red"], ["", "", "pink", "purple", "orange", "blue", "green"]),
}
_AXES, _UNITS, _STEPS, _BATCH = 256, 256, 800, 256
_TRUST, _RIDGE, _LEAN, _SHY = 0.5, 1.0, 100.0, 3.0


@dataclass(frozen=True)
class Lessons:
    """Embeddings of `photos`, of their `grey` copies, of all objects' `names` and of the `COLOURS`.

    `rows` holds each photo's object, and `profiles` each object's concepts.
    """

    photos: np.ndarray
    grey: np.ndarray
    rows: np.ndarray
    names: np.ndarray
    profiles: np.ndarray
    colours: np.ndarray

    @classmethod
    def read(cls, folder: Path) -> Self:
        paths, rows = things.find_photos(folder)
        with TemporaryDirectory() as scratch:
            copies = [Path(scratch, f"{n}.png") for n in range(len(paths))]
            for path, copy in zip(paths, copies, strict=True):
                load_image(path).convert("L").save(copy)
            grey = embed_files(SIGLIP, copies)
        objects = [re.sub(r"\d+$", "", name) for name in read_names(folder / "objects.txt")]
        names = embed_texts(SIGLIP, [f"a photo of a {name.replace('_', ' ')}" for name in objects])
        colours = np.array([meaning.direction(SIGLIP) for meaning in COLOURS.values()])
        profiles = things.read_array(folder / "spose_49.npy")
        return cls(embed_files(SIGLIP, paths), grey, np.array(rows), names, profiles, colours)

    def without(self, photos: np.ndarray) -> Self:
        """With no trace of the objects in the marked `photos` (photos,): not even their names."""
        kept = np.setdiff1d(np.arange(len(self.names)), self.rows[photos])
        return replace(
            self,
            photos=self.photos[~photos],
            grey=self.grey[~photos],
            rows=np.searchsorted(kept, self.rows[~photos]),
            names=self.names[kept],
            profiles=self.profiles[kept],
        )


def fit_space(folder: Path, seed: int = 0) -> Space:
    """Fit the space on a folder with `photos/`, `objects.txt`, `spose_49.npy` and its labels."""
    lessons = Lessons.read(folder)
    weights, marks = fit_weights(lessons, seed), signature.describe(lessons.photos)
    return Space(SIGLIP, list(things.LABELS), weights, "relu", things.details(folder), marks)


def fit_weights(lessons: Lessons, seed: int) -> dict[str, np.ndarray]:
    centre = lessons.photos.mean(axis=0, dtype=float)
    scale = np.linalg.norm(lessons.photos - centre, axis=1).mean()
    photos, grey = ((x - centre) / scale for x in (lessons.photos, lessons.grey))
    hidden, hidden_bias, readout = _reader(photos, lessons, seed)
    readout *= _TRUST
    units = nn.functional.gelu(torch.tensor(photos @ hidden.T + hidden_bias)).numpy()
    targets = lessons.profiles[lessons.rows]
    weight, bias = _ridge(photos, targets - units @ readout.T, np.zeros(len(centre)))
    for label, word in zip(COLOURS, lessons.colours, strict=True):
        row = things.LABELS.index(label)
        values = np.concatenate([targets[:, row], np.zeros(len(grey))])
        slopes, _ = _ridge(np.vstack([photos, grey]) / _SHY, values, word)
        weight[row] = slopes * targets[:, row].std() / (photos @ slopes).std()
        bias[row], readout[row] = targets[:, row].mean(), 0
    weights = {
        "weight": weight / scale,
        "bias": bias - weight @ centre / scale,
        "hidden_weight": hidden / scale,
        "hidden_bias": hidden_bias - hidden @ centre / scale,
        "readout": readout,
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _ridge(
    inputs: np.ndarray, targets: np.ndarray, word: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weight and bias of a regression that is hardly penalised along the direction `word`."""
    centre, mean = inputs.mean(axis=0), targets.mean(axis=0)
    inputs = inputs - centre
    leaning = inputs + _LEAN * np.outer(inputs @ word, word)
    gram = leaning @ inputs.T + _RIDGE * np.eye(len(inputs))
    weight = np.linalg.solve(gram, targets - mean).T @ leaning
    return weight, mean - weight @ centre


def _reader(photos: np.ndarray, lessons: Lessons, seed: int) -> tuple[np.ndarray, ...]:
    """The hidden weight, hidden bias and readout of a network from photos to profiles."""
    names = lessons.names - lessons.names.mean(axis=0)
    names /= np.linalg.norm(names, axis=1, keepdims=True)
    axes = np.linalg.svd(names, full_matrices=False)[2][:_AXES]
    axes *= len(axes) ** 0.5  # so that inputs have a variance of about 1
    faint = names * (photos * names[lessons.rows]).sum(axis=1).mean()
    errors = np.cov(((photos - faint[lessons.rows]) @ axes.T).T)
    noise = np.linalg.cholesky((errors + np.diag(errors.diagonal() + 1e-9)) / 2).T
    wanted = lessons.profiles - lessons.profiles.mean(axis=0)
    clean, profiles, mixing = (torch.tensor(x).float() for x in (faint @ axes.T, wanted, noise))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(derive_seed(seed, "reader"))
        first, last = nn.Linear(len(axes), _UNITS), nn.Linear(_UNITS, wanted.shape[1])
        network = nn.Sequential(first, nn.GELU(), last)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=_STEPS)
        for _ in range(_STEPS):
            rows = torch.randint(len(clean), (_BATCH,))
            outputs = network(clean[rows] + torch.randn(_BATCH, len(axes)) @ mixing)
            optimiser.zero_grad()
            nn.functional.mse_loss(outputs, profiles[rows]).backward()
            optimiser.step()
            schedule.step()
    weight, bias, readout = (x.detach().numpy() for x in (first.weight, first.bias, last.weight))
    return weight @ axes, bias, readout
