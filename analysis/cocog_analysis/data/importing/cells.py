"""What PsychoPy and jsPsych put in one cell: lists, HTML and words for nothing."""

import html
import json
import re

from cocog_stim.io.users.grids import folded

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
