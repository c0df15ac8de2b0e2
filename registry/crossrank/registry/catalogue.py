"""What is installed, for people to read."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from crossrank.core import CrossrankError, did_you_mean
from crossrank.registry import defaults
from crossrank.registry.discovery import Registry, installed
from crossrank.registry.entries import Entry
from crossrank.registry.specs import split_spec

if TYPE_CHECKING:
    import pyarrow as pa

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


def check_plugin(
    spec: str,
    *,
    registry: Registry | None = None,
    build_command: Callable[[Entry], object] = Entry.load,
) -> "pa.Table":
    """Each conformance check's name, whether the plugin passed it, and why not.

    Rankers and mappers are paired with the default verifier. A command need only build.
    """
    from crossrank.registry.building import choose  # These bring in the numerical code.
    from crossrank.testing import Check, checks_for, run_checks

    registry = registry or installed()
    name = split_spec(spec)[0].partition(":")[0].strip()
    entry = find_any(registry, name)
    if entry.kind == "command":
        return run_checks([Check("builds", lambda: build_command(entry))])
    kind = "ranker" if entry.kind == "mapper" else entry.kind
    settings = choose(registry, kind, spec.replace(name, entry.name, 1)).settings
    verifier = choose(registry, "verifier", defaults.VERIFIER).settings
    return run_checks(checks_for(settings, verifier=verifier))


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
