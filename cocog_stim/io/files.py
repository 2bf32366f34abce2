"""Stored files: atomic writes, hashes and format versions."""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from cocog_stim.core.errors import CocogError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once it is written whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder in `parent` for files that are moved out of it, removed afterwards.

    Files from one of `tempfile`'s would keep its private permissions on Windows. A lock
    beside the folder shows that it is in use, since a lock ends with its process.
    """
    parent.mkdir(parents=True, exist_ok=True)
    clear_scratch(parent)
    with _held(parent / f".scratch-{secrets.token_hex(4)}") as folder:
        folder.mkdir()
        yield folder


def clear_scratch(parent: Path) -> None:
    """Remove the scratch folders that killed processes left in `parent`."""
    for path in list(parent.glob(".scratch-*")):
        if re.fullmatch(r"\.scratch-[0-9a-f]{8}", path.name):
            with suppress(OSError), _held(path):  # a lock's Timeout is an OSError
                pass


@contextmanager
def _held(folder: Path) -> Iterator[Path]:
    """Lock a scratch folder, and afterwards remove both."""
    lock = folder.with_name(f"{folder.name}.lock")
    (held := FileLock(lock)).acquire(timeout=0)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        held.release()
        with suppress(OSError):
            lock.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file so that a crash leaves either the old content or the new."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_bytes(path, (json.dumps(content, indent=2, allow_nan=False) + "\n").encode())


def read_text(path: Path, limit: int) -> str:
    """A UTF-8 file of at most `limit` bytes, as text."""
    if not path.is_file():
        raise CocogError(f"{path}: there is no such file. Check the path.")
    if path.stat().st_size > limit:
        raise CocogError(f"{path} is larger than the limit of {limit / 1e6:g} MB for such a file.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CocogError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8')."
        ) from None


def check_format(content: object, name: str, version: int, path: Path) -> None:
    """Refuse a stored object unless its `format` is `name` and its `version` one we can read."""
    if not isinstance(content, dict) or content.get("format") != name:
        raise CocogError(f"{path} is not a {name} file.")
    found = content.get("version")
    if not isinstance(found, int):
        raise CocogError(f"{path} states no format version. Restore it from a copy.")
    if found > version:
        raise CocogError(
            f"{path} is {name} version {found}, and this cocog-stim reads up to version "
            f"{version}. Upgrade cocog-stim."
        )


def read_versioned(path: Path, name: str, version: int) -> dict[str, Any]:
    """A JSON file with the keys `format` and `version`, checked by `check_format`."""
    try:
        content = json.loads(read_text(path, limit=100_000_000))
    except json.JSONDecodeError as error:
        raise CocogError(
            f"{path}, line {error.lineno}: the file is damaged. Restore it from a copy."
        ) from None
    check_format(content, name, version, path)
    return content


def file_hash(path: Path) -> str:
    """SHA-256 of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def located(study: Path, path: str) -> Path:
    """A path of `study.yaml`, which may have been written on Windows."""
    return study / Path(path.replace("\\", "/")).expanduser()


def slug(text: str) -> str:
    """Lower-case letters and digits joined by hyphens, which is safe in any file name."""
    return "-".join(re.findall(r"[^\W_]+", text.casefold()))[:48].strip("-") or "continuum"


def cache_folder() -> Path:
    """Where embeddings and downloads are kept: `COCOG_CACHE`, or the user's cache folder."""
    import pooch

    return Path(os.environ.get("COCOG_CACHE") or pooch.os_cache("cocog-stim"))
