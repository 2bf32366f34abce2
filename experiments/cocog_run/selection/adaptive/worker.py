"""A learner in a process of its own, so that its work and its faults stay out of the window's.

The process is started as a module and not by `multiprocessing`, which would run a researcher's
script again in it. It ends when its input closes, so it never outlives a session that is killed.
"""

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

import numpy as np

from cocog_run.selection.adaptive.advice import Advice, Learner, NoAdvice, Observations

MOST_STARTS = 4
_LIBRARIES = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")


class Worker:
    """The session's end of the process. One that dies is started again, a few times at most."""

    def __init__(self) -> None:
        self._process: Any = None
        self._starts = 0
        self._holds: Learner | None = None
        self._last: Future | None = None
        # Pipes have no timeout on Windows, so a thread, which does nothing else, waits on them.
        self._courier = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._starts = MOST_STARTS
        if self._process is not None:
            self._process.kill()
        self._courier.shutdown(cancel_futures=True)
        self._stop()

    def advise(
        self, learner: Learner, seen: Observations, allowed: np.ndarray, deadline: float
    ) -> Advice:
        """The learner's advice, or `NoAdvice` after `deadline` seconds. Late advice is dropped."""
        return self.ask(learner, (seen, allowed), deadline)

    def ask(self, learner: Any, question: tuple, deadline: float | None) -> Any:
        """`learner.advise(*question)`. The process keeps its learner until it is given another."""
        if self._last is not None:
            self._last.cancel()
        self._last = self._courier.submit(self._exchange, learner, question)
        try:
            return self._last.result(deadline)
        except TimeoutError:
            raise NoAdvice("deadline") from None

    def _exchange(self, learner: Any, question: tuple) -> Any:
        try:
            if self._process is None:
                self._start()
            news = None if learner is self._holds else learner
            pickle.dump((news, question), self._process.stdin)
            self._process.stdin.flush()
            self._holds = learner
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._stop()
            raise NoAdvice("worker died") from None

    def _start(self) -> None:
        if self._starts >= MOST_STARTS:
            raise NoAdvice("worker died")
        self._starts += 1
        environment = {f"{library}_THREADS": "1" for library in _LIBRARIES}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
        )

    def _stop(self) -> None:
        process, self._process, self._holds = self._process, None, None
        if process is not None:
            with suppress(OSError), process:  # closing flushes into a pipe that may be broken
                process.kill()
            process.wait()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the session handles Ctrl-C
    requests, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    learner: Any = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            news, question = pickle.load(requests)
            learner = news or learner
            pickle.dump(learner.advise(*question), replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
