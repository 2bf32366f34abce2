"""What is worked out for a photo, and for a continuum on it, and how both are stored."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cocog_stim.continua.lines import Line
from cocog_stim.io.files import check_format, write_bytes

FORMAT, VERSION = "cocog-retouch", 1
"""A bank is extended from these numbers, so they must go on painting the same pictures."""
JOIN = "+"
"""Joins the keys of a grid's routes, one for each concept, whose edits are added up."""


@dataclass(frozen=True, eq=False)
class Stored:
    """Arrays and a few plain values, in one file."""

    def save(self, path: Path) -> None:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {
            k: np.ascontiguousarray(v) for k, v in values.items() if isinstance(v, np.ndarray)
        }
        plain = {name: value for name, value in values.items() if name not in arrays}
        about = json.dumps({"format": FORMAT, "version": VERSION, "values": plain})
        write_bytes(path, save(arrays, metadata={"about": about}))

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if the file is missing or damaged, which counts as not yet worked out."""
        try:
            with safe_open(path, "numpy") as stored:
                arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
                check_format(about := json.loads(stored.metadata()["about"]), FORMAT, VERSION, path)
                return cls(**arrays, **about["values"])
        except (OSError, SafetensorError):
            return None


@dataclass(frozen=True, eq=False)
class Survey(Stored):
    """A photo's outline, unless the user gave one, and the features of its `probes`."""

    logits: np.ndarray | None
    clarity: float
    probed: np.ndarray | None = None
    refusal: str = ""


@dataclass(frozen=True, eq=False)
class Route(Stored):
    """`edits` of one photo in rising order, with their `concepts` (knots, concepts).

    `lengths` (knots,) says how much the picture has changed since the first. `keys` are the
    concepts that move, and `sham` the edit that a sham adds for each unit of its level.
    """

    edits: np.ndarray
    concepts: np.ndarray
    lengths: np.ndarray
    keys: Sequence[int]
    sham: np.ndarray | None = None
    refusal: str = ""

    @property
    def line(self) -> Line:
        """The line from end to end. Its references are still to be chosen."""
        low, high = self.concepts[[0, -1]].astype(float)
        return Line.through(self._at(0, self.concepts), low, high, self.keys)

    def edit(self, level: float) -> np.ndarray:
        return self._at(level, self.edits).astype(np.float32)

    def levels(self, count: int) -> np.ndarray:
        """Levels whose steps lie halfway between even in the concept and even to the eye.

        A model's reading levels off at the ends, so even steps in it alone look like jumps.
        """
        progress = (self._positions + 1) / 4 + self.lengths / self.lengths[-1] / 2
        return np.interp(np.linspace(0, 1, count), progress, self._positions).round(4)

    @property
    def _positions(self) -> np.ndarray:
        concepts = self.concepts.astype(float)
        line = Line.through(concepts[0], concepts[0], concepts[-1], self.keys)
        return np.maximum.accumulate(line.position(concepts).clip(-1, 1))

    def _at(self, level: float, rows: np.ndarray) -> np.ndarray:
        shares = [np.interp(level, self._positions, knot) for knot in np.eye(len(rows))]
        return np.tensordot(shares, rows, 1)
