"""Pictures for practice and catch trials, whose right answer is plain to anyone who looks.

A group of three holds a picture, one much like it, and one that is very different. A group of
two holds a picture that is shown twice, and the different one. Catch trials always take two.
"""

from collections.abc import Sequence

import numpy as np

from cocog_stim.continua.groups import Group
from cocog_stim.continua.pool import Photos
from cocog_stim.continua.requests import Request

_TRIED = 400
"""The photos with the longest concept vectors, among which the search runs."""
_LEAST_COSINE = 0.9


def from_photos(names: Sequence[tuple[str, str]], photos: Photos, shown: np.ndarray) -> list[Group]:
    """For each (name, kind), the clearest photos, preferring those not yet `shown` (photos,)."""
    rows = np.argsort(-(photos.concepts**2).sum(axis=1), kind="stable")[:_TRIED]
    uses = shown[rows].astype(float)
    similar = photos.concepts[rows] @ photos.concepts[rows].T
    means = photos.meanings[rows] @ photos.meanings[rows].T
    looks = photos.looks[rows] @ photos.looks[rows].T
    alike = np.where(means >= _LEAST_COSINE, similar * (1 + looks) / 2, -np.inf)
    np.fill_diagonal(alike, -np.inf)
    groups, staleness = [], np.zeros(len(rows))
    for name, kind in names:
        cost = similar.max() * (uses + staleness) / 4
        fresh = np.where(np.logical_or.outer(uses, uses), -np.inf, alike - cost - cost[:, None])
        if kind == "practice" and np.isfinite(fresh).any():
            same = [int(row) for row in np.unravel_index(fresh.argmax(), fresh.shape)]
        else:
            same = [int((similar.diagonal() - cost).argmax())]
        unlike = (similar[same] + looks[same]).max(axis=0) + cost / 2
        unlike[same] = np.inf
        chosen = [*same, int(unlike.argmin())]
        uses[chosen] += 1
        staleness += means[same[0]] ** 2  # so that the trials are not all of one category
        requests = [
            Request(f"{name}_{n}", photos.concepts[row], photos=(photos.names[row],))
            for n, row in enumerate(rows[chosen], 1)
        ]
        groups.append(Group(name, kind, requests))
    return groups
