"""Find the pages' records in whatever a host hands over: files, folders or archives."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

from cocog_run.frontends.web.messages import Record
from cocog_stim.core.errors import CocogError
from cocog_stim.io.files import check_format

FORMAT, VERSION = "cocog-answers", 1
MAX_BYTES = 500_000_000
_START = re.compile(rf'\{{\s*"format"\s*:\s*"{FORMAT}"')


def read_records(paths: Sequence[Path], problems: list[str]) -> Iterator[Record]:
    """Every whole record. What is torn or holds none is told in `problems`."""
    for path in paths:
        if not path.exists():
            raise CocogError(f"{path}: there is no such file or folder. Check the path.")
        found = False
        for name, content in _contents(path):
            text = content.decode("utf-8", "replace")
            for start in _START.finditer(text):
                found = True
                try:
                    record = json.JSONDecoder().raw_decode(text, start.start())[0]
                    check_format(record, FORMAT, VERSION, Path(name))
                    yield Record.model_validate(record)
                except (ValueError, RecursionError):
                    line = text.count("\n", 0, start.start()) + 1
                    problems.append(f"{name}, line {line}: a record is cut short or damaged.")
        if not found:
            problems.append(f"{path} holds no answers from pages that cocog export made.")


def _contents(path: Path) -> Iterator[tuple[str, bytes]]:
    for file in sorted(one for one in [path, *path.rglob("*")] if one.is_file()):
        _check_size(file, file.stat().st_size)
        if not is_zipfile(file):
            yield str(file), file.read_bytes()
            continue
        try:
            with ZipFile(file) as archive:
                _check_size(file, sum(member.file_size for member in archive.infolist()))
                for member in archive.infolist():
                    yield f"{file}, {member.filename}", archive.read(member)
        except (BadZipFile, RuntimeError) as error:
            raise CocogError(f"{file} cannot be unpacked ({error}). Download it again.") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise CocogError(
            f"{path} holds more than the limit of {MAX_BYTES // 10**6} MB. Download the results "
            "in several parts."
        )
