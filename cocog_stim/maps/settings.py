"""The `map` section of `study.yaml`."""

from cocog_stim.core.settings import Section


class MapSettings(Section):
    """A study that measures how alike your own pictures are. It takes the place of `bank`."""

    images: str | None = None
    """A folder of 10 to 2,000 pictures, absolute or relative to the study's folder."""
    behaviour_only: bool = False
    """Choose trials and fit the map from the answers alone, with no prior from a neural network."""
