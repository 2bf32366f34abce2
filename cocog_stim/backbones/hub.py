"""Model files from the Hugging Face hub. The network is used only for what is not yet here."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub import try_to_load_from_cache as cached

from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import log

PATIENCE = 15.0
"""Seconds to wait for the hub's first answer."""


def hub_file(repository: str, file: str, revision: str = "main") -> Path:
    """The local path of a repository's file, downloaded if need be."""
    found = cached(repository, file, revision=revision)
    if isinstance(found, str):
        return Path(found)
    try:
        # The download retries for long before it gives up; one plain request fails at once.
        get_hf_file_metadata(hf_hub_url(repository, file, revision=revision), timeout=PATIENCE)
        log.info("Downloading %s of %s, once.", file, repository)
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # the hub's HTTP library, and so its errors, vary by version
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise CocogError(
            f"The model {repository} is not on this computer and could not be downloaded "
            f"({cause}). Connect to the internet once, or copy the folder "
            f"models--{repository.replace('/', '--')} from another computer into "
            f"{constants.HF_HUB_CACHE}."
        ) from None


def pretrained(kind: Any, folder: Path, **options: Any) -> Any:
    """A frozen model of transformers' class `kind`, in 32 bits on the best device."""
    import torch
    from safetensors import SafetensorError
    from transformers.utils import logging

    from cocog_stim.core.devices import pick_device

    try:
        with quiet(logging):  # it would list the weights of the parts that are not loaded
            model = kind.from_pretrained(folder, dtype=torch.float32, **options)
    except (OSError, SafetensorError):
        raise CocogError(
            f"The model in {folder.parents[1]} is damaged. Delete that folder to download it again."
        ) from None
    return model.eval().requires_grad_(False).to(pick_device())


@contextmanager
def quiet(logging: Any, *, warnings: bool = False) -> Iterator[None]:
    """Hide the progress bars of transformers' or diffusers' `logging`, and by default warnings."""
    bars, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity(verbosity if warnings else logging.ERROR)
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
