"""The list of wanted triplets that all sessions of one process take from, and its renewal."""

from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from threading import Event, Lock, Thread

from cocog_run.selection.adaptive.advice import NoAdvice
from cocog_run.selection.adaptive.worker import Worker
from cocog_run.selection.group.planner import Planner, Wanted
from cocog_run.session.trials import Trial

_STARTUP_SECONDS, _LOOK_AHEAD = 120, 30


class Queue:
    """For people, the planner works in a process of its own, and nobody waits for it.

    For simulated observers it works in between, so that a simulation can be repeated.
    `shown` has each session's open trial with its place, so that a reload shows the same one.
    """

    def __init__(self, planner: Planner) -> None:
        self.shown: dict[int, tuple[int, Trial]] = {}
        self._planner, self._lock = planner, Lock()
        self._triplets: deque[list[int]] = deque()
        self._answers = self._taken = self._users = 0
        self._ready, self._due = Event(), Event()
        self._worker: Worker | None = None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """The process runs as long as any session does. The very first list is waited for."""
        with self._lock:
            self._users += 1
            if self._worker is None and not self._planner.simulated:
                self._worker, self._due = Worker(), Event()
                Thread(target=self._renew, args=(self._worker, self._due), daemon=True).start()
        try:
            if self._worker:
                self._ready.wait(_STARTUP_SECONDS)
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._worker and not self._users:
                    self._worker.close()
                    self._worker = None
                    self._due.set()

    def take(self, avoid: Collection[int]) -> tuple[list[int], int]:
        """The best triplet left, if possible with no picture to `avoid`, and its list's answers."""
        if self._planner.simulated and (self._stale(25) or not self._triplets):
            self._replace(self._planner.advise())
        with self._lock:
            self._taken += 1
            if self._stale(5):
                self._due.set()
            if not self._triplets:
                raise NoAdvice("deadline")
            ahead = islice(self._triplets, _LOOK_AHEAD)
            best = next((one for one in ahead if not set(one) & set(avoid)), self._triplets[0])
            self._triplets.remove(best)
            return best, self._answers

    def _stale(self, least: int) -> bool:
        """Whether the list has served `least` trials, or as many for each 500 answers behind it."""
        return self._taken >= min(least * max(1, self._answers // 500), len(self._triplets))

    def _replace(self, wanted: Wanted) -> None:
        with self._lock:
            self._triplets, self._answers = deque(wanted.triplets.tolist()), wanted.answers
            self._taken = 0

    def _renew(self, worker: Worker, due: Event) -> None:
        while worker is self._worker:
            with suppress(NoAdvice, RuntimeError, CancelledError):  # the last two on closing
                self._replace(worker.ask(self._planner, (), None))
            self._ready.set()
            due.clear()
            if worker is self._worker:
                due.wait()
