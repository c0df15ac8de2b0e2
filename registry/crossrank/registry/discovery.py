"""The registry: the plugins that entry points, or a program, have offered."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points
from typing import Any

import pluggy

from crossrank.core import API_VERSION, CrossrankError, did_you_mean, hooks
from crossrank.registry.entries import Entry
from crossrank.registry.specs import NAME

KINDS = ("ranker", "verifier", "mapper", "encoder", "reader", "command")
# A mapper is usable wherever a ranker is, so the two share their names.
_NAMESPACE = {kind: kind for kind in KINDS} | {"mapper": "ranker"}


class Registry:
    """``problems`` says what could not be registered; everything else keeps working."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], Entry] = {}
        self.problems: list[str] = []

    @classmethod
    def discover(cls) -> Registry:
        """With every installed plugin. The bundled ones come first, and so keep their names."""
        registry = cls()
        points = [
            (p.dist.name, p.dist.version, p) for p in entry_points(group="crossrank") if p.dist
        ]
        for name, version, point in sorted(points, key=lambda p: (p[0] != "crossrank", p[0])):
            try:
                registry.add_plugin(point.load(), name, version)
            except (Exception, SystemExit) as error:
                registry.problems.append(
                    f"The plugin {point.name!r} from {name} {version} did not load: "
                    f"{type(error).__name__}: {error}"
                )
        return registry

    def add_plugin(
        self, plugin: object, distribution: str | None = None, version: str | None = None
    ) -> None:
        """Call the hooks of a module or object."""
        manager = pluggy.PluginManager("crossrank")
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()

        def register(kind: str, name: str, target: Any, *, api: int = API_VERSION) -> None:
            entry = Entry(kind, name, target, distribution, version)
            try:
                if api != API_VERSION:
                    raise entry.broken(f"it needs plugin API {api}, and this is API {API_VERSION}")
                self._add(entry)
            except CrossrankError as error:
                self.problems.append(str(error))

        for kind in KINDS:
            getattr(manager.hook, f"register_{kind}s")(register=partial(register, kind))

    def register(self, kind: str, name: str, target: str | Callable[..., Any]) -> None:
        """Offer one class by name, from a program."""
        self._add(Entry(kind, name, target))

    def _add(self, entry: Entry) -> None:
        if (
            not NAME.fullmatch(entry.name)
            or entry.name.lower() != entry.name
            or entry.name == "none"
        ):
            raise entry.broken("a name is lower-case letters, digits, - and _, and is not 'none'")
        other = self._entries.setdefault((_NAMESPACE[entry.kind], entry.name), entry)
        if other is not entry:
            owner = other.distribution or "this program"
            raise entry.broken(f"its name is taken by a {other.kind} from {owner}")

    def entries(self, kind: str | None = None) -> list[Entry]:
        chosen = [entry for entry in self._entries.values() if kind in (None, entry.kind)]
        return sorted(chosen, key=lambda entry: (KINDS.index(entry.kind), entry.name))

    def get(self, kind: str, name: str) -> Entry | None:
        return self._entries.get((_NAMESPACE[kind], name))

    def find(self, kind: str, name: str) -> Entry:
        """The entry of that name. A ``ranker`` may be a mapper."""
        kinds = (kind, "mapper") if kind == "ranker" else (kind,)
        entries = {entry.name: entry for entry in self.entries() if entry.kind in kinds}
        if name in entries:
            return entries[name]
        others = [entry.kind for entry in self.entries() if entry.name == name]
        hint = f" It is a {others[0]}." if others else did_you_mean(name, entries)
        raise CrossrankError(
            f"No {kind} named {name!r}.{hint} Installed: {', '.join(sorted(entries)) or 'none'}."
        )


@cache
def installed() -> Registry:
    """The registry that functions use when they are given none."""
    return Registry.discover()
