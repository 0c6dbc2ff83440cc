"""Frozen, validated groups of settings. Each field is also a command-line flag of the same name."""

import dataclasses
import enum
import inspect
import math
import types
import typing
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Literal, Self

from sar_keras.errors import InputError


class Unset(enum.Enum):
    """The default of a keyword that takes the run's own value unless it is given."""

    UNSET = "unset"

    def __repr__(self) -> str:
        return "UNSET"


UNSET = Unset.UNSET


def setting(
    default: Any, meaning: str, low: float = -math.inf, high: float = math.inf, choices: Collection[str] = ()
) -> Any:
    """`choices` is for a table that may grow; a fixed set is the field's `Literal` type."""
    metadata = {"meaning": meaning, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


def derived(default: Any) -> Any:
    """A field that is not a flag. The code sets it, for example from a stored run."""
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
    TITLE: ClassVar[str] = "Other"  # the heading of the group's flags in --help

    def __post_init__(self) -> None:
        for field in flag_fields(self):
            value = _parse(field, getattr(self, field.name))
            _check_range(field, value)
            object.__setattr__(self, field.name, value)

    @classmethod
    def given_in(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `values` that belong to these settings and are not UNSET."""
        names = {field.name for field in dataclasses.fields(cls)}
        return {name: value for name, value in values.items() if name in names and value is not UNSET}

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Builds the settings from those of `values` that belong to them."""
        return cls(**cls.given_in(values))

    @classmethod
    def title_of(cls, name: str) -> str:
        """The title of the group that declares a setting."""
        groups = [group for group in cls.__mro__ if issubclass(group, Settings)]
        return next(group.TITLE for group in groups if name in inspect.get_annotations(group))

    def to_dict(self) -> dict[str, Any]:
        """The flags' values."""
        return {field.name: getattr(self, field.name) for field in flag_fields(self)}

    def to_flags(self) -> list[str]:
        return [f"--{name}={as_text(value)}" for name, value in self.to_dict().items()]

    def changes_from(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        """The flags that have another value in `earlier`, with their values here."""
        return {
            name: value
            for name, value in self.to_dict().items()
            if name in earlier and as_text(earlier[name]) != as_text(value)
        }


def _parse(field: dataclasses.Field, value: Any) -> Any:
    choices = choices_of(field)
    try:
        if choices:
            return choices[choices.index(str(value).lower())]
        return _convert(value, field.type)
    except (TypeError, ValueError):
        raise InputError(f"--{field.name} must be {_describe(field)}; got {value!r}") from None


def _convert(value: Any, kind: Any) -> Any:
    origin = typing.get_origin(kind)
    arguments = typing.get_args(kind)
    if origin is types.UnionType:
        return None if value in (None, "") else _convert(value, arguments[0])
    if origin is tuple:
        if isinstance(value, str):
            value = [item.strip() for item in value.split(",") if item.strip()]
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_convert(item, arguments[0]) for item in items)
    if kind is bool:
        if value not in (False, True):
            raise ValueError(value)
        return bool(value)
    return kind(str(value))


def _describe(field: dataclasses.Field) -> str:
    if choices_of(field):
        return "one of " + ", ".join(choices_of(field))
    if field.type in (int, int | None):
        return "a whole number"
    return "true or false" if field.type is bool else "a number"


def _check_range(field: dataclasses.Field, value: Any) -> None:
    low, high = field.metadata["low"], field.metadata["high"]
    bounds = []
    if math.isfinite(low):
        bounds.append(f"at least {low:g}")
    if math.isfinite(high):
        bounds.append(f"at most {high:g}")
    for item in value if isinstance(value, tuple) else [value]:
        if isinstance(item, int | float) and not (math.isfinite(item) and low <= item <= high):
            raise InputError(f"--{field.name} must be {' and '.join(bounds) or 'finite'}; got {item}")
