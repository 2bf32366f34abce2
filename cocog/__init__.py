"""Psychophysics on human concepts. The names exported here are the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cocog._study import Study
    from cocog_analysis.comparison.model import comparison_model
    from cocog_analysis.features.select import select_features
    from cocog_analysis.psychometrics.model import psychometric_model
    from cocog_stim.core.errors import CocogError
    from cocog_stim.spaces.space import Space

_HOMES = {
    "CocogError": "cocog_stim.core.errors",
    "Space": "cocog_stim.spaces.space",
    "Study": "cocog._study",
    "comparison_model": "cocog_analysis.comparison.model",
    "psychometric_model": "cocog_analysis.psychometrics.model",
    "select_features": "cocog_analysis.features.select",
}
__all__ = [
    "CocogError",
    "Space",
    "Study",
    "comparison_model",
    "psychometric_model",
    "select_features",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cocog' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
