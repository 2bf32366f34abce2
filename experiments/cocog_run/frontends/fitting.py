"""Whether a task's pictures have room on a screen."""

import math

from cocog_stim.tasks.base import TOP, Layout


def fits(layout: Layout, aspect: float = math.inf) -> bool:
    """`aspect` is the screen's width divided by its height."""
    floor = -0.2 if layout.labels else -0.47  # buttons or the progress bar lie below
    return all(
        floor <= box.y - box.height / 2
        and box.y + box.height / 2 <= TOP + 1e-9
        and abs(box.x) + box.width / 2 <= aspect / 2
        for box in layout.stimuli
    )
