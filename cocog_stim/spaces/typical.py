"""How a backbone's embeddings vary between everyday photos, which gives new concepts a unit."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save

from cocog_stim.backbones import embed_files
from cocog_stim.core.seeds import generator
from cocog_stim.io.files import write_bytes
from cocog_stim.io.images import load_image
from cocog_stim.io.sample_photos import sample_photos
from cocog_stim.spaces.space import SHIPPED

FOLDER = SHIPPED / "typical"
_AXES, _SAMPLES = 48, 2000


class Typical(NamedTuple):
    """A Gaussian: its `mean`, main `axes` (axes, features) times their SDs, and the `rest`'s SD."""

    mean: np.ndarray
    axes: np.ndarray
    rest: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> Self:
        mean = features.mean(axis=0)
        _, scales, axes = np.linalg.svd((features - mean) / len(features) ** 0.5, False)
        rest = np.sqrt(np.square(scales[_AXES:]).sum(keepdims=True) / features.shape[1])
        return cls(mean, scales[:_AXES, None] * axes[:_AXES], rest)

    def save(self, path: Path) -> None:
        arrays = {name: np.ascontiguousarray(x, np.float32) for name, x in self._asdict().items()}
        write_bytes(path, save(arrays))

    def spread(self, directions: np.ndarray) -> np.ndarray:
        """The SD between photos along unit vectors: (directions, features) -> (directions,)."""
        return np.sqrt(np.square(directions @ self.axes.T).sum(axis=1) + self.rest**2)

    def sample(self) -> np.ndarray:
        """Embeddings of imaginary photos, the same each time: (samples, features)."""
        rng = generator(0, "typical")
        main = rng.normal(size=(_SAMPLES, len(self.axes))) @ self.axes
        return self.mean + main + self.rest * rng.normal(size=main.shape)


@cache
def typical(backbone: str) -> Typical:
    """Fitted on THINGSplus for the SigLIPs, and else on parts of scikit-image's photos."""
    for path in FOLDER.glob("*.safetensors"):
        if path.stem == backbone:
            return Typical(**load_file(path))
    with TemporaryDirectory() as scratch:
        for path in sample_photos():
            photo = load_image(path)
            for n, (x, y, size) in enumerate(
                [(0, 0, 3), (0, 0, 2), (1, 1, 2), (1, 0, 2), (0, 1, 2)]
            ):
                box = np.array([x, y, x + size, y + size]) * np.tile(photo.size, 2) // 3
                photo.crop(tuple(box)).save(Path(scratch, f"{path.stem}-{n}.png"), compress_level=1)
        return Typical.fit(embed_files(backbone, sorted(Path(scratch).iterdir())))
