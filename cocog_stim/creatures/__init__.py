"""Novel objects whose concepts are known exactly, because the product draws them itself."""

from cocog_stim.creatures.drawing import FACTOR_RANGE, FACTORS, draw, random_factors

__all__ = ["FACTORS", "FACTOR_RANGE", "draw", "random_factors"]
