"""Frozen, validated groups of settings. Each field is also a command-line flag of the same name."""

import dataclasses
import math
import types
import typing
from collections.abc import Collection, Mapping
from typing import Any, Literal, Self

from sar_keras.errors import InputError


def setting(
    default: Any, meaning: str, low: float = -math.inf, high: float = math.inf, choices: Collection[str] = ()
) -> Any:
    """`choices` is for a table that may grow; a fixed set is the field's `Literal` type."""
    metadata = {"meaning": meaning, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


def derived(default: Any) -> Any:
    """A field that is no flag: the code sets it, as from a stored run."""
    return dataclasses.field(default=default, repr=False)


def flag_fields(settings: "Settings | type[Settings]") -> list[dataclasses.Field]:
    return [field for field in dataclasses.fields(settings) if field.metadata]


def choices_of(field: dataclasses.Field) -> tuple[str, ...]:
    is_literal = typing.get_origin(field.type) is Literal
    return typing.get_args(field.type) if is_literal else tuple(field.metadata["choices"])


def as_text(value: Any) -> str:
    """A value as it is written after `--flag=`."""
    if isinstance(value, tuple | list):
        return ",".join(as_text(item) for item in value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    def __post_init__(self) -> None:
        for field in flag_fields(self):
            value = getattr(self, field.name)
            try:
                choices = choices_of(field)
                value = choices[choices.index(str(value).lower())] if choices else _convert(value, field.type)
            except (TypeError, ValueError):
                raise InputError(f"--{field.name} must be {_describe(field)}; got {value!r}") from None
            _check_range(field, value)
            object.__setattr__(self, field.name, value)

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Builds the settings from those of `values` that belong to them."""
        names = {field.name for field in dataclasses.fields(cls)}
        return cls(**{name: value for name, value in values.items() if name in names})

    def to_dict(self) -> dict[str, Any]:
        """The flags' values."""
        return {field.name: getattr(self, field.name) for field in flag_fields(self)}

    def to_flags(self) -> list[str]:
        return [f"--{name}={as_text(value)}" for name, value in self.to_dict().items()]


def _convert(value: Any, kind: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value in (None, "") else _convert(value, arguments[0])
    if origin is tuple:
        if isinstance(value, str):
            value = [item.strip() for item in value.split(",") if item.strip()]
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_convert(item, arguments[0]) for item in items)
    if kind is bool:
        return bool((False, True).index(value))
    return kind(str(value))


def _describe(field: dataclasses.Field) -> str:
    if choices_of(field):
        return "one of " + ", ".join(choices_of(field))
    return (
        "a whole number"
        if field.type in (int, int | None)
        else "true or false"
        if field.type is bool
        else "a number"
    )


def _check_range(field: dataclasses.Field, value: Any) -> None:
    low, high = field.metadata["low"], field.metadata["high"]
    for item in value if isinstance(value, tuple) else [value]:
        if isinstance(item, int | float) and not (math.isfinite(item) and low <= item <= high):
            bounds = [f"at least {low:g}"] * math.isfinite(low) + [f"at most {high:g}"] * math.isfinite(high)
            raise InputError(f"--{field.name} must be {' and '.join(bounds) or 'finite'}; got {item}")
