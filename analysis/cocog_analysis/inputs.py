"""What an analysis starts from: the study's settings, its stimuli and its trials."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cocog_analysis.importing import read_imported
from cocog_analysis.settings import AnalysisSettings
from cocog_analysis.tidy import Recorded, joined, read_sessions
from cocog_stim.bank.settings import BankSettings
from cocog_stim.bank.store import Bank
from cocog_stim.errors import CocogError, listing
from cocog_stim.files import located
from cocog_stim.images import Pool, find_images
from cocog_stim.items.sources import earlier_result
from cocog_stim.spaces.space import Space, space_in


@dataclass(frozen=True)
class Stimuli:
    """Pictures by name, with their `features` and `concepts`: (stimuli, ...)."""

    names: list[str]
    labels: list[str]
    features: np.ndarray
    concepts: np.ndarray


@dataclass(frozen=True)
class Inputs:
    """Without a `bank`, the stimuli are the pictures that `materials` names."""

    folder: Path
    title: str
    task: Any
    seed: int
    settings: AnalysisSettings
    materials: BankSettings
    bank: Bank | None

    @cached_property
    def recorded(self) -> Recorded:
        """The trials of the study's own sessions, and those in its folder `imported`."""
        own = read_sessions(self.folder / "sessions", self.bank)
        if not (self.folder / "imported").is_dir():
            return own
        names = list(self.bank.stimuli.index) if self.bank else self.pool.names
        imported = read_imported(self.folder / "imported", names, self.bank, task=self.task)
        trials, left_out = imported.trials, dict(imported.left_out)
        problems = own.problems + imported.problems
        copied = trials["source"].isin([header.file_name for header in own.headers])
        if copied.any():
            left_out["a copy of the study's own session"] = int(copied.sum())
        trials = trials[~copied]
        if both := set(trials["participant"]) & set(own.trials["participant"]):
            problems.append(
                f"These ids have both sessions and imported trials, and each counts as one "
                f"person: {listing(sorted(both))}. If they are not, rename them in the import."
            )
        left_out = {f"imported ({reason})": count for reason, count in left_out.items()}
        trials = joined([own.trials, trials], self.bank)
        return replace(own, trials=trials, problems=problems, left_out=left_out)

    @cached_property
    def pool(self) -> Pool:
        return find_images(located(self.folder, self.materials.images or ""))

    @cached_property
    def space(self) -> Space:
        if self.bank:
            return Space.load(self.bank.folder / "space")
        return space_in(self.folder, self.materials.space)

    @cached_property
    def stimuli(self) -> Stimuli:
        if bank := self.bank:
            return Stimuli(list(bank.stimuli.index), bank.labels, bank.features, bank.concepts)
        features = self.space.embed(self.pool.paths)
        return Stimuli(self.pool.names, self.space.labels, features, self.space.project(features))

    def given_features(
        self, stimuli: list[str], needed: np.ndarray, simulated: bool
    ) -> tuple[np.ndarray, list[str]] | None:
        """The user's features (stimuli, K) and their names. The stimuli `needed` must have some."""
        from cocog_analysis.features.table import read_features

        if self.settings.features is None:
            return None
        path, made_up = located(self.folder, self.settings.features), False
        if path.is_dir():
            path, made_up = earlier_result(path, "applicability", "features.csv")
        if made_up and not simulated:
            raise CocogError(f"{path} comes from simulated answers, and these answers are real.")
        table = read_features(path, self.settings.threshold).facing(stimuli)
        return table.for_stimuli(stimuli, needed=needed), table.names
