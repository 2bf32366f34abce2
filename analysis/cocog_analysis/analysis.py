"""What the pipeline asks of an analysis, and what it hands to each."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from cocog_analysis.data.cohort import Cohort
from cocog_analysis.data.inputs import Inputs
from cocog_stim.choice.rule import Choices
from cocog_stim.core.errors import CocogError


@dataclass(frozen=True)
class Context:
    """The study, whose answers count, the `folder` for files, and the `results` so far by key."""

    inputs: Inputs
    cohort: Cohort
    folder: Path
    results: dict[str, Any] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)

    @cached_property
    def choices(self) -> Choices:
        return self.cohort.choices(self.inputs.task, self.inputs.stimuli.names)

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """Let a fit give up for want of data, and have the report say why."""
        try:
            yield
        except CocogError as error:
            self.not_run[name] = str(error)


class Analysis(NamedTuple):
    """An analysis, under its `key` in `summary.json` and its `name` in messages.

    `fit` saves its files and returns a result that has a `summary()`, or None where it does not
    apply. `section` is its part of the report, and `methods` words that summary for a paper.
    """

    key: str
    name: str
    fit: Callable[[Context], Any]
    section: Callable[[Any, Context], Markup]
    methods: Callable[[Any], Iterable[str]]
