"""The base of every section of `study.yaml`."""

import re
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from cocog_stim.core.errors import suggest

_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(\d{1,2}|\d{4,}))")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
Decimal = Annotated[float, BeforeValidator(lambda given: _respelt(given))]
"""A number that may have a decimal comma, for use inside dictionaries."""


class Section(BaseModel):
    """Frozen settings that forgive letter case and decimal commas, and refuse unknown keys.

    YAML scalars arrive as text, so each field's type decides what `007` or `no` means. The
    docstring under a field is its entry in the reference. An empty key takes its default,
    unless the field may be None.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        spelt: dict[str, Any] = {}
        for key, value in given.items():
            name = re.sub(r"[\s-]+", "_", str(key).strip().casefold())
            if name not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(name, cls.model_fields)}")
            if name in spelt:
                raise ValueError(f"the key {name!r} stands twice. Keep one.")
            spelt[name] = value
        return {
            name: value
            for name, value in spelt.items()
            if value is not None
            or type(None) in getattr(cls.model_fields[name].annotation, "__args__", ())
        }

    @field_validator("*", mode="wrap")
    @classmethod
    def _spell_value(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            result = validate(value)
        except ValidationError:
            if _respelt(value) == value:
                raise
            result = validate(_respelt(value))
        if type(result) is int and _MAYBE_THOUSANDS.fullmatch(str(value)):
            raise ValueError(f"{value!r} is ambiguous. Write a whole number with digits only.")
        return result


def _respelt(value: Any) -> Any:
    if isinstance(value, list):
        return [_respelt(item) for item in value]
    if not isinstance(value, str):
        return value
    text = value.strip().casefold()
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
