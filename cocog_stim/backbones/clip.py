"""CLIP models through open_clip (Ilharco et al., 2021)."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import open_clip
import torch
from PIL import Image

from cocog_stim.core.devices import pick_device, quickened
from cocog_stim.core.errors import CocogError

_BATCH, _LONGEST = 16, 8


class Clip:
    """The projected embedding, unnormalised, which is what IP-Adapter and `cocog-42` take.

    Pictures get the model's own preprocessing, which keeps their central square.
    """

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._source, self._device = name, f"local-dir:{folder}", pick_device()
        try:
            model, self._prepare = open_clip.create_model_from_pretrained(
                self._source, device=self._device, weights_only=True
            )
        except Exception as error:  # each format of weights fails in its own way
            cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
            raise CocogError(
                f"The model in {folder} cannot be loaded ({cause}). Download or copy it again."
            ) from None
        self._model = model.eval().requires_grad_(False)

    def embed(self, images: Sequence[Image.Image]) -> np.ndarray:
        def pixels(batch: Sequence[Image.Image]) -> torch.Tensor:
            return torch.stack([self._prepare(_trimmed(image)) for image in batch])

        return self._encode(self._model.encode_image, pixels, images)

    def trace(self, pixels: torch.Tensor) -> torch.Tensor:
        for step in self._prepare.transforms:  # those that turn a picture into a tensor are done
            if isinstance(step, torch.nn.Module):
                pixels = step(pixels)
        inputs = pixels.to(self._device, next(self._quick.parameters()).dtype)
        return self._quick(inputs).float()

    @cached_property
    def _quick(self) -> Any:
        return quickened(self._model.visual)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Embeddings of phrases, in the space of the pictures': (texts, features)."""
        return self._encode(self._model.encode_text, open_clip.get_tokenizer(self._source), texts)

    @torch.no_grad()
    def _encode(self, encode: Callable, prepare: Callable, items: Sequence[Any]) -> np.ndarray:
        batches = (prepare(items[at : at + _BATCH]) for at in range(0, len(items), _BATCH))
        rows = [encode(batch.to(self._device), normalize=False).cpu() for batch in batches]
        return torch.cat(rows).float().numpy()


def _trimmed(image: Image.Image) -> Image.Image:
    """The middle of a thin strip, which would be enlarged whole before its ends were cut off."""
    most = _LONGEST * min(image.size)
    left, top = (max(0, side - most) // 2 for side in image.size)
    return image.crop((left, top, image.width - left, image.height - top)) if left + top else image
