"""The selector that follows a list."""

from collections.abc import Sequence
from dataclasses import dataclass

from cocog_run.session.trials import Answered, Trial


@dataclass(frozen=True)
class Schedule:
    trials: Sequence[Trial]

    @property
    def total(self) -> int:
        return len(self.trials)

    def select(self, history: Sequence[Answered]) -> Trial | None:
        return self.trials[len(history)] if len(history) < self.total else None
