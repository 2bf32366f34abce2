"""Progress and notes for people, always on stderr so that stdout stays free for results."""

import logging
import math
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("cocog")
"""`log.info` says what is happening, and `log.warning` what the user should know."""


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate under a progress bar on a terminal; elsewhere say the description once."""
    from rich import progress
    from rich.console import Console
    from rich.markup import escape

    console = Console(stderr=True)
    if console.is_terminal and log.isEnabledFor(logging.INFO):
        # By default the time left is reckoned from the last 30 s, in which slow work has no steps.
        with progress.Progress(console=console, speed_estimate_period=math.inf) as bar:
            task = bar.add_task(escape(description), total=total or length_hint(items) or None)
            bar.advance(task, 0)
            for item in items:
                yield item
                bar.advance(task)
    else:
        log.info("%s", description)
        yield from items
