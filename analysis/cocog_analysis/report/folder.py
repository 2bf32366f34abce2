"""How an analysis's files reach the `results` folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cocog_stim.io.files import scratch_folder, write_json


@contextmanager
def gathering(results: Path, summary: dict[str, Any]) -> Iterator[Path]:
    """A folder in which to gather files, so that a failed analysis leaves earlier results whole.

    Afterwards no file of an earlier analysis remains, and the user's own files are untouched.
    """
    with scratch_folder(results) as scratch:
        yield scratch
        made = (path for path in scratch.rglob("*") if path.is_file())
        names = sorted(path.relative_to(scratch).as_posix() for path in made)
        for name in _earlier_files(results) - set(names):
            (results / name).unlink()
        # A table that is open in Excel cannot be replaced: find that out before the report is.
        for name in sorted(names, key=lambda name: not name.endswith(".csv")):
            (results / name).parent.mkdir(exist_ok=True, parents=True)
            (scratch / name).replace(results / name)
        summary["files"] = names
        write_json(results / "summary.json", summary)


def _earlier_files(results: Path) -> set[str]:
    try:
        listed = json.loads((results / "summary.json").read_bytes())["files"]
    except (FileNotFoundError, ValueError, KeyError):
        return set()
    present = (path for path in results.rglob("*") if path.is_file())
    return {path.relative_to(results).as_posix() for path in present}.intersection(listed)
