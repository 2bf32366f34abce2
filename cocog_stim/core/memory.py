"""Fit large models into a small GPU, and say so when memory runs out. This loads no torch."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from cocog_stim.core.devices import VARIABLE
from cocog_stim.core.errors import CocogError

if TYPE_CHECKING:
    import torch

ROOMY = 15e9
"""The bytes of a GPU that holds SDXL, its text encoders, CLIP's image tower and a batch at once."""
_OF_GPU = ("out of memory", "alloc_failed")
_OF_HOST = ("defaultcpuallocator", "cannot allocate memory", "paging file", "bad_alloc")
_SMALLER = f"use a larger GPU, or set the environment variable {VARIABLE} to cpu"
_placed: WeakSet[Any] = WeakSet()


def is_small(device: "torch.device") -> bool:
    import torch

    return device.type == "cuda" and torch.cuda.get_device_properties(device).total_memory < ROOMY


def bring(model: Any, device: "torch.device") -> None:
    """Put a large model on its device. On a small GPU the others go back to the CPU first."""
    import torch

    if is_small(device):
        vacate(but=model)
    _placed.add(model)
    with torch.inference_mode(False):  # or its weights could never again take part in a gradient
        model.to(device)


def vacate(but: Any = None) -> None:
    """Send the large models back to the CPU, from where `bring` fetches them again."""
    if others := [one for one in _placed if one is not but]:
        import torch

        for other in others:
            _dismiss(other)
        torch.cuda.empty_cache()


@contextmanager
def visiting(model: Any, device: "torch.device") -> Iterator[None]:
    """Have a model that is seldom needed on the device, and afterwards on the CPU."""
    try:
        bring(model, device)
        yield
    finally:
        _dismiss(model)


def exhausted(error: BaseException) -> str:
    """Whose memory ran out, `GPU` or `computer`, or "" if the error is of another kind."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return "computer"
    text = str(error).casefold() if isinstance(error, RuntimeError | OSError) else ""
    if any(sign in text for sign in _OF_HOST):
        return "computer"
    gpu = type(error).__name__ == "OutOfMemoryError" or any(sign in text for sign in _OF_GPU)
    return "GPU" if gpu else ""


@contextmanager
def room_for(what: str, cure: str = _SMALLER) -> Iterator[None]:
    """Turn each way of running out of memory into one message. `cure` is that for a GPU."""
    try:
        yield
    except Exception as error:
        if not (whose := exhausted(error)):
            raise
        cure = cure if whose == "GPU" else "or use a computer with more"
        raise CocogError(
            f"The {whose} has too little free memory for {what}. Close other programs, {cure}."
        ) from None


def _dismiss(model: Any) -> None:
    import torch

    _placed.discard(model)
    with torch.inference_mode(False):
        model.to("cpu")


def require_memory(gigabytes: float, what: str) -> None:
    """Refuse work at once under a lower cap, since libraries hang or abort when they reach one."""
    if sys.platform == "win32":
        return
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    if cap != resource.RLIM_INFINITY and cap < gigabytes * 1e9:
        raise CocogError(
            f"{what} reserves about {gigabytes:g} GB of virtual memory, and this process may have "
            f"{cap / 1e9:.1f} GB. Raise the limit (ulimit -v), or ask the cluster for more."
        )
