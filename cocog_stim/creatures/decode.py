"""The two stages on a CPU: the shipped prior, and a decoder from its embeddings to pictures."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cocog_stim.backbones import DINO_112
from cocog_stim.core.errors import CocogError
from cocog_stim.creatures.drawing import FACTOR_RANGE, FACTORS, draw_posed, seeded_nuisance
from cocog_stim.creatures.examples import Examples
from cocog_stim.creatures.readout import Readout, fit_readout
from cocog_stim.priors import Prior, load_prior
from cocog_stim.priors.prior import content_hash, read_arrays, write_arrays
from cocog_stim.priors.whitening import as_stored
from cocog_stim.spaces.space import SHIPPED, Space

FORMAT, VERSION = "cocog-creature-decoder", 1
PRIOR, DECODER = "prior.safetensors", "decoder.safetensors"
_FOLDER = SHIPPED / "creatures"


def shipped_prior() -> Prior:
    """The Gaussian prior of the `creatures` space."""
    return load_prior(_FOLDER / PRIOR, Space.load("creatures"))


@dataclass(frozen=True, eq=False)
class Decoder:
    """Reads the factors, and then the nuisance, from an embedding of the backbone `backbone`.

    It is fitted on other creatures than the space, so that the space does not undo its own errors
    when it verifies a picture.
    """

    _readout: Readout
    backbone: str = DINO_112

    @classmethod
    def fit(cls, examples: Examples) -> "Decoder":
        targets = np.column_stack([examples.factors, examples.nuisance])
        return cls(Readout(*map(as_stored, fit_readout(examples.features, targets))))

    @classmethod
    def load(cls, path: Path = _FOLDER / DECODER) -> "Decoder":
        about, arrays = read_arrays(path, FORMAT, VERSION)
        readout = Readout(*(as_stored(arrays[name]) for name in Readout._fields))
        return cls(readout, about["backbone"])

    def save(self, path: Path) -> None:
        write_arrays(path, self._about(), self._readout._asdict())

    @cached_property
    def hash(self) -> str:
        return content_hash(self._about(), self._readout._asdict())

    def factors(self, embeddings: np.ndarray) -> np.ndarray:
        """The factors (..., 8) with which embeddings (..., features) are drawn."""
        return np.clip(self._read(embeddings)[..., : len(FACTORS)], *FACTOR_RANGE)

    def draw(self, embedding: np.ndarray, seed: int, size: int = 256) -> Image.Image:
        """The creature of one embedding. The seed supplies the nuisance that it leaves open."""
        unknown = np.sqrt(np.clip(1 - self._readout.r_squared[len(FACTORS) :], 0, 1))
        nuisance = self._read(embedding)[len(FACTORS) :] + unknown * seeded_nuisance(seed)
        return draw_posed(self.factors(embedding), np.clip(nuisance, -1, 1), size)

    def _read(self, embeddings: np.ndarray) -> np.ndarray:
        width = self._readout.weight.shape[1]
        if embeddings.shape[-1:] != (width,):
            raise CocogError(
                f"Creatures are drawn from the {width} features of {self.backbone}, and these "
                f"embeddings have the shape {embeddings.shape}. Use the space 'creatures'."
            )
        # Rounding hides the last bits, which depend on the size of the batch.
        return np.round(embeddings @ self._readout.weight.T + self._readout.bias, 6)

    def _about(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION, "backbone": self.backbone}
