"""SigLIP (Zhai et al., 2023) and SigLIP 2 (Tschannen et al., 2025), which also read words."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from cocog_stim.backbones.hub import pretrained
from cocog_stim.core.devices import quickened
from cocog_stim.core.memory import room_for

_SIDE, _TOKENS, _TEXTS = 224, 64, 8


class Siglip:
    """768 features at unit length. The whole picture is squeezed into a square, as in training."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._folder = name, folder

    @room_for("embedding pictures")
    @torch.no_grad()
    def embed(self, images: Sequence[Image.Image]) -> np.ndarray:
        rows = []
        for image in images:  # on a CPU, batches are no faster
            small = np.array(image.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))
            pixels = torch.from_numpy(small).permute(2, 0, 1)[None] / 255
            rows.append(_pooled(self._vision, pixels).cpu())
        return torch.cat(rows).numpy()

    def trace(self, pixels: torch.Tensor) -> torch.Tensor:
        square = functional.interpolate(pixels, _SIDE, mode="bicubic", antialias=True)
        return _pooled(self._quick, square)

    @room_for("embedding words")
    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """The text model is large and seldom needed, so it is not kept."""
        from tokenizers import Tokenizer
        from transformers import SiglipTextModel

        model = pretrained(SiglipTextModel, self._folder)
        tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        about = json.loads((self._folder / "tokenizer_config.json").read_bytes())
        # It was trained on lower case, and always with the full length of padding.
        tokenizer.enable_padding(length=_TOKENS, pad_id=tokenizer.token_to_id(about["pad_token"]))
        tokenizer.enable_truncation(_TOKENS)
        tokens = torch.tensor([tokenizer.encode(text.lower()).ids for text in texts])
        rows = [model(part.to(model.device)).pooler_output.cpu() for part in tokens.split(_TEXTS)]
        return functional.normalize(torch.cat(rows)).numpy()

    @cached_property
    def _vision(self) -> Any:
        from transformers import SiglipVisionModel

        return pretrained(SiglipVisionModel, self._folder)

    @cached_property
    def _quick(self) -> Any:
        model = quickened(self._vision)
        if model is not self._vision and model.device.type == "cpu":
            model.set_attn_implementation("eager")  # its 16-bit gradient is a fifth faster
        return model


def _pooled(model: Any, pixels: torch.Tensor) -> torch.Tensor:
    inputs = (2 * pixels - 1).to(model.device, model.dtype)
    return functional.normalize(model(inputs).pooler_output.float())
