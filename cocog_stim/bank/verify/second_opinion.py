"""A second opinion, since an encoder that checks the pictures made for it is its own judge."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from cocog_stim.bank.make.records import Record
from cocog_stim.continua.groups import Group
from cocog_stim.creatures.readout import fit_readout
from cocog_stim.renderers.base import Renderer
from cocog_stim.spaces.space import Space

FOLDER = "second-space"


def fit_second(renderer: Renderer, groups: Sequence[Group]) -> tuple[Space, dict[str, float]]:
    """The same concepts on the second backbone, and each one's leave-one-out R².

    The ridge regression sees no picture of the bank. It learns the true factors of creatures, or
    else the concepts that the space finds in the rest of the pool.
    """
    backbone, labels = renderer.settings.second_backbone or "", renderer.space.labels
    requests = [request for group in groups for request in group.requests]
    shown = {name for request in requests for name in (*request.photos[:1], request.edit)}
    features, concepts = renderer.lessons(backbone, shown)
    with np.errstate(divide="ignore", invalid="ignore"):  # a concept that no picture has
        readout = fit_readout(features, concepts)
    fits = np.nan_to_num(readout.r_squared, neginf=0).round(3).tolist()
    space = Space.linear(backbone, readout.weight, readout.bias, labels)
    return space, dict(zip(labels, fits, strict=True))


def add_second_opinion(space: Space, bank: Path, records: Mapping[str, Record]) -> None:
    """Give the record of each saved picture its `second_concepts`."""
    saved = [record for record in records.values() if record.columns]
    if not saved:
        return
    features = space.embed([bank / record.columns["file"] for record in saved])
    for record, row in zip(saved, features, strict=True):
        record.arrays["second_concepts"] = space.project(row)
