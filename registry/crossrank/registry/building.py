"""From a spec, or a settings object, to a checked choice of plugin."""

from collections.abc import Callable
from typing import Any

from crossrank.core import (
    CrossrankError,
    Encoder,
    ImageEncoder,
    Mapper,
    Ranker,
    Reader,
    Settings,
    Verifier,
)
from crossrank.core.importing.joined import JoinedEncoder
from crossrank.core.retrieval import classifiers  # noqa: F401  Any saved model may hold one.
from crossrank.core.retrieval.fusion import Fusion
from crossrank.core.retrieval.recipe import Choice, Provider
from crossrank.registry.discovery import Registry, installed
from crossrank.registry.entries import Entry
from crossrank.registry.specs import format_spec, parse_spec, split_spec

BASES: dict[str, type[Settings]] = {
    "ranker": Ranker,
    "verifier": Verifier,
    "mapper": Mapper,
    "encoder": Encoder,
    "reader": Reader,
}
_JOINS: dict[str, Callable[[Any], Settings]] = {"ranker": Fusion, "encoder": JoinedEncoder}


def settings_class(entry: Entry) -> Any:
    cls, base = entry.load(), BASES[entry.kind]
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise entry.broken(f"it is not a subclass of crossrank.core.{base.__name__}")
    if missing := sorted(getattr(cls, "__abstractmethods__", ())):
        raise entry.broken(f"it lacks the method {missing[0]}")
    if "__attrs_attrs__" not in vars(cls):
        raise entry.broken("its class needs the decorator @attrs.frozen")
    return cls


def choose(registry: Registry, kind: str, wanted: str | Settings) -> Choice[Any]:
    """The choice's spec spells out every setting, so it outlives a change of defaults."""
    parts = split_spec(wanted) if isinstance(wanted, str) else _members(wanted)
    chosen = [_choose_one(registry, kind, part) for part in parts]
    if len(chosen) == 1:
        return chosen[0]
    for choice in chosen:
        if kind == "encoder" and not isinstance(choice.settings, ImageEncoder):
            raise CrossrankError(f"+ joins encoders of photos, and {choice.name!r} is not one.")
    if kind not in _JOINS:
        hint = " Mappers fuse by their word scores: give them as a ranker." * (kind == "mapper")
        raise CrossrankError(f"+ fuses rankers or joins encoders, but not {kind}s.{hint}")
    return Choice(
        _JOINS[kind](tuple(choice.settings for choice in chosen)),
        "+".join(choice.spec for choice in chosen),
        tuple(provider for choice in chosen for provider in choice.providers),
    )


def fuse(*rankers: str | Ranker | Mapper, registry: Registry | None = None) -> Ranker:
    """What ``a+b`` spells, for specs and settings objects alike."""
    return Fusion([choose(registry or installed(), "ranker", r).settings for r in rankers])


def _members(settings: Settings) -> list[Settings]:
    if isinstance(settings, Fusion):
        return [member for ranker in settings.rankers for member in _members(ranker)]
    return [settings]


def _choose_one(registry: Registry, kind: str, wanted: str | Settings) -> Choice[Any]:
    if isinstance(wanted, str):
        name, typed = parse_spec(wanted)
        entry = registry.find(kind, name)
        cls = settings_class(entry)
        try:
            settings = cls.parse(typed)
        except CrossrankError as error:
            raise CrossrankError(f"{name}: {error}") from None
    else:
        entry, settings = _entry_of(registry, kind, wanted), wanted
    provider = Provider(entry.kind, entry.name, entry.distribution, entry.version)
    return Choice(settings, format_spec(entry.name, settings.typed()), (provider,))


def _entry_of(registry: Registry, kind: str, settings: Settings) -> Entry:
    """The entry of an object's class, or a new one for a class that was never registered."""
    cls = type(settings)
    kind = "mapper" if kind == "ranker" and isinstance(settings, Mapper) else kind
    if not isinstance(settings, BASES[kind]):
        raise CrossrankError(f"Expected a {kind}'s spec or settings, not {settings!r}.")
    for entry in registry.entries(kind):
        if entry.target in (cls, f"{cls.__module__}:{cls.__qualname__}"):
            return entry
    return Entry(kind, cls.__name__.lower(), cls)
