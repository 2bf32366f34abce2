"""What is known about each picture made so far, stored by group so that a build can resume."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cocog_stim.io.files import file_hash, write_bytes

FORMAT, VERSION = "cocog-made", 1
MADE, IMAGES, REJECTED = "made", "images", "rejected"
_PREFIX = "of-"  # Windows allows no file called con or aux


@dataclass
class Record:
    """The outcome of one request.

    `key` is a hash of all that decides the picture. `columns` and `arrays` stay empty if no
    attempt was accepted. `rejections` has a row for each attempt that was not.
    """

    key: str
    columns: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    rejections: list[dict[str, Any]] = field(default_factory=list)

    @property
    def files(self) -> set[str]:
        """The picture, and the thumbnails of rejected attempts, below the bank's folder."""
        return {row["file"] for row in (self.columns, *self.rejections) if row}

    def intact(self, bank: Path) -> bool:
        """Whether the picture's file is still the one that was verified."""
        if not self.columns:
            return True
        path = bank / self.columns["file"]
        return path.is_file() and file_hash(path) == self.columns["sha256"]


def image_file(stimulus: str) -> str:
    return f"{IMAGES}/{stimulus}.png"


def read_records(bank: Path, group: str) -> dict[str, Record]:
    """A group's records by stimulus. What cannot be read counts as not yet made."""
    try:
        with safe_open(_path(bank, group), "numpy") as stored:
            about = json.loads(stored.metadata()["records"])
            if (about["format"], about["version"]) != (FORMAT, VERSION):
                return {}
            records = {name: Record(**fields) for name, fields in about["stimuli"].items()}
            for key in stored.keys():  # noqa: SIM118
                name, kind = key.split("/")
                records[name].arrays[kind] = stored.get_tensor(key)
            return records
    except (OSError, SafetensorError):
        return {}


def write_records(bank: Path, group: str, records: Mapping[str, Record]) -> None:
    stimuli = {
        name: {"key": one.key, "columns": one.columns, "rejections": one.rejections}
        for name, one in records.items()
    }
    arrays = {
        f"{name}/{kind}": np.ascontiguousarray(array, np.float32)
        for name, one in records.items()
        for kind, array in one.arrays.items()
    }
    about = json.dumps({"format": FORMAT, "version": VERSION, "stimuli": stimuli})
    write_bytes(_path(bank, group), save(arrays, metadata={"records": about}))


def keep_only(bank: Path, groups: Collection[str]) -> None:
    """Delete the records and pictures of other groups, and what a killed build half wrote."""
    for path in list((bank / MADE).glob(f"{_PREFIX}*.safetensors")):
        if (group := path.stem.removeprefix(_PREFIX)) not in groups:
            for record in read_records(bank, group).values():
                discard(bank, record.files)
            path.unlink()
    for folder in (MADE, IMAGES, REJECTED):
        for scratch in list((bank / folder).glob(".[0-9]*.*")):
            scratch.unlink(missing_ok=True)


def discard(bank: Path, files: Iterable[str]) -> None:
    """Delete pictures that the bank no longer needs. Nothing outside its folders is touched."""
    for file in map(PurePosixPath, files):
        if str(file.parent) in (IMAGES, REJECTED) and "\\" not in file.name:
            (bank / file).unlink(missing_ok=True)


def _path(bank: Path, group: str) -> Path:
    return bank / MADE / f"{_PREFIX}{group}.safetensors"
