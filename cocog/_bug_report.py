"""One small file about this computer and an outcome, which a user can attach to a bug report."""

import json
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cocog_stim.bank.recipe import versions
from cocog_stim.core.devices import fault_of, nvidia_cards
from cocog_stim.io.files import write_json


def write_bug_report(path: Path, outcome: Mapping[str, Any]) -> None:
    """It holds no picture, and `~` stands for the user's home folder."""
    import torch

    computer = {
        "system": platform.platform(),
        "cards": nvidia_cards(),
        "cuda": torch.version.cuda,
        "cuda_fault": fault_of("cuda"),
        "versions": versions(),
    }
    text = json.dumps({"format": "cocog-gpu-check", "version": 1, **outcome, "computer": computer})
    if (home := Path.home()).name:
        for spelling in (str(home), home.as_posix()):
            text = text.replace(json.dumps(spelling)[1:-1], "~")
    write_json(path, json.loads(text))
