"""The account of an import: what was read, and what was left out and why."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Imported:
    """Tidy `trials`, the number of rows `left_out` for each reason, and `problems` to look into."""

    trials: pd.DataFrame
    left_out: dict[str, int]
    problems: list[str]

    def summary(self) -> dict[str, Any]:
        people = self.trials["participant"]
        return {
            "participants": people[people != ""].nunique(),
            "trials": len(self.trials),
            "unanswered": int((self.trials["chosen"] == "").sum()),
            "left_out": self.left_out,
            "problems": self.problems,
        }


@dataclass
class Tally:
    """The account while files are being read. `strangers` say where answers had no code."""

    left_out: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)

    def keep(self, dropped: np.ndarray, reason: str) -> np.ndarray:
        """Count the rows of a mask as left out, and return the mask of the others."""
        self.left_out[reason] += int(dropped.sum())
        return ~dropped

    def add(self, other: "Tally") -> None:
        self.left_out += other.left_out
        self.problems += other.problems
        self.strangers += other.strangers

    def result(self, trials: pd.DataFrame) -> Imported:
        problems = list(dict.fromkeys([*self.problems, *self.strangers]))
        return Imported(trials.reset_index(drop=True), dict(+self.left_out), problems)
