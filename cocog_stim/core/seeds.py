"""Random streams that depend on their name, and not on what was drawn before."""

import hashlib
import json

import numpy as np


def derive_seed(seed: int, *names: str | int) -> int:
    """A 63-bit seed for the stream called `names`, the same on every platform."""
    text = json.dumps([str(part) for part in (seed, *names)])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


def generator(seed: int, *names: str | int) -> np.random.Generator:
    """The generator of the stream called `names`."""
    return np.random.default_rng(derive_seed(seed, *names))
