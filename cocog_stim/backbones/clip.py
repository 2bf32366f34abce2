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
from cocog_stim.core.memory import bring, room_for, visiting

_BATCH, _LONGEST = 16, 8


class Clip:
    """The projected embedding, unnormalised, which is what IP-Adapter and `cocog-42` take.

    Pictures get the model's own preprocessing, which keeps their central square. The text
    tower is on a GPU only while it reads. Both towers keep 32 bits, so that cached embeddings
    hold on every device.
    """

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._source = name, f"local-dir:{folder}"
        try:
            with room_for(name):
                model, self._prepare = open_clip.create_model_from_pretrained(
                    self._source, weights_only=True
                )
        except CocogError:
            raise
        except Exception as error:  # each format of weights fails in its own way
            cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
            raise CocogError(
                f"The model in {folder} cannot be loaded ({cause}). Download or copy it again."
            ) from None
        self._model = model.eval().requires_grad_(False)

    def embed(self, images: Sequence[Image.Image]) -> np.ndarray:
        def pixels(batch: Sequence[Image.Image]) -> torch.Tensor:
            return torch.stack([self._prepare(_trimmed(image)) for image in batch])

        with room_for(self.name):
            bring(self._model.visual, device := pick_device())
            return _encoded(self._model.encode_image, pixels, images, device)

    def trace(self, pixels: torch.Tensor) -> torch.Tensor:
        for step in self._prepare.transforms:  # those that turn a picture into a tensor are done
            if isinstance(step, torch.nn.Module):
                pixels = step(pixels)
        with room_for(self.name):
            bring(self._model.visual, pick_device())
            return self._quick(pixels.to(next(self._quick.parameters()))).float()

    @cached_property
    def _quick(self) -> Any:
        return quickened(self._model.visual)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Embeddings of phrases, in the space of the pictures': (texts, features)."""
        tokens, device = open_clip.get_tokenizer(self._source), pick_device()
        with room_for(self.name), visiting(self._model, device):
            return _encoded(self._model.encode_text, tokens, texts, device)


@torch.no_grad()
def _encoded(
    encode: Callable, prepare: Callable, items: Sequence[Any], device: torch.device
) -> np.ndarray:
    batches = (prepare(items[at : at + _BATCH]) for at in range(0, len(items), _BATCH))
    rows = [encode(batch.to(device), normalize=False).cpu() for batch in batches]
    return torch.cat(rows).float().numpy()


def _trimmed(image: Image.Image) -> Image.Image:
    """The middle of a thin strip, which would be enlarged whole before its ends were cut off."""
    most = _LONGEST * min(image.size)
    left, top = (max(0, side - most) // 2 for side in image.size)
    return image.crop((left, top, image.width - left, image.height - top)) if left + top else image
