"""`cocog-42`: the linear encoder that Wei, Zou, Heinke & Liu (2024) published, on ViT-H/14.

Its repository states no licence, so the files are downloaded on first use and never shipped.
"""

from typing import Any

import numpy as np

from cocog_stim.backbones import CLIP_H
from cocog_stim.core.errors import CocogError
from cocog_stim.io.files import cache_folder

ADDRESS = (
    "https://raw.githubusercontent.com/ncclab-sustech/CoCoG/"
    "540a04efb8c4fde2c64785d13a94645dabf42de9/data/variables/"
)
ENCODER, LABELS = "emb_predict_SimpleReg.pt", "label_dim.pt"
HASHES = {
    ENCODER: "fa6dbfbf62948b9627740b7cf2cc4ba6afe37c5eb177a47e0b531d8266b36a1f",
    LABELS: "72edea1c9c0c89ad894b6212b3eb8a675a3016c8b54d03f983bf025af5510ae6",
}
_RAW_LENGTHS = (5, 100)
"""The size of the weights implies unnormalised embeddings."""


def download_space() -> tuple[Any, ...]:
    """The fields of its `Space`."""
    parameters, wordings = _fetch(ENCODER)["parameters"], _fetch(LABELS)
    weights = {name: parameters[f"proj.0.{name}"].detach().numpy() for name in ("weight", "bias")}
    labels = [wording.replace(" ", "-") for wording in wordings]
    details = {
        "descriptions": dict(zip(labels, wordings, strict=True)),
        "credit": "Wei, Zou, Heinke & Liu (2024), CoCoG",
    }
    return CLIP_H, labels, weights, "leaky_relu", details, {"lengths": np.array(_RAW_LENGTHS)}


def _fetch(name: str) -> Any:
    import pooch
    import torch

    folder = cache_folder() / "cocog-42"
    try:
        path = pooch.retrieve(ADDRESS + name, f"sha256:{HASHES[name]}", fname=name, path=folder)
    except (OSError, ValueError) as error:
        cause = (
            "what arrived has the wrong hash" if "SHA256" in str(error) else "it is out of reach"
        )
        raise CocogError(
            f"The space cocog-42 needs {ADDRESS + name}, and {cause}. Connect to the internet "
            f"once, or put that file into {folder}."
        ) from None
    return torch.load(path, map_location="cpu", weights_only=True)
