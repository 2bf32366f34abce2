"""A trial, its answer, and what chooses the next one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from cocog_stim.tasks import PICKING_TASKS


@dataclass(frozen=True)
class Trial:
    """A row of the bank's trials as it is shown, with its `options` in screen order.

    `decision` says how the selector chose it, and is logged. Its key `by` is `schedule`,
    `random`, `blind`, `fallback` or `adaptive`; only the last depends on earlier answers.
    """

    name: str
    task: str
    options: tuple[str, ...]
    query: str = ""
    kind: str = "main"
    correct: str = ""
    decision: Mapping[str, Any] = field(default_factory=lambda: {"by": "schedule"})
    asked: str = ""
    """The concept that the question is about, in a task whose question names one."""

    @property
    def stimuli(self) -> tuple[str, ...]:
        """The query, if any, and then the options: a triplet as the choice rule reads it."""
        return (self.query, *self.options) if self.query else self.options


@dataclass(frozen=True)
class Response:
    """An answer: the 0-based `position` picked on the screen, or the `typed` entries.

    With neither, time ran out. `value` is a rating from 0 to 1, or 1 for yes and 0 for no.
    `rt` is in seconds from the onset flip.
    """

    position: int | None = None
    rt: float | None = None
    typed: tuple[str, ...] | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    value: float | None = None


class Answered(NamedTuple):
    trial: Trial
    response: Response

    @property
    def chosen(self) -> str:
        """The stimulus that was picked, or "" if none was."""
        picked = self.response.position
        if picked is None or self.trial.task not in PICKING_TASKS:
            return ""
        return self.trial.options[picked]


class Selector(Protocol):
    @property
    def total(self) -> int:
        """The most trials that the session will have."""

    def select(self, history: Sequence[Answered]) -> Trial | None:
        """The next trial, or None at the end. After a resume, `history` is not empty at first."""
