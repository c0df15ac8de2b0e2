"""A plugin's settings: one attrs class from which help, parsing and the manifest derive."""

import math
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

import attrs

from crossrank.core.errors import CrossrankError, did_you_mean
from crossrank.core.state import State

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_EXPECTED = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def setting(
    default: Any, meaning: str, *, minimum: float = -math.inf, maximum: float = math.inf
) -> Any:
    """Declare a setting. Its annotation is ``int``, ``float``, ``bool``, ``str`` or a ``Literal``.

    Add ``| None`` where the plugin picks the value itself: users type that as ``auto``.
    """

    def validate(owner: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        options = _options(type(owner), field.name)
        if not any(_fits(value, option) for option in options):
            raise CrossrankError(f"{field.name} must be {_describe(options)}, not {value!r}.")
        if isinstance(value, int | float) and not minimum <= value <= maximum:
            bound = f"at least {minimum:g}" if value < minimum else f"at most {maximum:g}"
            raise CrossrankError(f"{field.name} must be {bound}, not {value!r}.")

    return attrs.field(default=default, validator=validate, metadata={"meaning": meaning})


@attrs.frozen
class Settings(State):
    """Base of every plugin class. The first line of its docstring is its summary."""

    @classmethod
    def parse(cls, typed: Mapping[str, str]) -> Self:
        """Build from the ``key=value`` pairs of a spec."""
        names = list(attrs.fields_dict(cls))
        for key in typed:
            if key not in names:
                raise CrossrankError(
                    f"no setting named {key!r}.{did_you_mean(key, names)} "
                    f"Settings: {', '.join(names) or 'none'}."
                )
        return cls(**{key: _parse(text, _options(cls, key)) for key, text in typed.items()})

    def typed(self) -> dict[str, str]:
        """Every setting as ``parse`` reads it."""
        return {
            name: "auto" if value is None else str(value).lower() if isinstance(value, bool)
            else str(value)
            for name, value in attrs.asdict(self, recurse=False).items()
        }  # fmt: skip

    @classmethod
    def describe(cls) -> list[dict[str, str]]:
        """Each setting's name, default, accepted values and meaning."""
        defaults = cls().typed()
        return [
            {
                "setting": field.name,
                "default": defaults[field.name],
                "values": _describe(_options(cls, field.name)),
                "meaning": field.metadata.get("meaning", ""),
            }
            for field in attrs.fields(cls)
        ]


def _options(cls: type, name: str) -> list[Any]:
    """What a setting's annotation allows: types, and the values of a ``Literal``."""
    hint = get_type_hints(cls)[name]
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    return [
        option
        for member in members
        for option in (get_args(member) if get_origin(member) is Literal else [member])
    ]


def _fits(value: Any, option: Any) -> bool:
    if option is float:
        return isinstance(value, int | float) and math.isfinite(value)
    return isinstance(value, option) if isinstance(option, type) else bool(value == option)


def _describe(options: list[Any]) -> str:
    names = ["auto" if o is NoneType else _EXPECTED.get(o, str(o)) for o in options]
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _parse(text: str, options: list[Any]) -> Any:
    """The value that ``text`` spells, or else the text itself, for the validator to refuse."""
    word = text.lower()
    if word == "auto" and NoneType in options:
        return None
    for option in options:
        if option is bool and word in _BOOLEANS:
            return _BOOLEANS[word]
        if option in (int, float):
            try:
                return option(text)
            except ValueError:
                continue
        if not isinstance(option, type) and word == str(option).lower():
            return option
    return text
