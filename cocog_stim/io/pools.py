"""A study's pool of pictures: each picture once, and read as its bank first read them."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from cocog_stim.core.errors import listing
from cocog_stim.core.progress import log
from cocog_stim.io.files import file_hash
from cocog_stim.io.images import FIRST_FORMATS, FORMATS, Pool, find_images, load_image, picture_size

RULES = 2
"""What a manifest's `picture_rules` says. Rules 1 read `FIRST_FORMATS` alone, and kept copies."""
_SMALL, _LARGE, _RIVALS = 32, 256, 8


def picture_rules(study: Path) -> int:
    """The rules of the study's bank. Under others its pool would seem to have changed."""
    try:
        return int(json.loads((study / "bank/manifest.json").read_bytes()).get("picture_rules", 1))
    except (OSError, ValueError, TypeError, AttributeError):
        return RULES


def images_under(rules: int, folder: Path) -> Pool:
    """As `find_images`, in the formats that those rules read."""
    return find_images(folder, FORMATS if rules > 1 else FIRST_FORMATS)


def without_copies(pool: Pool, rules: int = RULES) -> Pool:
    """The pool with one of each picture, and a warning that names the others."""
    copies = find_copies(pool)
    named = listing((f"{copy} (of {original})" for copy, original in copies.items()), 30)
    if copies and rules == 1:
        log.warning(
            "The bank was built with these copies, which a trial may show side by side: %s. "
            "To leave them out, delete the bank's folder before any session, and build it again.",
            named,
        )
    if not copies or rules == 1:
        return pool
    log.warning("Each picture is used once. These copies are left out: %s.", named)
    kept = {
        name: path for name, path in zip(pool.names, pool.paths, strict=True) if name not in copies
    }
    return replace(pool, names=list(kept), paths=list(kept.values()), copies=copies)


def find_copies(pool: Pool) -> dict[str, str]:
    """Each copy's name, with that of its original: the largest, and then the shortest name.

    A copy is the same file, or the same picture in another size, format or quality. Crops, mirror
    images and edits that can be seen are pictures of their own.
    """
    from scipy.spatial import KDTree

    if len(pool.names) < 2:
        return {}
    paths = dict(zip(pool.names, pool.paths, strict=True))
    areas = {name: np.prod(picture_size(path)) for name, path in paths.items()}
    files: dict[str, str] = {}
    original = {
        name: files.setdefault(file_hash(paths[name]), name)
        for name in sorted(paths, key=lambda name: (-areas[name], len(name), name))
    }
    names = list(files.values())
    loaded = lru_cache(2 * _RIVALS)(lambda name: _reduced(paths[name]))
    small = {name: _pixels(loaded(name), (_SMALL, _SMALL)) for name in names}
    coarse = [one.reshape(4, 8, 4, 8, 3).mean(axis=(1, 3)).ravel() for one in small.values()]
    _, near = KDTree(coarse).query(coarse, _RIVALS, p=np.inf, distance_upper_bound=4)
    for at, name in enumerate(names):
        rivals = dict.fromkeys(original[names[other]] for other in sorted(near[at]) if other < at)
        alike = (one for one in rivals if _same(name, one, small, loaded))
        original[name] = next(alike, name)
    return {name: original[original[name]] for name in paths if original[name] != name}


def _same(one: str, other: str, small: dict[str, np.ndarray], loaded: Callable) -> bool:
    """Whether no region differs in colour, and the detail differs only as compression makes it."""
    gaps = np.abs(small[one].astype(int) - small[other])
    if gaps.mean() > 2.5 or gaps.mean(axis=2).max() > 12:
        return False
    first, second = sorted((loaded(one), loaded(other)), key=lambda picture: picture.width)
    if abs(first.height - second.height * first.width / second.width) > 1 + 0.01 * first.height:
        return False
    size = (max(1, first.width // 2), max(1, first.height // 2))
    both = np.array([_pixels(picture, size) for picture in (first, second)], dtype=float)
    grey = both @ [0.299, 0.587, 0.114]
    gap, contrast = grey[0] - grey[1], grey.std(axis=(1, 2)).min()
    shift = np.abs((both[0] - both[1]).mean(axis=(0, 1))).max()
    return bool(shift < 1.5 and gap.std() <= 0.1 * contrast and np.abs(gap).max() <= 24)


def _reduced(path: Path) -> Image.Image:
    picture = load_image(path, enough=2 * _LARGE)
    picture.thumbnail((_LARGE, _LARGE), Image.Resampling.BICUBIC, reducing_gap=None)
    return picture


def _pixels(picture: Image.Image, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR))
