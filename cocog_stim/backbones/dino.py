"""DINOv2-small (Oquab et al., 2024), a backbone light enough for a laptop."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from cocog_stim.backbones.hub import pretrained

_PATCH = 14
_CENTRE = 0.8
"""A patch's weight falls as exp(-r² / _CENTRE), where the edges lie at r = 1."""
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)


class Dino:
    """The class token joined with the mean patch token: 768 features, unnormalised.

    The model sees the whole picture, as a participant does: it is scaled to the area of a
    `size` by `size` square, and keeps its proportions to the nearest patch.
    """

    _batch, _attention = 16, "sdpa"

    def __init__(self, name: str, size: int, folder: Path) -> None:
        self.name, self._size = name, size
        self._model = _model(folder, self._attention)

    @torch.no_grad()
    def embed(self, images: Sequence[Image.Image]) -> np.ndarray:
        by_shape = defaultdict(list)
        for row, image in enumerate(images):
            by_shape[self._shape(*image.size)].append(row)
        features: dict[int, np.ndarray] = {}
        for shape, rows in by_shape.items():
            for start in range(0, len(rows), self._batch):
                batch = rows[start : start + self._batch]
                scaled = [images[row].resize(shape, Image.Resampling.BICUBIC) for row in batch]
                pixels = np.stack([np.asarray(one, np.float32) for one in scaled]) / 255 - _MEAN
                inputs = torch.from_numpy(pixels / _SPREAD).permute(0, 3, 1, 2)
                pooled = self._pooled(inputs.to(self._model.device))
                features.update(zip(batch, pooled.cpu().numpy(), strict=True))
        return np.array([features[row] for row in range(len(images))], np.float32)

    def trace(self, pixels: torch.Tensor) -> torch.Tensor:
        shape = self._shape(pixels.shape[3], pixels.shape[2])[::-1]
        scaled = functional.interpolate(pixels, shape, mode="bicubic", antialias=True)
        mean, spread = (scaled.new_tensor(one)[:, None, None] for one in (_MEAN, _SPREAD))
        return self._pooled(((scaled - mean) / spread).to(self._model.device))

    def _pooled(self, inputs: torch.Tensor) -> torch.Tensor:
        tokens = self._model(inputs).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    def _shape(self, width: int, height: int) -> tuple[int, int]:
        side = self._size / _PATCH
        stretch = min(side, max(1 / side, (width / height) ** 0.5))
        return _PATCH * round(side * stretch), _PATCH * round(side / stretch)


class DinoObject(Dino):
    """The picture's main object: 384 features, unnormalised.

    They are a mean of the patch tokens, weighted by the class token's attention in the last layer
    and by nearness to the centre. A plain mean is mostly background.
    """

    _batch, _attention = 2, "eager"  # every layer's attention is kept, about 70 MB a picture

    def patches(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Tokens (pictures, patches, features), and the attention that each of them draws."""
        outputs = self._model(inputs.to(self._model.device), output_attentions=True)
        return outputs.last_hidden_state[:, 1:], outputs.attentions[-1][:, :, 0, 1:].mean(1)

    def _pooled(self, inputs: torch.Tensor) -> torch.Tensor:
        tokens, attention = self.patches(inputs)
        down, across = (torch.linspace(-1, 1, side // _PATCH) ** 2 for side in inputs.shape[2:])
        near = torch.exp(-(down[:, None] + across) / _CENTRE).flatten().to(inputs.device)
        weights = attention * near
        weights = weights / weights.sum(1, keepdim=True)
        return torch.einsum("bp,bpf->bf", weights, tokens)


@cache
def _model(folder: Path, attention: str) -> Any:
    from transformers import Dinov2Model

    return pretrained(Dinov2Model, folder, attn_implementation=attention)
