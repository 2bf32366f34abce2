"""The `items` section of `study.yaml`."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from cocog_stim.core.settings import Section

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class ItemSettings(Section):
    """What the tasks listing, applicability and rating are about. They do not use `bank`."""

    words: tuple[Phrase, ...] = ()
    """The items, as words."""
    images: str | None = None
    """The items, as a folder of pictures."""
    features: tuple[Phrase, ...] = ()
    """For applicability: features to ask about."""
    listed_in: str | None = None
    """For applicability: the folder of an analysed listing study, to take features from."""
    min_participants: int = Field(2, ge=1)
    """How many participants must have listed a feature for it to be asked about."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.words and self.images:
            raise ValueError("give words or images, not both.")
        for phrases in (self.words, self.features):
            seen: set[str] = set()
            for phrase in phrases:
                if phrase.casefold() in seen:
                    raise ValueError(f"{phrase!r} stands twice. Keep one.")
                seen.add(phrase.casefold())
        return self
