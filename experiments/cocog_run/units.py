"""Settings that may be written with a unit."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

_WITH_UNIT = re.compile(r"(\d+(?:[.,]\d+)?|\.\d+) *(ms|s|%|)")


def _split(given: Any) -> tuple[float, str] | None:
    """Numbers in YAML arrive as text. Those from a log or from Python are taken as they are."""
    found = _WITH_UNIT.fullmatch(given.strip().casefold()) if isinstance(given, str) else None
    return (float(found[1].replace(",", ".")), found[2]) if found else None


def _share(given: Any) -> Any:
    number, unit = _split(given) or (0, "")
    if not unit and 1 < number <= 100:
        raise ValueError(f"a share is at most 1. Did you mean {number:g}%?")
    return number / 100 if unit == "%" else given


def _seconds(doubtful: float) -> BeforeValidator:
    def convert(given: Any) -> Any:
        number, unit = _split(given) or (0, "")
        if not unit and number >= doubtful:
            raise ValueError(
                f"times are in seconds, and {number:g} is a long one. Write {number:g} ms, or "
                f"{number:g} s if you mean it."
            )
        return {"ms": number / 1000, "s": number}.get(unit, given)

    return BeforeValidator(convert)


Share = Annotated[float, BeforeValidator(_share)]
"""`0.8` or `80%`."""
Seconds = Annotated[float, _seconds(doubtful=50)]
"""`0.2`, `0.2 s` or `200 ms`."""
LongSeconds = Annotated[float, _seconds(doubtful=500)]
"""The same, where minutes are plausible."""
