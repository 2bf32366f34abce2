"""Which of three pictures is least like the others? Picking one pairs the other two."""

from collections.abc import Mapping

from cocog_stim.tasks.base import STEP, Box, ChoiceTask, Layout


class OddOneOut(ChoiceTask):
    name = "odd-one-out"
    description = "choose the stimulus that is least like the other two"
    question = "Which is the odd one out?"
    instructions = "You will see three pictures. Choose the one that is least like the other two."
    columns = ("option_1", "option_2", "option_3")
    pairs, aim, repeats = ((1, 2), (0, 2), (0, 1)), "weights", 3

    def layout(self, size: float, points: int, texts: Mapping[str, str]) -> Layout:
        boxes = [Box(x * STEP * size, 0, size, size) for x in (-1, 0, 1)]
        places = (f"the {place} picture" for place in ("left", "middle", "right"))
        return Layout(boxes, boxes, dict(enumerate(places)))

    def keys(self, points: int) -> list[tuple[str, ...]]:
        return [("left", "1"), ("down", "2"), ("right", "3")]
