"""How visible each concept's edit is, as a `pair` study measured it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cocog_stim.bank.items.sources import earlier_result
from cocog_stim.bank.store import Bank
from cocog_stim.core.errors import CocogError, listing, suggest
from cocog_stim.io.files import read_versioned, write_json
from cocog_stim.tasks import Pair

FORMAT, VERSION, FILE = "cocog-calibration", 1, "calibration.json"
STEP = float(np.log(3))
"""The logits of a just-noticeable step, which people order rightly 75% of the time."""


@dataclass(frozen=True)
class Calibration:
    """For each concept, posterior draws of its scale in logits: (draws, levels).

    The levels are evenly spaced from -1 to 1. `pictures` has the hashes of each concept's pictures.
    """

    scales: dict[str, np.ndarray]
    pictures: dict[str, list[str]]
    simulated: bool

    @classmethod
    def open(cls, study: Path) -> Self:
        path, simulated = earlier_result(study, Pair.name, FILE)
        content = read_versioned(path, FORMAT, VERSION)
        try:
            scales = {name: np.array(one, float) for name, one in content["scales"].items()}
            return cls(scales, content["pictures"], simulated)
        except (KeyError, ValueError, AttributeError):
            raise CocogError(f'{path} is damaged. Run: cocog analyze "{study}"') from None

    def save(self, results: Path) -> None:
        scales = {name: draws.round(3).tolist() for name, draws in self.scales.items()}
        about = {"simulated": self.simulated, "pictures": self.pictures, "scales": scales}
        write_json(results / FILE, {"format": FORMAT, "version": VERSION, **about})

    def steps(self, concept: str) -> np.ndarray:
        """Draws of the number of just-noticeable steps from end to end."""
        return self.scales[concept][:, -1] / STEP

    @property
    def visible(self) -> list[str]:
        """The concepts that people surely saw rise."""
        return [name for name in self.scales if np.quantile(self.steps(name), 0.025) > 0]

    def levels(self, concept: str, count: int) -> np.ndarray:
        """So many levels from -1 to 1 that look evenly spaced."""
        if concept not in self.visible:
            hint = "People did not surely see it rise." if concept in self.scales else ""
            raise CocogError(
                f"study.yaml, bank: `calibration` has no scale for {concept!r}. "
                f"{hint or suggest(concept, self.scales)}"
            )
        steps = np.diff(np.median(self.scales[concept], axis=0))
        scale = np.cumsum([0, *steps.clip(0.05 * steps.mean())])
        even = np.linspace(-1, 1, len(scale))
        return np.interp(np.linspace(0, scale[-1], count), scale, even).round(4)

    def misfits(self, bank: Bank, simulated: bool) -> Iterator[str]:
        """Sentences on how it falls short of a bank, whose answers may be `simulated`."""
        if self.simulated and not simulated:
            raise CocogError("It comes from simulated answers, and these answers are real.")
        own = pictures_by_concept(bank)
        if lacking := [name for name in own if name not in self.visible]:
            yield f"The calibration has no clearly rising scale for {listing(lacking)}."
        shared = [name for name in own if name in self.visible]
        if other := [name for name in shared if set(own[name]).isdisjoint(self.pictures[name])]:
            yield f"The calibration of {listing(other)} was measured on other pictures."


def pictures_by_concept(bank: Bank) -> dict[str, list[str]]:
    stimuli, found = bank.stimuli, dict[str, list[str]]()
    stimuli = stimuli[stimuli["role"].isin(["query", "grid"]) & (stimuli.get("control", "") == "")]
    for name, digests in stimuli.groupby("continuum")["sha256"]:
        for concept in bank.concepts_of(str(name)):
            found.setdefault(concept, []).extend(digest[:16] for digest in digests)
    return found
