"""Read pictures as people see them: upright, 8-bit sRGB, with transparency laid on white."""

import io
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base

from cocog_stim.core.errors import CocogError, listing
from cocog_stim.core.progress import log

MAX_PIXELS = 80_000_000
MAX_BYTES = 500_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF")
_KINDS = "JPEG, PNG, WebP or TIFF"


@dataclass(frozen=True)
class Pool:
    """A folder's pictures, sorted by name. Names are POSIX paths below the folder."""

    names: list[str]
    paths: list[Path]
    skipped: dict[str, str]


class _Unreadable(CocogError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}.")
        self.reason = reason


def load_image(path: Path) -> Image.Image:
    """The picture in a file (the first, if it holds several), in RGB and without metadata."""
    with _opened(Path(path)) as stored:
        return _as_seen(stored)


def load_alpha(path: Path) -> Image.Image | None:
    """The opacity of a picture, upright. None unless some of it is more clear than opaque."""
    with _opened(Path(path)) as stored:
        if not stored.has_transparency_data or stored.mode[0] in "IF":
            return None
        alpha = ImageOps.exif_transpose(stored).convert("RGBA").getchannel("A")
    return alpha if np.asarray(alpha).min() < 128 else None


def png_of(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def find_images(folder: Path) -> Pool:
    """Every readable picture in and below `folder`. Each other file is named in a warning."""
    folder = Path(folder)
    if not folder.is_dir():
        raise CocogError(f"{folder}: there is no such folder of images. Check the path.")
    names, skipped = [], {}
    for name in sorted(path.relative_to(folder).as_posix() for path in _entries(folder)):
        try:
            _check(folder / name)
            names.append(name)
        except _Unreadable as error:
            skipped[name] = error.reason
    notes = [f"{name} ({reason})" for name, reason in skipped.items()]
    if not names:
        others = f" Skipped: {listing(notes)}." if notes else ""
        raise CocogError(f"{folder} holds no images. Put {_KINDS} files in it.{others}")
    for note in notes:
        log.warning("Skipped %s.", note)
    return Pool(names, [folder / name for name in names], skipped)


def _entries(folder: Path) -> Iterator[Path]:
    """Files below `folder`, and those folders that are not entered."""
    seen = {folder.resolve()}
    closed: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=closed.append, followlinks=True):
        entered = []
        for path in (Path(parent, name) for name in sorted(folders)):
            if path.name.startswith(".") or path.resolve() in seen:
                yield path
            else:
                seen.add(path.resolve())
                entered.append(path.name)
        folders[:] = entered
        yield from (Path(parent, name) for name in files)
    yield from (Path(error.filename) for error in closed)


def _check(path: Path) -> None:
    if path.name.startswith("."):
        raise _Unreadable(path, "hidden")
    if path.is_dir():
        raise _Unreadable(path, "a folder that is closed, or was already read by another name")
    with _opened(path) as stored:
        stored.draft(None, (1, 1))  # a JPEG is read to its end, but decoded at an eighth the size
        _as_seen(stored)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    if not path.is_file():
        raise _Unreadable(path, "there is no such file")
    if path.stat().st_size > MAX_BYTES:
        raise _Unreadable(path, f"over the limit of {MAX_BYTES / 1e6:g} MB; save it smaller")
    too_large = f"over the limit of {MAX_PIXELS / 1e6:g} megapixels; save it smaller"
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,  # given a path, Pillow scrambles turned, uncompressed TIFFs
            Image.open(file, formats=_FORMATS) as stored,
        ):
            if stored.width * stored.height > MAX_PIXELS:
                raise _Unreadable(path, too_large)
            yield stored
    except Image.DecompressionBombError:
        raise _Unreadable(path, too_large) from None
    except UnidentifiedImageError:
        raise _Unreadable(path, f"not a {_KINDS} image that can be read") from None
    except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
        raise _Unreadable(path, f"cannot be read: {error}; save it again") from None


def _as_seen(stored: Image.Image) -> Image.Image:
    tags = dict(getattr(stored, "tag_v2", {}))
    stored.load()
    ImageOps.exif_transpose(stored, in_place=True)
    picture = _eight_bits(stored, tags) if stored.mode[0] in "IF" else stored
    alpha = None
    if picture.has_transparency_data:
        alpha = picture.convert("RGBA").getchannel("A")
    picture = _srgb(picture, stored.info.get("icc_profile"))
    if alpha is not None:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)
    picture.info = {}
    return picture


def _eight_bits(stored: Image.Image, tags: dict) -> Image.Image:
    """Deep greyscale, which Pillow would clip. White is the top of the format's range."""
    values = np.asarray(stored)
    bits = min(16, tags.get(Base.BitsPerSample, (16,))[0])
    white = 1 if stored.mode == "F" else 2**bits - 1
    if not (values.min() >= 0 and values.max() <= white):
        raise ValueError(f"its values do not lie between 0 and {white}")
    grey = np.rint(values * np.float32(255 / white)).astype(np.uint8)
    if tags.get(Base.PhotometricInterpretation) == 0:
        grey = 255 - grey
    if "transparency" in stored.info:
        grey[values == stored.info["transparency"]] = 255
    return Image.fromarray(grey)


def _srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    if profile and picture.mode != "LAB":
        mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(picture.mode, "RGB")
        try:
            converted = ImageCms.profileToProfile(
                picture.convert(mode),
                ImageCms.ImageCmsProfile(io.BytesIO(profile)),
                ImageCms.createProfile("sRGB"),
                outputMode="RGB",
            )
            assert converted is not None
            return converted
        except (ImageCms.PyCMSError, OSError):
            pass  # viewers, too, ignore a profile that does not fit its picture
    return picture.convert("RGB")
