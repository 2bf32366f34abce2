"""What a task states about itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cocog_stim.tasks.made_up import World

TOP, STEP = 0.41, 1.12
"""The highest that a picture may reach, and the distance of neighbours in picture sizes."""


class Box(NamedTuple):
    """A place on the screen: from its centre, upwards, in shares of its height."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Layout:
    """Where a trial's `stimuli` stand, and the box of each of its `answers`.

    `meanings` says, for the instructions, what the answers at some positions stand for. Answers
    that are not the stimuli themselves are buttons with `labels`. `notes` are further texts.
    """

    stimuli: list[Box]
    answers: list[Box]
    meanings: dict[int, str]
    labels: tuple[str, ...] = ()
    notes: dict[Box, str] = field(default_factory=dict)


class Task(ABC):
    """`points` is always the number of points of a rating scale."""

    name: str
    description: str
    """Completes "The task was to ..."."""
    question: str
    instructions: str
    """The default texts. `{points}` is filled in, and how to answer is added."""
    columns: tuple[str, ...]
    """The columns of tidy trials that hold a trial's stimuli."""
    analyses: tuple[str, ...]
    """The keys of the analyses that score its answers."""
    repeats = 1
    picks = typed = scaled = False
    """Whether the answer is one of the stimuli, is typed, or is a point of the rating scale."""

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(column for column in self.columns if column != "query")

    @abstractmethod
    def layout(self, size: float, points: int, texts: Mapping[str, str]) -> Layout:
        """The screen for pictures of side `size`. `texts` is `session.text`."""

    def keys(self, points: int) -> list[tuple[str, ...]]:
        """The default keys of each answer."""
        return [("left", "1"), ("right", "2")]

    def value(self, position: int, points: int) -> float | None:
        """The number that an answer stands for, if it does not pick a stimulus."""
        return None


class ChoiceTask(Task):
    """Three stimuli, of which the answer pairs two. Its bank is made of continua."""

    pairs: tuple[tuple[int, int], ...]
    """The choice rule: for each option, the two stimuli whose similarity is its logit."""
    aim: str
    """What adaptive selection learns by default."""
    picks = True
    analyses = (
        *("comparison", "crossed", "bank_warnings", "psychometrics", "conditions", "sham"),
        *("encoder", "features", "people", "refit"),
    )

    def pairing(self, one: int, other: int) -> int:
        """Which of a trial's three stimuli is picked by someone who finds these two most alike."""
        return 3 - len(self.pairs) + self.pairs.index((one, other))


class ItemTask(Task):
    """A task about words or pictures that the researcher lists under `items`."""

    least_items = 1
    asks_features = False

    @abstractmethod
    def trials(self, items: Sequence[str], features: Sequence[str]) -> Iterable[tuple[str, ...]]:
        """The stimuli of each trial, in the order of `columns`."""

    @abstractmethod
    def simulated(self, stimuli: Sequence[str], world: "World") -> int | tuple[str, ...]:
        """The position that a simulated observer picks, or what it types."""
