"""JSON as rows of text: lists of records, one value a line, nested objects or parallel lists."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from cocog_stim.core.errors import CocogError, listing

SUFFIXES = (".json", ".jsonl", ".ndjson")
OPENING = re.compile(r'\s*(\[\s*([\[\]{"]|\d+\s*,)|\{\s*["}])')
"""How JSON begins in a file of another name, such as the .txt of JATOS."""
KEY = "_key"
"""The column for the keys of an object that holds a list of records under each."""

_DECODER = json.JSONDecoder(parse_float=str)
_SAMPLE, _MOST_SHARED = 100, 200


class Records(NamedTuple):
    """Rows under a `header`, which plain lists lack. `starts` index the rows that begin a part."""

    header: list[str]
    rows: Iterator[list[str]]
    height: int
    starts: list[int]


def read_records(path: Path, text: str, expect: Collection[str], place: str = "") -> Records:
    """The records under the dotted key `place`, by default those with the columns in `expect`.

    A record also gets the fields of the objects around it, such as a participant's id.
    """
    found: list[tuple[Any, dict[str, str]]] = []
    starts = []
    try:
        values = list(_values(text))
        place = place or _place(path, values, expect)
        steps, alone = place.split(".") if place else [], len(values) == 1
        listed = alone and isinstance(values[0], list)
        for unit in values[0] if listed else values:
            entries = list(_entries(unit, steps, inner=listed, alone=alone))
            for at, (record, shared) in enumerate(entries):
                if record is not unit and (not at or shared.get(KEY) != found[-1][1].get(KEY)):
                    starts.append(len(found))
                found.append((record, shared))
        if place and any(values) and not found:
            hint = listing(filter(None, _lists(values))) or "none"
            raise CocogError(f"{path} has no records under --records {place}. It has: {hint}.")
        if all(isinstance(record, list) for record, _ in found):
            rows = (list(map(as_text, record)) for record, _ in found)
            return Records([], rows, len(found), starts)
        names = chain.from_iterable(dict.keys(entry[side]) for side in (0, 1) for entry in found)
        header = list(dict.fromkeys(names))
    except (ValueError, TypeError, RecursionError) as error:
        line = f" (see line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise CocogError(
            f"{path} is not a whole JSON list of records{line}. Export it again, or as CSV."
        ) from None
    cells = ([as_text(own.get(key, shared.get(key))) for key in header] for own, shared in found)
    return Records(header, cells, len(found), starts)


def as_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _values(text: str) -> Iterator[Any]:
    """The values that follow each other in a file, as when JATOS joins results."""
    at, start = 0, re.compile(r"[^\s,]")
    while found := start.search(text, at):
        value, at = _DECODER.raw_decode(text, found.start())
        yield value


def _entries(unit: Any, steps: list[str], *, inner: bool, alone: bool) -> Iterable[tuple[Any, Any]]:
    """The records of one of the file's values, or of an `inner` item of its only list."""
    if not isinstance(unit, dict | list):
        raise TypeError
    if steps or inner or isinstance(unit, list):
        return _walk(unit, steps, {})
    if isinstance(unit.get("trials"), list):
        return _walk(unit, ["trials"], {})
    return [(record, {}) for record in _parallel(unit, alone) or [unit]]


def _walk(node: Any, steps: list[str], shared: dict[str, str]) -> Iterator[tuple[Any, Any]]:
    """Each record at the end of `steps`, with the fields that it shares with its neighbours."""
    if isinstance(node, str) and OPENING.match(node):
        node = _DECODER.decode(node)
    if isinstance(node, list):
        kinds = set(map(type, node))
        if not steps and dict not in kinds and kinds - {list, type(None)}:
            yield node, shared  # a row without names
        else:
            for item in node:
                yield from _walk(item, steps, shared)
    elif isinstance(node, dict) and not steps:
        yield node, shared
    elif isinstance(node, dict) and steps[0] == "*":
        for key, value in node.items():
            holds = bool(steps[1:]) or isinstance(value, list)
            yield from _walk(value, steps[1:], shared | {KEY: key} if holds else shared)
    elif isinstance(node, dict) and steps[0] in node:
        value, rest = node[steps[0]], steps[1:]
        beside = [key for key in node if key != steps[0] and not isinstance(node[key], list)]
        shared = shared | {key: as_text(node[key]) for key in beside[:_MOST_SHARED]}
        if isinstance(value, dict) and not rest:
            if all(map(_holds_records, value.values())):
                rest = ["*"]
            else:
                value = _parallel(value, alone=True) or value
        yield from _walk(value, rest, shared)


def _holds_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _parallel(node: dict[str, Any], alone: bool) -> list[dict[str, Any]]:
    """The records of an object whose lists have an entry for each, or else none.

    An entry that is itself a list is spread over the columns `KEY.0`, `KEY.1` and so on.
    """
    lists = {key: value for key, value in node.items() if isinstance(value, list)}
    if alone and all(isinstance(one, dict) and "0" in one for one in node.values()):
        lists = {key: list(value.values()) for key, value in node.items()}  # as pandas writes
    others = {key: as_text(node[key]) for key in [*node][:_MOST_SHARED] if key not in lists}
    if len(set(map(len, lists.values()))) != 1 or any(map(_holds_records, lists.values())):
        return []
    first = next(iter(lists.values()))
    if (others and not alone) or (len(lists) == 1 and not isinstance(first[0], list)):
        return []

    def spread(entries: Iterable[Any]) -> Iterator[tuple[str, Any]]:
        for key, entry in zip(lists, entries, strict=True):
            if isinstance(entry, list):
                yield from ((f"{key}.{at}", item) for at, item in enumerate(entry))
            else:
                yield key, entry

    return [dict(spread(entries)) | others for entries in zip(*lists.values(), strict=True)]


def _lists(values: list[Any]) -> dict[str, set[str]]:
    """The dotted key of each list of records, with the fields of its first records."""
    fields: dict[str, set[str]] = defaultdict(set)

    def visit(node: Any, place: str, listed: bool) -> None:
        if isinstance(node, list):
            for item in node[:_SAMPLE]:
                visit(item, place, True)
        elif isinstance(node, dict):
            if listed:
                fields[place].update(key.casefold() for key in node)
            for key, value in node.items():
                visit(value, f"{place}.{key}" if place else key, False)

    visit(values, "", True)
    return fields


def _place(path: Path, values: list[Any], expect: Collection[str]) -> str:
    """Where the records lie: at the top, unless one list below has more of the columns."""
    if any(isinstance(one, dict) and isinstance(one.get("trials"), list) for one in values):
        return ""
    wanted = {name.casefold() for name in expect}
    found = {place: len(names & wanted) for place, names in _lists(values).items()}
    better = [place for place, count in found.items() if count > max(1, found.get("", 0))]
    if len(better) > 1:
        pairs = zip(*(place.split(".") for place in better[:2]), strict=False)
        every = ".".join(one if one == other else "*" for one, other in pairs)
        raise CocogError(
            f"{path} has records under several keys: {listing(better, 5)}. Name one in `cocog "
            f'import` with --records, or take them all with --records "{every}".'
        )
    return better[0] if better else ""
