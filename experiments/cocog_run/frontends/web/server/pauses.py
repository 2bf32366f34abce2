"""Keep Python's own pauses out of participants' way.

With a hundred adaptive sessions in memory, one full collection of garbage stops every request
for about a second. It is put off until nobody has been heard of for a while.
"""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS, _LONGEST_SECONDS = 10, 900


@contextmanager
def collecting_when_quiet(last_heard: Callable[[], float]) -> Iterator[None]:
    over, usual = threading.Event(), gc.get_threshold()

    def watch() -> None:
        collected = time.time()
        while not over.wait(_QUIET_SECONDS):
            heard, now = last_heard(), time.time()
            if collected < heard < now - _QUIET_SECONDS or now > collected + _LONGEST_SECONDS:
                gc.collect()
                collected = now

    gc.set_threshold(*usual[:2], 2**30)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()
        gc.set_threshold(*usual)
