"""How a space sees the edits of a photo."""

import io
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import torch
from PIL import Image

from cocog_stim.backbones import load_backbone
from cocog_stim.renderers.retouch.canvas import (
    DETAILS,
    LIGHT,
    RED,
    SATURATION,
    SHAPE,
    YELLOW,
    Canvas,
)
from cocog_stim.renderers.retouch.filters import degraded, resized, tensor_of, to_srgb
from cocog_stim.spaces.space import Space


def probes() -> torch.Tensor:
    """Plain edits of the whole object, the first of which is none: (probes, *SHAPE)."""
    edits = torch.zeros(13, *SHAPE)
    whole, hues = edits[:, 0], torch.arange(6) * torch.pi / 3 + 0.4
    for row, column in ((1, LIGHT), (3, SATURATION)):
        whole[row : row + 2, column] = torch.tensor([1.0, -1.0])
    whole[5:7, DETAILS:] = torch.tensor([[0.45], [-0.45]])
    whole[7:, RED], whole[7:, YELLOW] = hues.cos(), hues.sin()
    return edits


class View(IntEnum):
    """Ways to look at a picture. What works in all of them is no quirk of one."""

    WHOLE = 0
    CLOSE = 1
    """The surface alone. A model then reads its material, and not what kind of thing it is."""
    DEGRADED = 2
    MIRRORED = 3


@dataclass(frozen=True, eq=False)
class Eye:
    """A space that looks at one canvas. `matched` names low-level measures to hold."""

    space: Space
    canvas: Canvas
    matched: tuple[str, ...] = ()

    def features(self, preview: torch.Tensor, view: View = View.WHOLE) -> torch.Tensor:
        pixels = to_srgb(preview)
        _, rows, columns = pixels.shape
        if view is View.CLOSE:
            pixels = pixels[:, *self.canvas.heart]
        elif view is View.MIRRORED:
            pixels = pixels[:, rows // 25 :, : columns - columns // 25].flip(2)
        elif view is View.DEGRADED:
            codes = (255 * pixels.detach()).round().byte().permute(1, 2, 0).numpy()
            stored = tensor_of(Image.open(io.BytesIO(degraded(Image.fromarray(codes)))))
            pixels = resized(pixels, stored.shape[1:])
            pixels = pixels + (stored - pixels).detach()  # the gradient passes the JPEG by
        return load_backbone(self.space.backbone).trace(pixels[None])[0].cpu()

    def drives(self, preview: torch.Tensor, view: View = View.WHOLE) -> torch.Tensor:
        """The concepts before they are cut off at zero: (concepts,)."""
        return self.space.drive(self.features(preview, view))

    def probed(self) -> torch.Tensor:
        """The features of the `probes`, whole and close up: (2, probes, features)."""
        previews = [self.canvas.preview(edit) for edit in probes()]
        views = View.WHOLE, View.CLOSE
        return torch.stack(
            [torch.stack([self.features(x, view) for x in previews]) for view in views]
        )

    def mismatch(self, preview: torch.Tensor) -> torch.Tensor:
        """By what share the `matched` measures differ from the photo's."""
        return (self._tone(preview) - self._own_tone).abs().sum()

    def _tone(self, preview: torch.Tensor) -> torch.Tensor:
        luminance = preview[0] ** 3
        mean = luminance.mean() + 1e-4
        wanted = torch.tensor([name in self.matched for name in ("luminance", "contrast")])
        return wanted * torch.stack([mean, (luminance.var() + 1e-8).sqrt() / mean]).log()

    @cached_property
    def _own_tone(self) -> torch.Tensor:
        return self._tone(self.canvas.preview(torch.zeros(SHAPE)))
