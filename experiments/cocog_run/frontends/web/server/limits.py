"""How much the server takes, and how it says no."""

import time

MAX_BODY = 1_000_000
"""Bytes in one request."""
REQUESTS = (200, 20.0)
"""Requests of one session: so many at once, and then so many a second."""
ARRIVALS = (1000, 5.0)
"""New sessions and previews of all people together, in the same way."""
MAX_PREVIEWS = 50
AHEAD = 200
"""Trials of a fixed schedule that a page is told in advance."""


class Refusal(Exception):
    """`reason` is a key of `online.text`. With `waiting`, the page tries again by itself."""

    def __init__(self, status: int, reason: str) -> None:
        self.status, self.reason = status, reason


class Allowance:
    """A token bucket."""

    def __init__(self, most: int, per_second: float) -> None:
        self._most, self._rate = most, per_second
        self._left, self._when = float(most), time.monotonic()

    def spend(self) -> None:
        when = time.monotonic()
        self._left = min(self._most, self._left + (when - self._when) * self._rate)
        self._when = when
        if self._left < 1:
            raise Refusal(429, "waiting")
        self._left -= 1
