"""What every prior offers, and the file that stores one."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cocog_stim.core.errors import CocogError
from cocog_stim.core.seeds import generator
from cocog_stim.io.files import check_format, write_bytes
from cocog_stim.priors.whitening import Whitening, as_stored
from cocog_stim.spaces.space import Space

if TYPE_CHECKING:
    from cocog_stim.priors.guidance import Goal

FORMAT, VERSION = "cocog-prior", 1
MAX_GUIDANCE = 20.0

Arrays = Mapping[str, np.ndarray]
Goals = Sequence["Goal"]


class Prior(ABC):
    """A distribution `p(h | c)` over a space's embeddings. `arrays` include a `Whitening`."""

    kind: str

    def __init__(self, space: Space, arrays: Arrays) -> None:
        self.space, self._arrays = space, arrays
        self.whitening = Whitening(*(as_stored(arrays[name]) for name in Whitening._fields))
        self._about = {"format": FORMAT, "version": VERSION, "kind": self.kind, "space": space.hash}

    @cached_property
    def hash(self) -> str:
        """SHA-256 of all that decides the samples."""
        return content_hash(self._about, self._arrays)

    def save(self, path: Path) -> None:
        write_arrays(path, self._about, self._arrays)

    def sample(
        self,
        concepts: np.ndarray | None,
        seeds: Sequence[int],
        *,
        guidance: float = 0.0,
        goals: Goals = (),
    ) -> np.ndarray:
        """One embedding for each seed, as float32: (seeds, features).

        `concepts` is (seeds, concepts), or None to sample from `p(h)`. `guidance` is the weight
        `w` of classifier-free guidance. A sample depends on its own seed, concepts and goals, and
        on other samples only where a goal ties them together.
        """
        if not 0 <= guidance <= MAX_GUIDANCE:
            raise CocogError(f"The guidance is {guidance:g}. Keep it from 0 to {MAX_GUIDANCE:g}.")
        shape = (len(seeds), len(self.space.labels))
        if concepts is not None and not (
            np.shape(concepts) == shape and np.isfinite(concepts).all()
        ):
            raise CocogError(
                f"Give {shape[1]} finite concept values for each of the {shape[0]} seeds; these "
                f"have the shape {np.shape(concepts)}."
            )
        width = len(self.whitening.mean)
        if not len(seeds):
            return np.empty((0, width), np.float32)
        noise = np.array([generator(int(seed), "prior").standard_normal(width) for seed in seeds])
        points = self._whitened(noise, concepts, guidance, goals)
        return self.whitening.restore(points).astype(np.float32)

    @abstractmethod
    def _whitened(
        self, noise: np.ndarray, concepts: np.ndarray | None, guidance: float, goals: Goals
    ) -> np.ndarray:
        """Whitened samples from standard normal `noise` (samples, features)."""


def content_hash(about: Mapping[str, Any], arrays: Arrays) -> str:
    """SHA-256 of a header and of arrays in single precision."""
    shapes = {name: arrays[name].shape for name in sorted(arrays)}
    digest = hashlib.sha256(json.dumps([about, shapes], sort_keys=True).encode())
    for name in shapes:
        digest.update(arrays[name].astype("<f4").tobytes())
    return digest.hexdigest()


def write_arrays(path: Path, about: Mapping[str, Any], arrays: Arrays) -> None:
    """Write single-precision safetensors with a header that holds `format` and `version`."""
    header = json.dumps({**about, "sha256": content_hash(about, arrays)})
    single = {name: np.asarray(array, np.float32, order="C") for name, array in arrays.items()}
    write_bytes(Path(path), save(single, metadata={"cocog": header}))


def read_arrays(path: Path, name: str, version: int) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays of a file that `write_arrays` wrote."""
    if not Path(path).is_file():
        raise CocogError(f"{path}: there is no such file. Check the path.")
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {}).get("cocog", "null"))
            check_format(about, name, version, path)
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, json.JSONDecodeError):
        raise CocogError(f"{path} is damaged, or is not a {name} file.") from None
    if about.pop("sha256", None) != content_hash(about, arrays):
        raise CocogError(f"{path} is damaged or altered. Restore it from a copy.")
    return about, arrays
