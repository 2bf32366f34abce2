"""The steps from one photo to the pictures of a continuum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from cocog_stim.continua import lowlevel
from cocog_stim.continua.groups import Verdict
from cocog_stim.io.files import write_bytes
from cocog_stim.io.images import load_image, png_of
from cocog_stim.renderers.retouch.eye import Eye
from cocog_stim.renderers.retouch.judge import LEAST_CHANGE, NEXT_STEP, Judge, too_weak
from cocog_stim.renderers.retouch.painting.canvas import Canvas
from cocog_stim.renderers.retouch.painting.masks import ENDING, given_cover
from cocog_stim.renderers.retouch.painting.outline import LEAST_CLARITY, find_outline
from cocog_stim.renderers.retouch.route import Route, Survey
from cocog_stim.renderers.retouch.steering import Aim, steer, steer_sham
from cocog_stim.spaces.space import Space

LEAST_SIDE, LEAST_AREA = 32, 0.01
LEAST_LENGTH = 0.04
"""The ends of a continuum differ by at least this in Oklab: about twice what can just be seen."""


@dataclass(frozen=True, eq=False)
class Subject:
    """A photo to retouch, with its `mask` file, and the luminance or contrast to hold it at."""

    path: Path
    mask: Path | None
    space: Space
    tone: Mapping[str, float] = field(default_factory=dict)

    def survey(self) -> Survey:
        """Find the object, and see what plain edits do to it."""
        if min(self._photo.size) < LEAST_SIDE:
            return Survey(
                None, 0, refusal=f"it is under {LEAST_SIDE} pixels wide or high. Use a larger one."
            )
        survey = Survey(None, 1.0)
        if self._cover is None:
            logits, clarity = find_outline(self._photo)
            survey = Survey(logits.numpy(), clarity)
        canvas = self.canvas(survey)
        mask = f"{self.path.stem}{ENDING}.png"
        cure = (
            f"Try another photo, or put {mask} beside it, white on the object and black elsewhere."
        )
        if survey.clarity < LEAST_CLARITY:
            return replace(survey, refusal=f"no object stands out clearly. {cure}")
        if canvas.area < LEAST_AREA:
            return replace(
                survey, refusal=f"the object covers under {LEAST_AREA:.0%} of it. {cure}"
            )
        return replace(survey, probed=Eye(self.space, canvas).probed().numpy())

    def canvas(self, survey: Survey) -> Canvas:
        if survey not in self._canvases:
            if survey.logits is None:
                cover = torch.zeros(1, 1, 1) if self._cover is None else self._cover
                self._canvases[survey] = Canvas(self._photo, cover)
            else:
                self._canvases[survey] = Canvas.outlined(self._photo, torch.tensor(survey.logits))
        return self._canvases[survey]

    def route(self, survey: Survey, aim: Aim, rng: np.random.Generator) -> Route:
        """Steer the photo both ways. A route that falls short is refused at once."""
        eye = Eye(self.space, self.canvas(survey), tuple(self.tone))
        edits, concepts = steer(eye, aim, torch.tensor(survey.probed), rng)
        previews = [eye.canvas.preview(torch.tensor(edit)) for edit in edits]
        steps = [float(eye.canvas.distance(*pair)) for pair in pairwise(previews)]
        route = Route(edits, concepts, np.cumsum([0, *steps]), aim.keys)
        changes = (aim.signs * (concepts[-1] - concepts[0]) / aim.spread)[aim.keys]
        if changes.min() < LEAST_CHANGE:
            fault = too_weak(self.space.labels[aim.keys[changes.argmin()]], changes.min())
            return replace(route, refusal=f"{fault}. {NEXT_STEP}")
        if eye.canvas.distance(previews[0], previews[-1]) < LEAST_LENGTH:
            return replace(route, refusal=f"the change can hardly be seen. {NEXT_STEP}")
        return route

    def sham(self, survey: Survey, route: Route, aim: Aim, rng: np.random.Generator) -> np.ndarray:
        eye = Eye(self.space, self.canvas(survey), tuple(self.tone))
        low, middle, high = (torch.tensor(route.edit(level)) for level in (-1, 0, 1))
        size = eye.canvas.distance(eye.canvas.preview(low), eye.canvas.preview(high))
        return steer_sham(eye, aim, torch.tensor(survey.probed), middle, float(size), rng)

    def picture(self, survey: Survey, edit: np.ndarray) -> Image.Image:
        return self.canvas(survey).picture(torch.tensor(edit))

    def judged(
        self, survey: Survey, route: Route, aim: Aim, judge: Judge, files: Sequence[Path]
    ) -> Verdict:
        """Save a level in each of the `files`, and have them judged."""
        levels = route.levels(len(files)).tolist()
        for level, file in zip(levels, files, strict=True):
            write_bytes(file, png_of(self._matched(self.picture(survey, route.edit(level)))))
        return judge.verdict(aim, levels, files)

    def _matched(self, picture: Image.Image) -> Image.Image:
        wanted = self.tone.get("luminance"), self.tone.get("contrast")
        return lowlevel.match(picture, *wanted).picture if self.tone else picture

    @cached_property
    def _photo(self) -> Image.Image:
        return self._matched(load_image(self.path))

    @cached_property
    def _cover(self) -> torch.Tensor | None:
        return given_cover(self.path, self.mask, self._photo.size)

    @cached_property
    def _canvases(self) -> dict[Survey, Canvas]:
        return {}
