"""The pool that SDXL draws for a study without `images`: references, and the prior's examples."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cocog_stim.continua.groups import Group
from cocog_stim.continua.picking import Job, Pick, Picker, Wish
from cocog_stim.core.seeds import derive_seed
from cocog_stim.io.files import write_bytes
from cocog_stim.io.images import png_of
from cocog_stim.renderers.sdxl.subjects import SUBJECTS, prompt_for

if TYPE_CHECKING:
    from cocog_stim.renderers.sdxl.engine import Sdxl

FOLDER = "pool"
PROMPTS = {f"{one}-{n}.png": prompt_for(one) for one in sorted(SUBJECTS) for n in (1, 2)}
"""The name of each picture, and the text that it is drawn from."""


def missing(folder: Path) -> list[str]:
    return [name for name in PROMPTS if not (folder / name).is_file()]


def draw(engine: "Sdxl", folder: Path, names: Sequence[str]) -> None:
    """Write those pictures, and delete the pools of earlier settings beside `folder`."""
    for other in set(folder.parent.glob("*")) - {folder}:
        shutil.rmtree(other, ignore_errors=True)
    nothing = np.zeros((len(names), engine.plan.features))  # the adapter's "no image"
    seeds = [derive_seed(0, "pool", name) for name in names]
    pictures = engine.render(nothing, seeds, [PROMPTS[name] for name in names], [None] * len(names))
    for name, picture in zip(names, pictures, strict=True):
        write_bytes(folder / name, png_of(picture))


class Waiting(Picker):
    """Proposes nothing, and asks for the `jobs` that draw the pool, which shards can share."""

    def __init__(self, jobs: list[Job]) -> None:
        super().__init__()
        self.jobs = jobs

    def picks(self, wish: Wish) -> Iterator[Pick | None]:
        return iter([None] * wish.count)

    def use(self, pick: Pick) -> None:
        pass

    def fillers(self, names: Sequence[tuple[str, str]]) -> list[Group]:
        return []
