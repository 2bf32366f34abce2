"""The population prior: its default, its stored form, and which one a session gets."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from cocog_run.selection.adaptive.model import LAPSE, Belief
from cocog_stim.bank.store import Bank
from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import log
from cocog_stim.io.files import read_versioned, write_json

FORMAT, VERSION = "cocog-population", 1
FILE = "population.json"


def typical(concepts: int) -> Belief:
    """People as they are assumed to be before any data, around the choice rule itself.

    Each weight varies on its own, and all vary together with a person's consistency.
    """
    counts = [concepts, concepts, 1, 1]
    covariance = np.diag(np.repeat([0.3, 0.15, 0.3, 1.0], counts) ** 2)
    covariance[:concepts, :concepts] += 0.3**2
    return Belief(np.repeat([1.0, 0.0, 0.0, -3.0], counts), covariance)


def default_prior(concepts: int) -> Belief:
    """The prior for a first participant, whose population's mean is uncertain as well."""
    people = typical(concepts)
    covariance = 2 * people.covariance
    covariance[LAPSE, LAPSE] = people.covariance[LAPSE, LAPSE]
    return Belief(people.mean, covariance)


def space_of(bank: Bank | None) -> str:
    """The hash of the concept space that a bank was built in, or "" where that is unknown."""
    return bank.manifest.get("hashes", {}).get("space", "") if bank else ""


@dataclass(frozen=True)
class Population:
    """The `belief` about a new participant, from so many earlier ones in one task and space."""

    belief: Belief
    task: str
    labels: list[str]
    space: str
    participants: int
    simulated: bool

    def content(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "task": self.task,
            "labels": self.labels,
            "space": self.space,
            "participants": self.participants,
            "simulated": self.simulated,
            "mean": self.belief.mean.tolist(),
            "covariance": self.belief.covariance.tolist(),
        }

    @classmethod
    def parse(cls, content: Mapping[str, Any], source: object) -> Self:
        try:
            mean, covariance = (np.array(content[key], float) for key in ("mean", "covariance"))
            size = 2 * len(content["labels"]) + 2
            if (mean.shape, covariance.shape) != ((size,), (size, size)):
                raise ValueError
            np.linalg.cholesky(np.asarray_chkfinite(covariance))
            about = (content[key] for key in ("task", "labels", "space", "participants"))
            belief = Belief(np.asarray_chkfinite(mean), covariance)
            return cls(belief, *about, content["simulated"] is not False)  # type: ignore[call-arg]
        except (KeyError, TypeError, ValueError):
            raise CocogError(
                f"{source}: the population prior is damaged. `cocog analyze` writes it again."
            ) from None

    @classmethod
    def open(cls, path: Path) -> Self:
        return cls.parse(read_versioned(path, FORMAT, VERSION), path)

    def save(self, path: Path) -> None:
        write_json(path, self.content())


def session_prior(bank: Bank, study: Path, named: str | None, simulated: bool) -> Population | None:
    """The `named` prior or else the last analysis's, or None if the default prior must serve.

    A prior from simulated observers never steers a real participant.
    """
    path = study / (named.replace("\\", "/") if named else f"results/{FILE}")
    if not named and not path.is_file():
        return None
    found, space = Population.open(path), space_of(bank)
    if found.simulated and not simulated:
        problem = "was fitted to simulated observers"
    elif (found.task, found.labels) != (bank.task, bank.labels) or found.space not in ("", space):
        problem = "was fitted in another task or concept space"
    else:
        return found
    if named:
        raise CocogError(f"study.yaml, selection.prior: {path} {problem}. Name another, or none.")
    log.warning("%s %s, so this session starts from the default prior.", path, problem)
    return None
