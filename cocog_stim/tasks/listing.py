"""What are an item's features?"""

from collections.abc import Iterable, Mapping, Sequence

from cocog_stim.tasks.base import TOP, Box, ItemTask, Layout
from cocog_stim.tasks.made_up import KNOWN, World, has_feature


class Listing(ItemTask):
    name = "listing"
    description = "type the features of a stimulus"
    question = "What are its features?"
    instructions = (
        "You will see one thing at a time. Type its features: what it is like, what it has and "
        "what it does.\n\nPress Enter after each feature, and once more when you have no others."
    )
    columns, analyses, typed = ("query",), ("listing",), True

    def layout(self, size: float, points: int, texts: Mapping[str, str]) -> Layout:
        item, button = Box(0, TOP - size / 2, size, size), Box(0, -0.42, 0.9, 0.07)
        return Layout([item], [button], {}, labels=(texts["done"],))

    def keys(self, points: int) -> list[tuple[str, ...]]:
        return [()]

    def trials(self, items: Sequence[str], features: Sequence[str]) -> Iterable[tuple[str, ...]]:
        return zip(items)

    def simulated(self, stimuli: Sequence[str], world: World) -> tuple[str, ...]:
        return tuple(f for f in KNOWN if has_feature(stimuli[0], f) and world.rng.random() < 0.6)
