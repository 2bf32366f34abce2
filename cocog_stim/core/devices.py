"""Where models run. Importing this module does not load torch."""

import os
import shutil
import subprocess
import sys
import warnings
from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING, Any

from cocog_stim.core.errors import CocogError, suggest
from cocog_stim.core.progress import log

if TYPE_CHECKING:
    import torch

VARIABLE = "COCOG_DEVICE"
_preferred = ""
_complaints: list[str] = []
"""What torch has said of the driver. It says so only once in a process."""


def prefer(name: str) -> None:
    """From now on let `auto` mean that device, whatever COCOG_DEVICE says. "" undoes it."""
    global _preferred
    _preferred = name


def pick_device(name: str = "auto") -> "torch.device":
    """The device called `cpu`, `cuda`, `cuda:N` or `mps`.

    `auto` is the one that COCOG_DEVICE names, or else the best one that works.
    """
    import torch

    wanted, place = name.strip().casefold(), ""
    if wanted == "auto":
        wanted = _preferred or os.environ.get(VARIABLE, "").strip().casefold() or "auto"
        name, place = wanted, f"{VARIABLE}: "
    if wanted == "cpu":
        return torch.device("cpu")
    apple = torch.backends.mps.is_available()
    if wanted == "auto":
        best = "mps" if apple else "cuda"
        if not (fault := fault_of(best)):
            return torch.device(best)
        if apple or torch.cuda.device_count() or nvidia_cards():
            _fall_back(fault)
        return torch.device("cpu")
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present = [*["cuda"] * bool(present), *present, *["mps"] * apple, "cpu"]
    if wanted not in present:
        raise CocogError(f"{place}This computer has no device {name!r}. {suggest(wanted, present)}")
    if fault := fault_of(wanted):
        raise CocogError(f"{place}The device {wanted} cannot be used: {fault}. See: cocog doctor")
    return torch.device(wanted)


def fault_of(device: str) -> str:
    """Why torch cannot compute on that GPU, or "" if it can.

    torch counts cards whose driver is too old, and calls cards available that it has no code for.
    """
    import torch

    if device.startswith("cuda"):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            available = torch.cuda.is_available()
        _complaints.extend(_gist(one.message) for one in said)
        if not available and not torch.backends.cuda.is_built():
            return "this PyTorch was built without CUDA"
        if not available:
            return _complaints[0] if _complaints else "PyTorch finds no NVIDIA GPU"
    return _trial(device)


@cache
def nvidia_cards() -> tuple[str, ...]:
    """The cards that NVIDIA's driver reports, whether or not torch can use them."""
    if not (program := shutil.which("nvidia-smi")):
        return ()
    command = [program, "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
    try:
        told = subprocess.run(command, capture_output=True, check=True, timeout=20).stdout
    except (OSError, subprocess.SubprocessError):
        return ()
    rows = (line.rsplit(", ", 2) for line in told.decode(errors="replace").splitlines())
    return tuple("{} ({}, driver {})".format(*row) for row in rows if len(row) == 3)


def cuda_cure(fault: str) -> str:
    """How to get a PyTorch that can use the NVIDIA card."""
    if "out of memory" in fault or "busy" in fault:
        return "Close the other programs that use the GPU; nvidia-smi lists them."
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides the card. Unset that variable."
    # uv picks by the driver alone, and the newest builds have dropped the older cards.
    build = "cu126" if "no kernel image" in fault else "auto"
    return (
        "Update the NVIDIA driver if it is old. Then install the PyTorch that fits, with uv (`pip "
        f'install uv`): uv pip install --python "{sys.executable}" --torch-backend={build} '
        "--reinstall-package torch --reinstall-package torchvision torch torchvision"
    )


def quickened(model: Any) -> Any:
    """A 16-bit copy of a model if its device computes faster that way, and else the model."""
    import torch

    if next(model.parameters()).device.type == "cuda":
        quick = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)  # not public
        quick = pick_device().type == "cpu" and native()
    return deepcopy(model).bfloat16() if quick else model


@cache
def _trial(device: str) -> str:
    import torch

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the error says the same
            (torch.ones(2, device=device) + 1).cpu()
    except Exception as error:  # torch raises assertions and kinds of its own here
        return _gist(error)
    return ""


@cache
def _fall_back(fault: str) -> None:
    log.warning("The GPU cannot be used (%s), so the CPU does the work. See: cocog doctor", fault)


def _gist(message: object) -> str:
    return str(message).strip().partition("\n")[0].partition(". ")[0].rstrip(".") or repr(message)
