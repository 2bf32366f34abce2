"""The recipe of `things-small`: DINOv2-small to the 49 SPoSE concepts (Hebart et al., 2020).

A few hundred photos give only a blurred reading of the concepts. But SPoSE lists 1,854 objects,
and so shows which profiles real objects have. A second layer, trained on those profiles under
the reading's own blur, sharpens a reading towards them. Alone it is too sure of itself, so the
space is the mean of the sharpened reading and a plain ridge regression.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from cocog_stim.backbones import DINO_OBJECT, embed_files
from cocog_stim.core.errors import CocogError, listing
from cocog_stim.core.seeds import derive_seed
from cocog_stim.io.images import find_images
from cocog_stim.io.users.tables import read_names
from cocog_stim.spaces import signature
from cocog_stim.spaces.space import Space
from cocog_stim.spaces.stimuli import read_array

LABELS = (
    *("metal", "food", "animal", "clothing", "furniture", "plant", "outdoors", "transport"),
    *("wood", "body-part", "colorful", "valuable", "electronic", "sport", "disc-shaped", "tool"),
    *("many-small-things", "paper", "drink", "long", "water", "powdery", "red", "feminine"),
    *("bathroom", "black", "weapon", "music", "sky", "spherical", "repetitive", "patterned"),
    *("white", "flat", "disgusting", "string", "limbs", "shiny", "construction", "fire", "head"),
    *("beams", "seating", "container", "toy", "medicine", "grating", "handicraft", "cylindrical"),
)
"""Model-written short names for SPoSE's labels, which the space keeps as descriptions."""
_RIDGE, _PLAIN_RIDGE, _POOLING, _NOISE = 2.0, 0.5, 30, 1.3
_UNITS, _STEPS, _BATCH = 256, 1200, 256


def fit_space(things: Path, seed: int = 0) -> Space:
    """Fit the space on a folder with `photos/`, `objects.txt`, `spose_49.npy` and its labels."""
    features, rows = read_photos(things)
    spose = read_array(things / "spose_49.npy")
    weights, marks = fit_weights(features, spose[rows], spose, seed), signature.describe(features)
    return Space(DINO_OBJECT, list(LABELS), weights, "relu", details(things), marks)


def details(things: Path) -> dict[str, Any]:
    return {
        "descriptions": dict(zip(LABELS, read_names(things / "spose_49_labels.txt"), strict=True)),
        "credit": "SPoSE: Hebart et al. (2020). Photos: THINGSplus, Stoinski et al. (2024).",
    }


def find_photos(things: Path) -> tuple[list[Path], Sequence[int]]:
    """The photos, and each one's row among the objects."""
    pool, objects = find_images(things / "photos"), read_names(things / "objects.txt")
    if unknown := [path.name for path in pool.paths if path.stem not in objects]:
        raise CocogError(
            f"{things / 'photos'}: {listing(unknown)} are not in objects.txt. Move them away."
        )
    return pool.paths, [objects.index(path.stem) for path in pool.paths]


def read_photos(things: Path) -> tuple[np.ndarray, Sequence[int]]:
    """The photos' features, and each one's row among the objects."""
    paths, rows = find_photos(things)
    return embed_files(DINO_OBJECT, paths), rows


def fit_weights(
    features: np.ndarray, targets: np.ndarray, profiles: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """A projector from photos' `features` to their `targets`, among the known `profiles`."""
    centre, scale, mean = features.mean(axis=0), features.std(axis=0), targets.mean(axis=0)
    inputs, wanted = ((features - centre) / scale).astype(float), targets - mean
    gram = inputs @ inputs.T
    penalty = inputs.shape[1] * np.eye(len(gram))
    plain = np.linalg.solve(gram + _PLAIN_RIDGE * penalty, wanted).T @ inputs / scale
    inverse = np.linalg.inv(gram + _RIDGE * penalty)
    ridge = wanted.T @ inverse @ inputs / scale
    hat = gram @ inverse + 1 / len(gram)
    leverage = hat.diagonal()[:, None]
    unseen = (hat @ wanted - leverage * wanted) / (1 - leverage)  # as if each photo were new
    size = unseen.std()
    first, last, direct = _sharpener(unseen / size, wanted, profiles - mean, seed)
    reading = np.column_stack([ridge, -ridge @ centre]) / size
    hidden, skip = (layer.weight.detach().numpy() @ reading for layer in (first, direct))
    weights = {
        "weight": (skip[:, :-1] + plain) / 2,
        "bias": (skip[:, -1] + direct.bias.detach().numpy() - plain @ centre) / 2 + mean,
        "hidden_weight": hidden[:, :-1],
        "hidden_bias": hidden[:, -1] + first.bias.detach().numpy(),
        "readout": last.weight.detach().numpy() / 2,
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _sharpener(
    readings: np.ndarray, truths: np.ndarray, profiles: np.ndarray, seed: int
) -> tuple[nn.Linear, nn.Linear, nn.Linear]:
    """Layers that recover a profile from a reading that is blurred as `readings` are."""
    count = truths.shape[1]
    blur = np.diag((readings * truths).sum(axis=0) / np.square(truths).sum(axis=0))
    pooled = truths.T @ truths + _POOLING * np.eye(count)
    blur = blur + np.linalg.solve(pooled, truths.T @ (readings - truths @ blur))
    errors = np.cov((readings - truths @ blur).T)
    noise = _NOISE * np.linalg.cholesky(0.7 * errors + 0.3 * np.diag(errors.diagonal())).T
    clean, blurred, mixing = (torch.tensor(x).float() for x in (profiles, profiles @ blur, noise))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(derive_seed(seed, "sharpener"))
        first, last = nn.Linear(count, _UNITS), nn.Linear(_UNITS, count, bias=False)
        direct = nn.Linear(count, count)
        layers = nn.ModuleList([first, last, direct])
        optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=_STEPS)
        for _ in range(_STEPS):
            rows = torch.randint(len(clean), (_BATCH,))
            inputs = blurred[rows] + torch.randn(_BATCH, count) @ mixing
            outputs = last(nn.functional.gelu(first(inputs))) + direct(inputs)
            optimiser.zero_grad()
            nn.functional.mse_loss(outputs, clean[rows]).backward()
            optimiser.step()
            schedule.step()
    return first, last, direct
