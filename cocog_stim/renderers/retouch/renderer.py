"""What a bank asks of `retouch`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cocog_stim.continua.groups import Group, Verdict
from cocog_stim.continua.requests import Picture, Request
from cocog_stim.core.errors import listing
from cocog_stim.io.files import digest, file_hash
from cocog_stim.io.images import Pool, load_image
from cocog_stim.io.pools import images_under
from cocog_stim.renderers.base import Renderer
from cocog_stim.renderers.retouch import cost
from cocog_stim.renderers.retouch.picking import RoutePicker, surveyed

if TYPE_CHECKING:
    from cocog_stim.renderers.retouch.workshop import Workshop

_JUDGES = {
    "siglip-base": "SigLIP (Zhai et al., 2023)",
    "siglip2-base": "SigLIP 2 (Tschannen et al., 2025)",
}


def _made(manifest: Mapping[str, Any]) -> dict[str, Any]:
    return manifest["continua"] | manifest.get("grids", {})


class Retouch(Renderer):
    least_photos = 3
    batch = 3
    """One continuum, since its pictures are as large as its photo."""

    def picker(self, seed: int) -> RoutePicker:
        assert self.photos is not None
        return RoutePicker(self._workshop, self.photos, self.settings.levels, seed)

    def render(self, requests: Sequence[Request]) -> list[Picture]:
        pairs = zip(self._workshop.pictures(requests), requests, strict=True)
        return [Picture(image, {"source": request.edit}) for image, request in pairs]

    def verdict(self, group: Group, files: Mapping[float, Path]) -> Verdict:
        from cocog_stim.renderers.retouch.judge import difference
        from cocog_stim.renderers.retouch.steering import Aim

        assert group.line is not None
        if group.controls:  # whose pictures are in place, as a sham follows its continuum
            own = list(files.values())
            real = [
                path.with_name(group.controls + path.name.removeprefix(group.name)) for path in own
            ]
            both = [pair for pair in zip(own, real, strict=True) if pair[1].is_file()]
            sham, edit = (
                difference(first, last) for first, last in zip(both[0], both[-1], strict=True)
            )
            return Verdict("", {"size": round(sham / max(edit, 1e-9), 3)})
        keys, step = np.array(group.line.keys), group.line.step
        aim = Aim.of(self.space, keys[step[keys] > 0].tolist(), keys[step[keys] < 0].tolist())
        return self._workshop.judge.verdict(aim, list(files), list(files.values()))

    def find_photos(self, folder: Path) -> Pool:
        """Mask files are no photos."""
        names = [name for name in self._files.names if self.images / name in self._masks]
        return Pool(names, [folder / name for name in names], self._files.skipped)

    def model_hashes(self) -> dict[str, str]:
        masks = [[photo.name, file_hash(mask)] for photo, mask in self._masks.items() if mask]
        return {"masks": digest(masks)}

    @classmethod
    def concerns(cls, manifest: Mapping[str, Any]) -> Iterator[str]:
        photos: dict[str, set[str]] = {}
        for name, about in _made(manifest).items():
            if not 0.7 < about.get("size", 1) < 1.4:
                yield f"{name}: its pictures change {about['size']:.0%} as much as the real ones."
            for key in about["keys"][: 1 if "design" in about else None]:
                photos.setdefault(key, set()).add(about["edit"])
        if alone := [concept for concept, names in photos.items() if len(names) == 1]:
            yield (
                f"Only one photo was retouched along {listing(alone)}. A result then speaks of "
                "that photo, and not of the concept."
            )

    @classmethod
    def methods(cls, manifest: Mapping[str, Any]) -> str:
        judge = next(one["judge"] for one in _made(manifest).values() if "judge" in one)
        refused = len(manifest["refused"])
        return (
            "The queries of a continuum were one photo [their origin], retouched by gradient "
            "descent through the backbone on the lightness, contrast, colour and fine detail of "
            "its object, with a penalty on changes in unrelated concepts. Unless a mask was given, "
            "the object was located with DINOv2 (Oquab et al., 2024) and outlined with SAM 2 "
            "(Ravi et al., 2024). A continuum was kept only if its effect outlasted halving the "
            f"size and JPEG compression, and if {_JUDGES[judge]}, which took no part in the "
            f"retouching, saw its concept move in order; {refused} "
            f"{'was' if refused == 1 else 'were'} refused. References were other photos, "
            "some of them at an end of their own continuum."
        )

    @property
    def models(self) -> list[str]:
        return cost.models(self.named_space.backbone)

    @property
    def query_bytes(self) -> int:
        """As a PNG file of the pool's first photo."""
        assert self.pool is not None
        width, height = load_image(self.pool.paths[0]).size
        return int(0.6 * 3 * width * height)

    def seconds(self) -> float:
        """If one photo in three is refused."""
        assert self.pool is not None
        entries, pool = self.settings.entries, len(self.pool.names)
        free = max(
            (surveyed(pool, one.count) for one in entries if not (one.edit or one.query)), default=0
        )
        routes = round(
            sum(
                one.count * (1.5 + one.sham / 2) * max(1, one.crossed * len(one.concept))
                for one in entries
            )
        )
        return cost.seconds(
            self.named_space.backbone,
            surveys=free + sum(bool(one.edit or one.query) for one in entries),
            routes=routes,
            pictures=pool + self.settings.pictures + routes * (2 * self.settings.levels + 2),
        )

    @cached_property
    def _files(self) -> Pool:
        return images_under(self.picture_rules, self.images)

    @cached_property
    def _masks(self) -> dict[Path, Path | None]:
        from cocog_stim.renderers.retouch.painting.masks import with_masks

        return with_masks(self._files.paths)

    @cached_property
    def _workshop(self) -> "Workshop":
        from cocog_stim.renderers.retouch.judge import Judge
        from cocog_stim.renderers.retouch.workshop import Workshop

        judge = Judge(self.space, self.meanings, self.images, self.photos)
        words = {label: meaning.content() for label, meaning in self.meanings.items()}
        models = digest(self.named_space.hash, words)
        return Workshop(
            self.bank / "made", self.images, self._masks, self.space, judge, self.tone, models
        )
