"""What is installed, for people to read."""

import logging

from crossrank.core import CrossrankError, did_you_mean
from crossrank.registry.discovery import Registry, installed
from crossrank.registry.entries import Entry

log = logging.getLogger("crossrank")


def list_plugins(*, registry: Registry | None = None) -> list[dict[str, object]]:
    """Each plugin's name, kind, distribution, version and summary, without importing it."""
    records = []
    for entry in (registry or installed()).entries():
        try:
            records.append(_facts(entry))
        except CrossrankError as error:
            log.warning("%s", error)
    return records


def describe_plugin(
    name: str, *, registry: Registry | None = None
) -> tuple[dict[str, object], list[dict[str, str]]]:
    """A plugin's facts, and each of its settings' name, default, values and meaning."""
    from crossrank.registry.building import settings_class  # Brings in the numerical code.

    entry = find_any(registry or installed(), name)
    return _facts(entry), [] if entry.kind == "command" else settings_class(entry).describe()


def find_any(registry: Registry, name: str) -> Entry:
    """The plugin of any kind named ``name``, or ``kind/name`` where two kinds share it."""
    entries = registry.entries()
    found = [
        entry for entry in entries if name.lower() in (entry.name, f"{entry.kind}/{entry.name}")
    ]
    if len(found) > 1:
        names = " or ".join(f"{entry.kind}/{entry.name}" for entry in found)
        raise CrossrankError(f"Several plugins are named {name!r}. Write {names}.")
    if not found:
        near = did_you_mean(name, (entry.name for entry in entries))
        raise CrossrankError(f"No plugin named {name!r}.{near} 'crossrank plugins list' has all.")
    return found[0]


def _facts(entry: Entry) -> dict[str, object]:
    return {
        "name": entry.name,
        "kind": entry.kind,
        "distribution": entry.distribution,
        "version": entry.version,
        "summary": entry.summary(),
    }
