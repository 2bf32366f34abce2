"""Fits from the user's files. Each file is checked before any image is embedded."""

from dataclasses import replace
from pathlib import Path

from cocog_stim.spaces.fitting.fit import Recipe, fit_choices, fit_embedding, fit_similarities
from cocog_stim.spaces.space import Space
from cocog_stim.spaces.stimuli import (
    Stimuli,
    read_answers,
    read_embedding,
    read_labels,
    read_ratings,
)


def fit_to_trials(stimuli: Stimuli, path: Path, recipe: Recipe) -> Space:
    answers = read_answers(path, stimuli)
    backbone, features = stimuli.embedded()
    space = fit_choices(features, answers.choices, recipe, adaptive=answers.adaptive)
    return _marked(space, backbone, answers.simulated)


def fit_to_similarities(
    stimuli: Stimuli, path: Path, dissimilarities: bool, recipe: Recipe
) -> Space:
    pairs, values, simulated = read_ratings(path, stimuli, dissimilarities)
    backbone, features = stimuli.embedded()
    return _marked(fit_similarities(features, pairs, values, recipe), backbone, simulated)


def fit_to_embedding(stimuli: Stimuli, path: Path, labels: Path | None, recipe: Recipe) -> Space:
    embedding = read_embedding(path, stimuli)
    names = read_labels(labels, embedding.shape[1]) if labels else []
    backbone, features = stimuli.embedded()
    return _marked(fit_embedding(features, embedding, recipe, names), backbone, False)


def _marked(space: Space, backbone: str, simulated: bool) -> Space:
    return replace(space, backbone=backbone, details={**space.details, "simulated": simulated})
