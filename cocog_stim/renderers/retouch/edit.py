"""Retouch photos without a study: continua, their table and a contact sheet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from cocog_stim.backbones import missing_models
from cocog_stim.continua.groups import Verdict
from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import track
from cocog_stim.core.seeds import generator
from cocog_stim.io.files import file_hash, scratch_folder, slug
from cocog_stim.io.images import find_images, load_image
from cocog_stim.io.tables import write_table
from cocog_stim.renderers.retouch import cost
from cocog_stim.renderers.retouch.judge import Judge
from cocog_stim.renderers.retouch.painting.masks import given_cover, with_masks
from cocog_stim.renderers.retouch.route import Survey
from cocog_stim.renderers.retouch.sheet import Strip, thumbnail, write_sheets
from cocog_stim.renderers.retouch.steering import Aim
from cocog_stim.renderers.retouch.subject import Subject
from cocog_stim.spaces.meanings import column_of, extended, new_meanings
from cocog_stim.spaces.space import Space

TABLE, IMAGES, SHEET = "stimuli.csv", "images", "contact-sheet"
COLUMNS = "stimulus file continuum concept requested achieved level judged source".split()  # noqa: SIM905
MAX_PHOTOS = 1000


@dataclass
class Edits:
    """The photos' names with what was measured in each `accepted` one, or why it was `refused`."""

    accepted: dict[str, dict[str, Any]] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    sheets: list[Path] = field(default_factory=list)


class Editing:
    """One run of `cocog edit`. Making it checks all the input, and loads no model."""

    def __init__(
        self, paths: Sequence[Path], concept: str, space: Space, out: Path, levels: int, seed: int
    ) -> None:
        self._concept, self._named, self._out = concept, space, out
        self._levels, self._seed = levels, seed
        if not space.backbone:
            raise CocogError("That space names no backbone, so it cannot read pictures.")
        self._meanings = new_meanings(space, {concept: "--concept"}, Path())
        if out.is_file() or (out / TABLE).exists():
            raise CocogError(f"{out} holds earlier work. Choose another --out, or delete it.")
        self.photos = _photos(paths)
        self._stems = dict(zip(self.photos, _stems(list(self.photos)), strict=True))
        for file in (file for photo in self.photos for file in self._files(photo)):
            if (out / file).exists():
                raise CocogError(f"{out / file} exists already. Choose another --out.")

    def estimate(self) -> dict[str, Any]:
        backbone, count = self._named.backbone, len(self.photos)
        pictures = count * (2 * self._levels + 2)
        return {
            "photos": count,
            "seconds": cost.seconds(backbone, surveys=count, routes=count, pictures=pictures),
            "downloads": missing_models([backbone, *cost.models(backbone)]),
        }

    def run(self) -> Edits:
        space = extended(self._named, self._meanings)
        key, judge = column_of(self._concept, space.labels), Judge(space, self._meanings, Path())
        assert key is not None
        judge.meaning(key)  # which may refuse, and should before the work
        edits, strips, rows = Edits(), [], []
        shared = Counter(photo.name for photo in self.photos)
        for photo, mask in track(self.photos.items(), "Retouching"):
            name = photo.name if shared[photo.name] == 1 else photo.as_posix()
            subject = Subject(photo, mask, space)
            survey = subject.survey()
            strip = Strip(name, thumbnail(load_image(photo)), subject.canvas(survey).outline())
            (refusal, figures), columns = self._continuum(subject, survey, judge, key)
            if refusal:
                edits.refused[name] = strip.note = refusal[0].upper() + refusal[1:]
            else:
                measured = figures["verdicts"][space.labels[key]]
                edits.accepted[name] = measured | {"unrelated": figures["unrelated"]}
                strip.levels = [thumbnail(load_image(self._out / file)) for file in columns["file"]]
                rows += pd.DataFrame(columns | {"source": name}).round(6).to_dict("records")
            strips.append(strip)
            # After each photo, so that a run that is stopped leaves a table of what it made.
            write_table(pd.DataFrame(rows, columns=COLUMNS), self._out / TABLE)
        edits.sheets = write_sheets(self._out / SHEET, space.labels[key], strips)
        return edits

    def _continuum(
        self, subject: Subject, survey: Survey, judge: Judge, key: int
    ) -> tuple[Verdict, dict[str, Any]]:
        """The verdict on one photo and, if its pictures were kept, their columns in the table."""
        if survey.refusal:
            return Verdict(survey.refusal), {}
        space, names = subject.space, self._files(subject.path)
        aim, rng = Aim.of(space, [key]), generator(self._seed, "edit", file_hash(subject.path))
        if (route := subject.route(survey, aim, rng)).refusal:
            return Verdict(route.refusal), {}
        with scratch_folder(self._out) as scratch:
            verdict = subject.judged(survey, route, aim, judge, [scratch / name for name in names])
            if verdict.refusal:
                return verdict, {}
            (self._out / IMAGES).mkdir(exist_ok=True)
            files = [(scratch / name).replace(self._out / name) for name in names]
        levels = route.levels(self._levels)
        return verdict, {
            "stimulus": [file.stem for file in files],
            "file": names,
            "continuum": self._stems[subject.path],
            "concept": space.labels[key],
            "requested": route.line.target(levels)[:, key],
            "achieved": space.encode(files)[:, key].astype(float),
            "level": levels,
            "judged": judge.readings(key, files).astype(float),
        }

    def _files(self, photo: Path) -> list[str]:
        return [f"{IMAGES}/{self._stems[photo]}_{n + 1}.png" for n in range(self._levels)]


def _photos(paths: Sequence[Path]) -> dict[Path, Path | None]:
    """The photos that are named or lie in named folders, each with its mask, and all readable."""
    files = [
        file for path in paths for file in (find_images(path).paths if path.is_dir() else [path])
    ]
    if len(files := list({file.resolve(): file for file in files}.values())) > MAX_PHOTOS:
        raise CocogError(
            f"These are {len(files)} photos, and the limit is {MAX_PHOTOS}. Name fewer."
        )
    beside = [other for folder in {file.parent for file in files} for other in folder.glob("*")]
    if not (photos := with_masks(files, beside)):
        raise CocogError("Only masks were named. Name the photos, and their masks are found.")
    for photo, mask in photos.items():
        given_cover(photo, mask, load_image(photo).size)
    return photos


def _stems(photos: Sequence[Path]) -> Iterator[str]:
    taken: set[str] = set()
    for photo in photos:
        stem, number = slug(photo.stem), 1
        while stem in taken:
            stem = f"{slug(photo.stem)}-{(number := number + 1)}"
        taken.add(stem)
        yield stem
