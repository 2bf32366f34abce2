"""Stage II: pictures from embeddings, by SDXL with IP-Adapter.

diffusers' pipelines denoise whole batches. What they would repeat on every call is done here
instead: a prompt is encoded once, and the autoencoder keeps one precision throughout.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import diffusers
import numpy as np
import torch
from diffusers.models.autoencoders.vae import DiagonalGaussianDistribution
from PIL import Image, ImageOps

from cocog_stim.core.errors import CocogError
from cocog_stim.core.memory import bring, exhausted, is_small, room_for, visiting
from cocog_stim.core.progress import log
from cocog_stim.renderers.sdxl.loading import load_pipeline
from cocog_stim.renderers.sdxl.models import SdxlPlan

_PROMPTS_KEPT = 256
SMALL_SHARE = 4
"""On a small GPU the default batch is so many times smaller."""
_CURE = "keep to `precision: half`, lower `size`, or use a larger GPU"
_PROMPT_ARGUMENTS = (
    *("prompt_embeds", "negative_prompt_embeds"),
    *("pooled_prompt_embeds", "negative_pooled_prompt_embeds"),
)


class _OneEmbeddingEach:
    """The stock pipelines repeat the embeddings for each prompt, which blends all into each."""

    def prepare_ip_adapter_image_embeds(self, images: None, embeddings: Any, *_: Any) -> Any:
        return embeddings


class _FromNoise(_OneEmbeddingEach, diffusers.StableDiffusionXLPipeline):
    pass


class _FromPicture(_OneEmbeddingEach, diffusers.StableDiffusionXLImg2ImgPipeline):
    pass


@dataclass(frozen=True)
class _Order:
    embedding: np.ndarray
    seed: int
    prompt: str
    source: Image.Image | None


class Sdxl:
    """Draws pictures, each of which depends on its own embedding, seed, prompt and source alone."""

    def __init__(self, plan: SdxlPlan, pipeline: Any, device: torch.device) -> None:
        self.plan, self.batch_size, self._device = plan, plan.batch_size, device
        if is_small(device) and not plan.settings.batch_size:
            self.batch_size = max(1, plan.batch_size // SMALL_SHARE)
        self._unet, self._vae = pipeline.unet, pipeline.vae
        self._drawing = torch.nn.ModuleList([self._unet, self._vae])
        self._reading = torch.nn.ModuleList([pipeline.text_encoder, pipeline.text_encoder_2])
        self._from_noise, self._from_picture = (
            kind(
                **pipeline.components,
                force_zeros_for_empty_prompt=pipeline.config.force_zeros_for_empty_prompt,
                add_watermarker=False,
            )
            for kind in (_FromNoise, _FromPicture)
        )
        self._from_noise.set_progress_bar_config(disable=True)
        self._from_picture.set_progress_bar_config(disable=True)
        self._prompts: dict[str, tuple[torch.Tensor | None, ...]] = {}

    @classmethod
    def load(cls, plan: SdxlPlan) -> Self:
        device = plan.check_device()
        dtype = vae_dtype = torch.float32
        if plan.precision == "half":
            dtype = torch.float16
            # SDXL's autoencoder overflows float16. bfloat16 has the range of float32.
            if device.type == "cpu" or torch.cuda.is_bf16_supported(including_emulation=False):
                vae_dtype = torch.bfloat16
        return cls(plan, load_pipeline(plan, {"default": dtype, "vae": vae_dtype}), device)

    @property
    def device_name(self) -> str:
        device = self._device
        return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"

    @torch.inference_mode()
    def render(
        self,
        embeddings: np.ndarray,
        seeds: Sequence[int],
        prompts: Sequence[str] | None = None,
        sources: Sequence[Image.Image | None] | None = None,
    ) -> list[Image.Image]:
        """A picture for each of the backbone's raw `embeddings`: (pictures, features).

        An empty prompt stands for that of the settings. Where a source is given, its central
        square is edited (img2img); elsewhere the picture starts from noise.
        """
        embeddings = np.asarray(embeddings, np.float32)
        self._check(embeddings)
        orders = [
            _Order(embedding, int(seed), prompt or self.plan.settings.prompt, source)
            for embedding, seed, prompt, source in zip(
                embeddings,
                seeds,
                [""] * len(seeds) if prompts is None else prompts,
                [None] * len(seeds) if sources is None else sources,
                strict=True,
            )
        ]
        fresh = [row for row, order in enumerate(orders) if order.source is None]
        edits = [row for row, order in enumerate(orders) if order.source is not None]
        if edits:
            self.plan.check_editing()
        self._encode_prompts({order.prompt for order in orders})
        with room_for("SDXL's weights", _CURE):
            bring(self._drawing, self._device)
        pictures: dict[int, Image.Image] = {}
        for rows in (fresh, edits):
            while rows:
                batch = rows[: self.batch_size]
                with room_for(f"one picture of {self.plan.size} px", _CURE):
                    try:
                        drawn = self._draw([orders[row] for row in batch])
                    except RuntimeError as error:
                        if self.batch_size == 1 or exhausted(error) != "GPU":
                            raise
                        drawn = []  # the failed batch's memory is held until this block is left
                if not drawn:
                    self._halve_batch()
                    continue
                pictures.update(zip(batch, drawn, strict=True))
                rows = rows[len(batch) :]
        return [pictures[row] for row in range(len(orders))]

    def _check(self, embeddings: np.ndarray) -> None:
        if embeddings.ndim != 2 or embeddings.shape[1] != self.plan.features:
            raise CocogError(
                f"The adapter takes embeddings of {self.plan.features} numbers, one row a picture, "
                f"and these have the shape {embeddings.shape}. Use a space on its backbone."
            )
        if not np.isfinite(embeddings).all():
            raise CocogError("An embedding holds NaN or infinity. Ask for less extreme concepts.")
        if len(embeddings) and np.allclose(np.linalg.norm(embeddings, axis=1), 1, atol=1e-3):
            raise CocogError(
                "These embeddings have length 1, but the adapter takes them unnormalised. "
                "Use the backbone's raw output."
            )

    def _halve_batch(self) -> None:
        self.batch_size //= 2
        torch.cuda.empty_cache()
        log.warning("The GPU ran out of memory. Going on with `batch_size: %d`.", self.batch_size)

    def _encode_prompts(self, prompts: set[str]) -> None:
        """Encode new prompts. The text encoders visit the GPU for this alone."""
        if prompts <= self._prompts.keys():
            return
        if len(self._prompts) > _PROMPTS_KEPT:
            self._prompts.clear()
        pipeline, negative = self._from_noise, self.plan.settings.negative_prompt
        for prompt in (*prompts, negative):
            room = pipeline.tokenizer.model_max_length
            if (length := len(pipeline.tokenizer(prompt, verbose=False).input_ids)) > room:
                raise CocogError(
                    f"The prompt that begins {prompt[:40]!r} has {length} tokens (words or parts "
                    f"of words), and SDXL reads only {room}. Shorten it."
                )
        with room_for("SDXL's text encoders", _CURE), visiting(self._reading, self._device):
            for prompt in prompts - self._prompts.keys():
                self._prompts[prompt] = pipeline.encode_prompt(
                    prompt,
                    device=self._device,
                    do_classifier_free_guidance=self.plan.guided,
                    negative_prompt=negative or None,
                )

    def _draw(self, orders: list[_Order]) -> list[Image.Image]:
        # A GPU picks its kernels, and so its rounding, by the size of the batch: keep that fixed.
        batch = orders + orders[-1:] * (self.batch_size - len(orders))
        generators = [torch.Generator().manual_seed(order.seed) for order in batch]
        embeddings = torch.from_numpy(np.stack([order.embedding for order in batch]))[:, None]
        if self.plan.guided:
            embeddings = torch.cat([torch.zeros_like(embeddings), embeddings])
        texts = zip(*(self._prompts[order.prompt] for order in batch), strict=True)
        arguments = {
            **{
                name: torch.cat(parts)
                for name, parts in zip(_PROMPT_ARGUMENTS, texts, strict=True)
                if parts[0] is not None
            },
            "ip_adapter_image_embeds": [embeddings.to(self._unet.device, self._unet.dtype)],
            "generator": generators,
            "num_inference_steps": self.plan.steps,
            "guidance_scale": self.plan.guidance,
            "output_type": "latent",
        }
        if batch[0].source is None:
            result = self._from_noise(height=self.plan.size, width=self.plan.size, **arguments)
        else:
            start = self._encode_sources([order.source for order in batch], generators)
            result = self._from_picture(
                image=start, strength=self.plan.settings.strength, **arguments
            )
        return self._decode(result.images[: len(orders)])

    def _encode_sources(self, sources: list[Any], generators: list[Any]) -> torch.Tensor:
        """Latents of pictures: (pictures, 4, side, side). The levels of an edit share a source."""
        posteriors = {}
        for key, source in {id(source): source for source in sources}.items():
            square = ImageOps.fit(
                source.convert("RGB"), (self.plan.size, self.plan.size), Image.Resampling.LANCZOS
            )
            pixels = self._from_picture.image_processor.preprocess(square)
            encoded = self._vae.encode(pixels.to(self._vae.device, self._vae.dtype)).latent_dist
            posteriors[key] = DiagonalGaussianDistribution(encoded.parameters.float())
        latents = torch.cat(
            [
                posteriors[id(source)].sample(generator)
                for source, generator in zip(sources, generators, strict=True)
            ]
        )
        mean, spread = self._latent_scale()
        return (latents - mean) / spread

    def _decode(self, latents: torch.Tensor) -> list[Image.Image]:
        """One picture at a time, which fills a GPU already and keeps the peak of memory low."""
        mean, spread = self._latent_scale()
        latents = (latents.float() * spread + mean).to(self._vae.dtype)
        pixels = torch.cat([self._vae.decode(one).sample for one in latents.split(1)])
        if not pixels.isfinite().all():
            raise CocogError(
                "SDXL's arithmetic overflowed, which would give a black picture. Set "
                "`precision: full`; if that does not help, copy or download the model again."
            )
        levels = ((pixels.float() + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)
        return [Image.fromarray(one) for one in levels.permute(0, 2, 3, 1).cpu().numpy()]

    def _latent_scale(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean and spread of the autoencoder's latents, each (1 or 4, 1, 1)."""
        config, device = self._vae.config, self._vae.device
        mean = torch.tensor(config.latents_mean or [0.0], device=device)
        spread = torch.tensor(config.latents_std or [1.0], device=device) / config.scaling_factor
        return mean[:, None, None], spread[:, None, None]
