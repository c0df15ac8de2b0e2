"""Installing and removing plugins in the environment that crossrank runs in."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import entry_points, version
from pathlib import Path

from crossrank.core import CrossrankError
from crossrank.registry.catalogue import find_any
from crossrank.registry.discovery import Registry, installed

# A new process, since this one cannot see an editable install or forget a module.
_SURVEY = """
import json
from crossrank.core import CrossrankError
from crossrank.registry import Registry
found = Registry.discover()
for entry in found.entries():
    try:
        entry.distribution == "crossrank" or entry.load()
    except CrossrankError as error:
        found.problems.append(str(error))
print("\\n" + json.dumps([[f"{e.name} ({e.kind})" for e in found.entries()], found.problems]))
"""


def install_plugin(source: str | Path, *, editable: bool = False) -> list[str]:
    """Install a folder, a wheel, a URL or a package by name, and return the plugins it added."""
    requirement = _requirement(str(source), editable)
    names, problems = _survey()
    # The pin keeps a plugin's requirements from replacing the running crossrank with another.
    _pip("install", f"crossrank=={version('crossrank')}", *["--editable"] * editable, requirement)
    now, broken = _survey()
    if caused := [problem for problem in broken if problem not in problems]:
        raise CrossrankError(f"{source} is installed, but does not work. {' '.join(caused)}")
    return [name for name in now if name not in names]


def uninstall_plugin(name: str, *, registry: Registry | None = None) -> str:
    """Remove the distribution of that name, or the one that offers that plugin; return its name."""
    points = [(p.name, p.dist.name) for p in entry_points(group="crossrank") if p.dist]
    try:
        owners = [find_any(registry or installed(), name).distribution]
    except CrossrankError:
        # A broken plugin has no entry, and is known by its package or its entry point.
        owners = [pair[1] for pair in points if _canonical(name) in map(_canonical, pair)]
        if not owners:
            raise
    if len(set(owners)) > 1:
        raise CrossrankError(f"Several packages offer {name!r}. Name one of {owners}.")
    if owners[0] is None or owners[0] == "crossrank":
        raise CrossrankError(f"{name!r} is part of crossrank itself, so it was left alone.")
    _pip("uninstall", owners[0])
    return owners[0]


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirement(source: str, editable: bool) -> str:
    """A local name is never left for the installer to look up: it could be a stranger's there."""
    if not source.strip() or source.lstrip().startswith("-"):
        raise CrossrankError(f"{source!r} is not a path, a URL or a package's name.")
    if "://" in source:
        return source
    path = Path(source.partition("[")[0] if not Path(source).exists() else source).expanduser()
    if path.exists():
        return str(Path(source).expanduser().absolute())
    if Path(beside := f"crossrank-{source}").is_dir():
        raise CrossrankError(f"There is no folder {source}. Did you mean ./{beside}?")
    if editable or re.search(r"[/\\]|\.(whl|zip|tar\.gz)$", source):
        raise CrossrankError(f"{source} does not exist.")
    return source


def _pip(action: str, *arguments: str) -> None:
    """With the environment's own pip, as venv and pipx give it one; uv's have none."""
    if importlib.util.find_spec("pip"):
        command = [sys.executable, "-I", "-m", "pip", action, *["--yes"] * (action == "uninstall")]
    elif uv := shutil.which("uv"):
        command = [uv, "pip", action, "--python", sys.executable]
    else:
        raise CrossrankError(
            f"{sys.prefix} has no pip, and uv is not on the PATH. "
            f"Install uv, or run: {sys.executable} -m ensurepip"
        )
    # The installer speaks on standard error, where all messages go.
    if subprocess.run([*command, "--quiet", *arguments], stdout=2, check=False).returncode:
        raise CrossrankError(f"Could not {action} {arguments[-1]}. The installer says why, above.")


def _survey() -> tuple[list[str], list[str]]:
    """The installed plugins, and the problems in registering and importing them."""
    run = subprocess.run([sys.executable, "-P", "-c", _SURVEY], capture_output=True, check=False)
    if run.returncode:
        cause = run.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise CrossrankError(f"crossrank no longer starts in {sys.prefix}: {cause}")
    names, problems = json.loads(run.stdout.splitlines()[-1])
    return names, problems
