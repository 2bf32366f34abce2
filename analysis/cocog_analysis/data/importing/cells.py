"""What PsychoPy and jsPsych put in one cell: lists, HTML and words for nothing."""

import ast
import html
import json
import re
from typing import Any

from cocog_stim.io.users.grids import folded
from cocog_stim.io.users.records import as_text

NOTHING = frozenset({"", "None", "null", "undefined", "NA", "nan", "NaN", "#N/A"})

_PICTURE = re.compile(r"""<img\b[^<>]*?\ssrc\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.I)
_NUMPY_TYPE = re.compile(r"\b(?:np\.\w+|array)\(")
_ITEM = re.compile(r"""u?'((?:[^'\\]|\\.)*)'|u?"((?:[^"\\]|\\.)*)"|([^\s,;\[\]()]+)""")


def items(cell: str) -> list[str]:
    """The entries of a list as JSON, Python or NumPy writes it. Any other cell is its one entry.

    >>> items("['left']"), items("[np.float64(0.5), np.float64(1.5)]"), items("None")
    (['left'], ['0.5', '1.5'], [])
    """
    if cell[:1] + cell[-1:] not in ("[]", "()"):
        return [] if cell in NOTHING else [cell]
    try:
        entries = [str(entry) for entry in json.loads(cell, parse_float=str)]
    except (ValueError, RecursionError):
        found = _ITEM.findall(_NUMPY_TYPE.sub("", cell))
        entries = [re.sub(r"""\\([\\'"])""", r"\1", "".join(groups)) for groups in found]
    return ["" if entry in NOTHING else entry.strip() for entry in entries]


def field(cell: str, key: str) -> str:
    """What a cell of JSON or Python holds under a dotted key, or "". Lists count from 0.

    >>> field('{"Q0": ["dog", "bus"]}', "Q0.1"), field("{'Q0': 2}", "q0"), field("left", "Q0")
    ('bus', '2', '')
    """
    value = _decoded(cell)
    steps = folded(key).split(".")
    while steps and isinstance(value, dict | list | tuple):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        known = {folded(str(name)): entry for name, entry in entries}
        taken = next((n for n in range(1, len(steps)) if ".".join(steps[:n]) in known), len(steps))
        value, steps = known.get(".".join(steps[:taken])), steps[taken:]
    try:
        return "" if steps else as_text(value).strip()
    except TypeError:
        return ""


def _decoded(cell: str) -> Any:
    try:
        return json.loads(cell, parse_float=str)
    except (ValueError, RecursionError):
        try:
            return ast.literal_eval(cell) if cell[:1] in "{[(" and len(cell) < 100_000 else None
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None


def stimulus(cell: str) -> str:
    """A stimulus's name, which for HTML that shows one picture is the picture's address."""
    pictures = _pictures(cell)
    return pictures[0] if len(pictures) == 1 else "" if cell in NOTHING else cell


def stimuli(cell: str) -> list[str]:
    """The stimuli of a cell that holds several: as a list, as HTML, or between , ; or |."""
    entries = items(cell)
    if entries == [cell]:
        entries = _pictures(cell) or [entry.strip() for entry in re.split(r"[,;|]", cell)]
    return [stimulus(entry) for entry in entries]


def code(text: str) -> str:
    """A value in the spelling in which it is compared: `'Left'` is `left`, and `1,0` is `1`."""
    text = folded(text.strip())
    if re.fullmatch(r"'.+'", text):
        return text[1:-1]
    if re.fullmatch(r"-?\d+([.,]\d+(e[-+]?\d+)?|e[-+]\d+)", text):
        return f"{float(text.replace(',', '.')):.15g}"
    return text


def _pictures(cell: str) -> list[str]:
    return [html.unescape("".join(groups)).strip() for groups in _PICTURE.findall(cell)]
