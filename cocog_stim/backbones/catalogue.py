"""The backbones by name, and where their weights are."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from PIL import Image

from cocog_stim.core.errors import CocogError, suggest

if TYPE_CHECKING:
    import torch

DINO, DINO_112, DINO_OBJECT = "dinov2-small", "dinov2-small-112", "dinov2-small-object"
CLIP_H, CLIP_B = "clip-vit-h-14", "clip-vit-b-32"
SIGLIP, SIGLIP_2 = "siglip-base", "siglip2-base"
SAM = "sam2.1-tiny"
"""No backbone, but a model that outlines objects, and that is fetched as the backbones are."""
OWN_CLIP = "open_clip:"
"""Followed by a folder, this names an open_clip model of the user's own."""
_DINO_SIZES = {DINO: 224, DINO_112: 112, DINO_OBJECT: 308}
_CLIP_CONFIG = "open_clip_config.json"
_CHECKPOINTS = (".safetensors", ".bin", ".pth")


class _Source(NamedTuple):
    repository: str
    revision: str
    bytes: int
    files: tuple[str, ...] = (_CLIP_CONFIG, "open_clip_model.safetensors")


_MODEL = ("config.json", "model.safetensors")
_DINO = _Source(
    "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 88_000_000, _MODEL
)
_MODELS = {
    **dict.fromkeys(_DINO_SIZES, _DINO),
    CLIP_H: _Source("laion/CLIP-ViT-H-14-laion2B-s32B-b79K", "main", 3_940_000_000),
    CLIP_B: _Source("laion/CLIP-ViT-B-32-laion2B-s34B-b79K", "main", 605_000_000),
    SIGLIP: _Source(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        814_000_000,
        (*_MODEL, "tokenizer_config.json", "tokenizer.json"),
    ),
    SIGLIP_2: _Source(
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        1_535_000_000,
        (*_MODEL, "tokenizer_config.json", "tokenizer.json"),
    ),
    SAM: _Source(
        "facebook/sam2.1-hiera-tiny",
        "de431c4043854a71d8101e17995dfe596bf101a5",
        156_000_000,
        _MODEL,
    ),
}
_BACKBONES = [name for name in _MODELS if name != SAM]


class Backbone(Protocol):
    """A frozen image encoder. A picture's embedding does not depend on its batch."""

    name: str

    def embed(self, images: Sequence[Image.Image]) -> np.ndarray:
        """Embeddings of RGB pictures, as float32: (pictures, features)."""
        ...

    def trace(self, pixels: "torch.Tensor") -> "torch.Tensor":
        """Nearly the same with gradients, from sRGB in 0 to 1: (pictures, 3, rows, columns)."""
        ...


class Weights(NamedTuple):
    """Where a backbone comes from, about how large it is, and whether it is on this computer."""

    repository: str
    revision: str
    bytes: int
    cached: bool


def reads_words(name: str) -> bool:
    """Whether the backbone also embeds words."""
    return name in (CLIP_H, CLIP_B, SIGLIP, SIGLIP_2) or name.startswith(OWN_CLIP)


def check_backbone(name: str) -> None:
    """Refuse a name that `load_backbone` does not know."""
    if name.startswith(OWN_CLIP):
        _own_files(name)
    elif name not in _BACKBONES:
        hint = suggest(name, [*_BACKBONES, f"{OWN_CLIP}FOLDER"])
        raise CocogError(f"There is no backbone {name!r}. {hint}")


def spelt(name: str) -> str:
    """A backbone as the user typed it, in the checked form that a space stores."""
    name = name.strip()
    if name.casefold().startswith(OWN_CLIP):
        name = OWN_CLIP + Path(name[len(OWN_CLIP) :]).expanduser().resolve().as_posix()
    else:
        name = name.casefold()
    check_backbone(name)
    return name


@lru_cache(maxsize=4)
def load_backbone(name: str) -> Backbone:
    """The backbone of that name, on the best device. Its weights download on first use."""
    check_backbone(name)
    folder = model_folder(name)
    if name in _DINO_SIZES:
        from cocog_stim.backbones.dino import Dino, DinoObject

        return (DinoObject if name == DINO_OBJECT else Dino)(name, _DINO_SIZES[name], folder)
    if name in (SIGLIP, SIGLIP_2):
        from cocog_stim.backbones.siglip import Siglip

        return Siglip(name, folder)
    from cocog_stim.backbones.clip import Clip

    return Clip(name, folder)


def model_folder(name: str) -> Path:
    """The folder with a backbone's files, which are downloaded if need be."""
    if name.startswith(OWN_CLIP):
        return _own_files(name)[0].parent
    from cocog_stim.backbones.hub import hub_file

    repository, revision, _, (config, *others) = _MODELS[name]
    commit = hub_file(repository, config, revision).parent.name
    paths = [hub_file(repository, file, commit) for file in others]
    return paths[0].parent


def weights_of(name: str) -> Weights:
    """What loading a backbone would need. This uses neither the network nor torch."""
    if name != SAM:
        check_backbone(name)
    if name.startswith(OWN_CLIP):
        stats = [path.stat() for path in _own_files(name)]
        stamp = hashlib.sha256(str([(s.st_size, s.st_mtime_ns) for s in stats]).encode())
        return Weights(name, stamp.hexdigest()[:16], sum(s.st_size for s in stats), True)
    from huggingface_hub import try_to_load_from_cache

    repository, revision, size, files = _MODELS[name]
    config, *others = (try_to_load_from_cache(repository, f, revision=revision) for f in files)
    commit = Path(config).parent.name if isinstance(config, str) else revision
    return Weights(repository, commit, size, all(isinstance(f, str) for f in (config, *others)))


def missing_models(names: Iterable[str]) -> dict[str, int]:
    """The repositories of those models that are not yet on this computer, with their bytes."""
    return {one.repository: one.bytes for one in map(weights_of, names) if not one.cached}


def cache_key(name: str) -> str:
    """What a backbone's embeddings are cached under. The files of a user's model may change."""
    check_backbone(name)
    return f"{name}@{weights_of(name).revision}" if name.startswith(OWN_CLIP) else name


def _own_files(name: str) -> list[Path]:
    folder = Path(name.removeprefix(OWN_CLIP)).expanduser()
    checkpoints = sorted(path for path in folder.glob("*") if path.suffix in _CHECKPOINTS)
    if not (checkpoints and (folder / _CLIP_CONFIG).is_file()):
        raise CocogError(
            f"{folder} is not an open_clip model: it needs {_CLIP_CONFIG} and weights such as "
            "open_clip_model.safetensors. Check the backbone's path."
        )
    return [folder / _CLIP_CONFIG, *checkpoints]
