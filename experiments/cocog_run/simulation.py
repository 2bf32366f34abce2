"""The `simulation` section of `study.yaml`."""

from typing import Annotated

from pydantic import Field

from cocog_stim.core.settings import Decimal, Section

Weights = dict[str, Annotated[Decimal, Field(ge=0, le=100)]]


class SimulationSettings(Section):
    """The population that `cocog simulate` draws observers from."""

    sensitivity: float = Field(1.0, ge=0)
    """The typical weight of a concept. Observers with 0 guess."""
    weights: Weights = Field({})
    """Factors on single concepts' weights, such as `{spiky: 2, striped: 0}`. Others keep 1."""
    conditions: dict[str, Weights] = Field({})
    """For each condition, factors that replace those of `weights`: `{brief: {spiky: 1}}`."""
    weight_spread: float = Field(0.25, ge=0, le=5)
    """The standard deviation of personal concept weights, on a log scale."""
    lapse: float = Field(0.04, ge=0, le=0.5)
    """The mean share of trials on which an observer guesses."""
    side_bias: float = Field(0.3, ge=0)
    """The standard deviation of the personal preference for the right side, in logits."""
