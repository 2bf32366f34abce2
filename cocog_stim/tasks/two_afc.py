"""Which of two references is more like the query? Picking one pairs it with the query."""

from collections.abc import Mapping

from cocog_stim.tasks.base import STEP, Box, ChoiceTask, Layout


class TwoAfc(ChoiceTask):
    name = "2afc"
    description = "choose which of two references is more like a query"
    question = "Which lower picture is more like the upper one?"
    instructions = (
        "You will see one picture above two others. Choose the one below that is more like it."
    )
    columns = ("query", "option_1", "option_2")
    pairs, aim, repeats = ((0, 1), (0, 2)), "continua", 4

    def layout(self, size: float, points: int, texts: Mapping[str, str]) -> Layout:
        step = STEP * size
        answers = [Box(x * step, -step / 2, size, size) for x in (-0.6, 0.6)]
        meanings = {0: "the left picture", 1: "the right picture"}
        return Layout([Box(0, step / 2, size, size), *answers], answers, meanings)
