"""Where models run."""

from copy import deepcopy
from typing import Any

import torch

from cocog_stim.core.errors import CocogError, suggest


def pick_device(name: str = "auto") -> torch.device:
    """The device called `cpu`, `cuda`, `cuda:N` or `mps`; `auto` is the best one present."""
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present = [*(["cuda"] if present else []), *present]
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    wanted = name.strip().casefold()
    if wanted == "auto":
        return torch.device(present[0])
    if wanted not in present:
        raise CocogError(f"This computer has no device {name!r}. {suggest(wanted, present)}")
    return torch.device(wanted)


def quickened(model: Any) -> Any:
    """A 16-bit copy of a model if its device computes faster that way, and else the model."""
    if next(model.parameters()).device.type == "cuda":
        quick = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)  # not public
        quick = pick_device().type == "cpu" and native()
    return deepcopy(model).bfloat16() if quick else model
