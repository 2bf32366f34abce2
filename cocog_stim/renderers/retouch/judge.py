"""Judge a continuum's saved files, since gradient descent can fool the model that it uses."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cocog_stim.backbones import SIGLIP, SIGLIP_2, embed_files
from cocog_stim.continua.groups import Verdict, rank_correlation
from cocog_stim.continua.pool import Photos
from cocog_stim.core.errors import CocogError
from cocog_stim.io.images import load_image
from cocog_stim.renderers.base import shown_photo
from cocog_stim.renderers.retouch.painting.filters import degraded, tensor_of, to_oklab
from cocog_stim.renderers.retouch.steering import Aim
from cocog_stim.spaces.meanings import Meaning, meaning_of, wordings
from cocog_stim.spaces.space import Space
from cocog_stim.spaces.typical import typical

LEAST_CHANGE, LEAST_JUDGED = 0.8, 0.6
"""The least change that the space and the judge must see, in SDs between everyday photos."""
LEAST_ORDER, LEAST_KEPT, MOST_RIVAL = 0.8, 0.6, 1.0
NEXT_STEP = "Try another photo, or `renderer: sdxl`, which can change what an object is."
_NAMELESS, _EXAMPLES = re.compile(r"(concept|dimension|unnamed)-\d+"), 8


def judge_of(backbone: str) -> str:
    """The backbone that judges what another has steered."""
    return SIGLIP if backbone == SIGLIP_2 else SIGLIP_2


@dataclass(frozen=True, eq=False)
class Judge:
    """A second model, which reads each concept from its words or examples and never steers.

    `meanings` holds those of the concepts that were added to the `space`. A concept with no name
    is learnt from the highest and the lowest of the `photos`, which lie below `folder`.
    """

    space: Space
    meanings: Mapping[str, Meaning]
    folder: Path
    photos: Photos | None = None

    def verdict(self, aim: Aim, levels: Sequence[float], files: Sequence[Path]) -> Verdict:
        """Whether pictures in rising order of level show what `aim` asks for."""
        space, concepts = self.space, self.space.encode(files).astype(float)
        change = concepts[-1] - concepts[0]
        with TemporaryDirectory() as scratch:
            ends = [Path(scratch, f"{n}.jpg") for n in (0, -1)]
            for end, file in zip(ends, (files[0], files[-1]), strict=True):
                end.write_bytes(degraded(load_image(file)))
            left = np.diff(space.encode(ends), axis=0)[0]
        figures, faults = {}, []
        for key in aim.keys:
            label, sign = space.labels[key], aim.signs[key]
            readings = self.readings(key, files)
            moved = {
                "change": sign * change[key] / aim.spread[key],
                "kept": left[key] / change[key] if change[key] else 0.0,
                "judged_change": sign * (readings[-1] - readings[0]),
                "judged_order": rank_correlation(levels, sign * readings),
            }
            figures[label] = {name: round(float(value), 3) for name, value in moved.items()}
            faults.append(_fault(label, (levels[-1] - levels[0]) / 2, **figures[label]))
        others = np.where(aim.unrelated, abs(change), 0)
        ratio = float(others.max() / max(abs(change[aim.keys]).max(), 1e-9))
        if ratio > MOST_RIVAL:
            faults.append(f"{space.labels[others.argmax()]} changes more than what should move")
        fault = next(filter(None, faults), "")
        about = {
            "judge": judge_of(space.backbone),
            "verdicts": figures,
            "unrelated": round(ratio, 3),
        }
        return Verdict(fault and f"{fault}. {NEXT_STEP}", about)

    def readings(self, key: int, files: Sequence[Path]) -> np.ndarray:
        """The judge's value of a concept in each file, in SDs from the mean everyday photo."""
        model = judge_of(self.space.backbone)
        direction, photos = self.meaning(key).direction(model), typical(model)
        return (
            (embed_files(model, files) - photos.mean) @ direction / photos.spread(direction[None])
        )

    def meaning(self, key: int) -> Meaning:
        label = self.space.labels[key]
        if label in self.meanings:
            return self.meanings[label]
        if not _NAMELESS.fullmatch(label):
            phrases = wordings(self.space, label)
            return Meaning(phrases) if phrases[1:] else meaning_of(label, self.folder)
        if self.photos is None or len(self.photos.names) < 2 * _EXAMPLES:
            raise CocogError(
                f"The judge of retouched photos cannot know what {label} is. Name the space's "
                f"concepts with cocog space name, or use a study with {2 * _EXAMPLES} `images` "
                "or more."
            )
        order = [self.folder / self.photos.names[n] for n in self.photos.concepts[:, key].argsort()]
        return Meaning(order[-_EXAMPLES:], order[:_EXAMPLES])


def difference(one: Path, other: Path) -> float:
    """How much two pictures of one size differ: the root mean square in Oklab."""
    first, second = (to_oklab(tensor_of(shown_photo(path))) for path in (one, other))
    return float((first - second).square().sum(0).mean().sqrt())


def too_weak(label: str, change: float) -> str:
    return (
        f"retouching moves {label} by only {max(change, 0):.2f} SD with other concepts held, "
        f"and {LEAST_CHANGE:g} is needed"
    )


def _fault(
    label: str, span: float, change: float, kept: float, judged_change: float, judged_order: float
) -> str:
    """`span` is the share of the route that the levels cover, which asks for as much less."""
    change, judged_change = change / span, judged_change / span
    if change < LEAST_CHANGE:
        return too_weak(label, change)
    if judged_change < LEAST_JUDGED:
        return (
            f"the independent judge sees {label} move by only {max(judged_change, 0):.2f} SD, and "
            f"{LEAST_JUDGED:g} is needed"
        )
    if judged_order < LEAST_ORDER:
        return (
            f"the independent judge does not see {label} move in order (rank correlation "
            f"{judged_order:.2f})"
        )
    if kept < LEAST_KEPT:
        return f"only {max(kept, 0):.0%} of the change in {label} outlasts shrinking and JPEG"
    return ""
