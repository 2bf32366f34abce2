"""Coordinates in which a pool's embeddings have no mean, no correlation and unit variance."""

from typing import NamedTuple

import numpy as np

from cocog_stim.core.errors import CocogError
from cocog_stim.spaces.space import Space

RANK = 256


class Whitening(NamedTuple):
    """Probabilistic PCA (Tipping & Bishop, 1999), which needs fewer images than features.

    The standard deviation is `scales` (rank,) along the orthonormal `axes` (rank, features), and
    `floor` (1,) in every other direction. A short step in whitened coordinates is a plausible one.
    """

    mean: np.ndarray
    axes: np.ndarray
    scales: np.ndarray
    floor: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, rank: int = RANK) -> "Whitening":
        """Fit on `features` (images, features), keeping at most `rank` axes."""
        count, width = features.shape
        mean = features.mean(axis=0, dtype=float)
        scatter = np.zeros((width, width))
        for start in range(0, count, 4096):
            centred = features[start : start + 4096] - mean
            scatter += centred.T @ centred
        variances, vectors = np.linalg.eigh(scatter / (count - 1))
        rank = min(rank, count // 2, width - 1)
        rest = width - rank
        floor = max(variances[:rest].mean(), 1e-6 * variances.mean())
        scales = np.sqrt(np.maximum(variances[rest:], floor))
        axes = vectors[:, rest:].T
        # LAPACK builds differ in the signs that they give to eigenvectors.
        axes = axes * np.sign(axes[np.arange(rank), np.abs(axes).argmax(axis=1)])[:, None]
        return cls(*(as_stored(part) for part in (mean, axes, scales, np.sqrt([floor]))))

    def whiten(self, features: np.ndarray) -> np.ndarray:
        """Embeddings (..., features) in whitened coordinates."""
        return self._stretch(features - self.mean, -1)

    def restore(self, points: np.ndarray) -> np.ndarray:
        """The embeddings at whitened `points` (..., features)."""
        return self.mean + self._stretch(points, 1)

    def slopes(self, gradients: np.ndarray) -> np.ndarray:
        """Gradients (..., features) in `h`, as gradients in the whitened coordinates."""
        return self._stretch(gradients, 1)

    def _stretch(self, vectors: np.ndarray, power: int) -> np.ndarray:
        rows, floor = vectors.reshape(-1, len(self.mean)), self.floor**power
        along = rows @ self.axes.T * (self.scales**power - floor)
        return (floor * rows + along @ self.axes).reshape(vectors.shape)


def as_stored(array: np.ndarray) -> np.ndarray:
    """Doubles rounded to single precision, so that saving a prior changes none of its samples."""
    return np.ascontiguousarray(array, np.float32).astype(float)


def pool_concepts(features: np.ndarray, space: Space) -> np.ndarray:
    """The concepts (images, concepts) of a pool, if a prior can be fitted on it."""
    needed = max(10, 2 * len(space.labels))
    if features.ndim != 2 or not np.isfinite(features).all():
        raise CocogError("A prior needs a matrix of finite features, with one row an image.")
    concepts = space.project(features)
    different = len({hash(row.tobytes()) for row in features})
    if different < needed:
        raise CocogError(
            f"A prior for {len(space.labels)} concepts needs at least {needed} different images, "
            f"and there are {different}. Add images; a few hundred are enough."
        )
    if not np.ptp(concepts, axis=0).any():
        raise CocogError("The space gives all these images the same concepts. Use its backbone.")
    return concepts
