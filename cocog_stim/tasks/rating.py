"""How similar are two items, on a scale?"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from cocog_stim.tasks.base import STEP, Box, ItemTask, Layout
from cocog_stim.tasks.made_up import WEIGHTS, World, has_feature


class Rating(ItemTask):
    name = "rating"
    description = "rate how similar two stimuli are"
    question = "How similar are these two?"
    instructions = "You will see two things. Rate how similar they are, from 1 to {points}."
    columns, analyses, least_items = ("option_1", "option_2"), ("rating", "features"), 2
    scaled = True

    def layout(self, size: float, points: int, texts: Mapping[str, str]) -> Layout:
        answers = [Box((n - (points - 1) / 2) * 0.11, -0.28, 0.09, 0.09) for n in range(points)]
        left, right = (Box(side * max(answers[-1].x, 0.2), -0.385, 0.36, 0.1) for side in (-1, 1))
        return Layout(
            [Box(x * STEP * size, 0.1, size, size) for x in (-0.6, 0.6)],
            answers,
            {0: f"“{texts['lowest']}”", points - 1: f"“{texts['highest']}”"},
            labels=tuple(key for (key,) in self.keys(points)),
            notes={left: texts["lowest"], right: texts["highest"]},
        )

    def keys(self, points: int) -> list[tuple[str, ...]]:
        return [(str(point + 1),) for point in range(points)]

    def value(self, position: int, points: int) -> float:
        return position / (points - 1)

    def trials(self, items: Sequence[str], features: Sequence[str]) -> Iterable[tuple[str, ...]]:
        return combinations(items, 2)

    def simulated(self, stimuli: Sequence[str], world: World) -> int:
        shared = sum(w for f, w in WEIGHTS.items() if all(has_feature(s, f) for s in stimuli))
        felt = world.rng.random() if world.guesses else world.rng.normal(0.1 + shared, 0.08)
        return round(min(max(felt, 0), 1) * (world.points - 1))
