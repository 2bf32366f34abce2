"""The features that a participant types."""

from collections.abc import Iterable
from dataclasses import dataclass, field

MAX_LENGTH, MAX_ENTRIES = 200, 100


@dataclass
class Entries:
    """Enter or a semicolon ends an entry. Enter on an empty line, after an entry, ends them all."""

    done: list[str] = field(default_factory=list)
    line: str = ""
    finished: bool = False

    def type(self, signs: Iterable[str]) -> None:
        for sign in signs:
            if self.finished:
                break
            if sign == "\b":
                self.line = self.done.pop() if self.done and not self.line else self.line[:-1]
            elif sign in "\r\n;":
                self.finished = sign != ";" and bool(self.done) and not self.line.strip()
                self.done, self.line = list(self.all), ""
                self.finished |= len(self.done) >= MAX_ENTRIES
            elif not sign.isascii() or sign.isprintable():
                self.line = (self.line + sign)[:MAX_LENGTH]

    @property
    def all(self) -> tuple[str, ...]:
        """The entries, with the one that is being typed."""
        return tuple(filter(None, [*self.done, self.line.strip()]))
