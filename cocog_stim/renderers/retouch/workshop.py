"""A bank's surveys and routes, each worked out once and kept in its folder `made`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from cocog_stim.continua.requests import Request
from cocog_stim.core.errors import CocogError
from cocog_stim.core.seeds import generator
from cocog_stim.io.files import digest, file_hash
from cocog_stim.renderers.retouch.judge import Judge
from cocog_stim.renderers.retouch.route import JOIN, Route, Survey
from cocog_stim.renderers.retouch.steering import Aim, promise
from cocog_stim.renderers.retouch.subject import Subject
from cocog_stim.spaces.space import Space


class Order(NamedTuple):
    """All that decides a route, and the `key` under which it is kept."""

    key: str
    photo: str
    rising: Sequence[int]
    falling: Sequence[int]
    seed: int
    levels: int
    sham: bool


@dataclass(frozen=True, eq=False)
class Workshop:
    """Photos are named as below `images`. `models` stands for the space and its added concepts."""

    folder: Path
    images: Path
    masks: Mapping[Path, Path | None]
    space: Space
    judge: Judge
    tone: Mapping[str, float]
    models: str

    def survey(self, photo: str) -> Survey | None:
        return Survey.read(self._survey_file(photo))

    def make_survey(self, photo: str) -> None:
        self._subject(photo).survey().save(self._survey_file(photo))

    def promise(self, survey: Survey, rising: Sequence[int], falling: Sequence[int]) -> float:
        aim = Aim.of(self.space, rising, falling)
        return survey.clarity * promise(self.space, aim, torch.tensor(survey.probed))

    def order(
        self,
        photo: str,
        rising: Sequence[int],
        falling: Sequence[int],
        seed: int,
        levels: int,
        sham: bool,
    ) -> Order:
        parts = photo, list(rising), list(falling), seed, levels, sham
        return Order(digest(self._survey_file(photo).name, self.models, *parts)[:24], *parts)

    def route(self, key: str) -> Route | None:
        return Route.read(self._route_file(key))

    def make_route(self, order: Order) -> None:
        subject, survey = self._subject(order.photo), self.survey(order.photo)
        assert survey is not None
        aim = Aim.of(self.space, order.rising, order.falling)
        route = subject.route(survey, aim, generator(order.seed, "route"))
        if not route.refusal:
            with TemporaryDirectory() as scratch:
                files = [Path(scratch, f"{n}.png") for n in range(order.levels)]
                verdict = subject.judged(survey, route, aim, self.judge, files)
            route = replace(route, refusal=verdict.refusal)
        if order.sham and not route.refusal:
            route = replace(
                route, sham=subject.sham(survey, route, aim, generator(order.seed, "sham"))
            )
        route.save(self._route_file(order.key))

    def pictures(self, requests: Sequence[Request]) -> list[Image.Image]:
        @lru_cache(maxsize=1)
        def opened(photo: str, keys: str) -> tuple[Subject, Survey, list[Route]]:
            survey, routes = self.survey(photo), [self.route(key) for key in keys.split(JOIN)]
            if survey is None or None in routes:
                raise CocogError(
                    f"The notes on how {photo} was retouched are missing from {self.folder}. "
                    "Restore that folder from a copy."
                )
            return self._subject(photo), survey, list(filter(None, routes))

        pictures = []
        for request in requests:
            subject, survey, routes = opened(request.edit, request.route)
            edits = [route.edit(float(route.line.position(request.target))) for route in routes]
            if request.sham and routes[0].sham is not None:
                edits.append(np.float32(request.sham.level) * routes[0].sham)
            pictures.append(subject.picture(survey, np.sum(edits, axis=0)))
        return pictures

    def _subject(self, photo: str) -> Subject:
        path = self.images / photo
        return Subject(path, self.masks[path], self.space, self.tone)

    def _survey_file(self, photo: str) -> Path:
        path = self.images / photo
        content = [file_hash(file) for file in (path, self.masks[path]) if file]
        key = digest(content, self.space.backbone, self.tone)
        return self.folder / f"survey-{key[:24]}.safetensors"

    def _route_file(self, key: str) -> Path:
        return self.folder / f"route-{key}.safetensors"
