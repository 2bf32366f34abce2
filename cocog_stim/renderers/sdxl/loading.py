"""Load SDXL and its IP-Adapter from disk, and refuse files that do not fit together."""

from typing import Any

import diffusers
import transformers
from safetensors import SafetensorError, safe_open

from cocog_stim.backbones.hub import quiet
from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import log
from cocog_stim.renderers.sdxl.models import SdxlPlan, variant


def load_pipeline(plan: SdxlPlan, dtype: Any) -> Any:
    """diffusers' stock pipeline with the adapter in place, on the CPU."""
    folder, adapter = plan.fetch()
    log.info("Loading SDXL from %s", folder)
    drawing, reading = diffusers.utils.logging, transformers.utils.logging
    with quiet(drawing, warnings=True), quiet(reading, warnings=True):
        try:
            pipeline = diffusers.StableDiffusionXLPipeline.from_pretrained(
                folder,
                dtype=dtype,
                variant=variant(folder),
                use_safetensors=True,
                local_files_only=True,
                add_watermarker=False,
            )
        except (OSError, ValueError, SafetensorError) as error:
            raise CocogError(
                f"The model in {folder} cannot be loaded ({str(error).strip().splitlines()[0]}). "
                "Copy it again, or delete the folder if it was downloaded."
            ) from None
        try:
            with quiet(drawing):  # of an unneeded image encoder, and a cast that changes nothing
                pipeline.load_ip_adapter(
                    str(adapter.parent), "", adapter.name, image_encoder_folder=None
                )
            with safe_open(adapter, "pt") as weights:
                stored = sum(name.startswith("ip_adapter.") for name in weights.offset_keys())
            fits = stored == sum("_ip." in name for name, _ in pipeline.unet.named_parameters())
        except (KeyError, ValueError, RuntimeError, SafetensorError):
            fits = False
    if not fits:
        raise CocogError(
            f"The adapter {adapter} is damaged, or its layers do not fit the model in {folder}. "
            "Use an IP-Adapter that was made for this model."
        )
    pipeline.set_ip_adapter_scale(plan.settings.adapter_scale)
    return pipeline
