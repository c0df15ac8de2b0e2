"""Writing a new plugin package from the templates beside this file."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from crossrank.core import API_VERSION, CrossrankError
from crossrank.registry.discovery import Registry, installed

KINDS = ("ranker", "verifier", "mapper", "encoder")
_NAME = re.compile(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*")


def new_plugin(
    name: str,
    kind: str = "ranker",
    output: str | Path | None = None,
    *,
    registry: Registry | None = None,
) -> Path:
    """Write a working, typed package that offers one plugin, and return its folder."""
    if kind not in KINDS:
        raise CrossrankError(f"There are templates for {', '.join(KINDS)}, but not {kind!r}.")
    if not _NAME.fullmatch(name) or name == "none" or len(name) > 24:
        raise CrossrankError(
            f"{name!r} cannot name a plugin. Use up to 24 lower-case letters, digits and dashes, "
            "starting with a letter, other than 'none'."
        )
    if taken := (registry or installed()).get(kind, name):
        raise CrossrankError(f"{name!r} is already a {taken.kind} from {taken.distribution}.")
    folder = Path(f"crossrank-{name}" if output is None else output)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CrossrankError(f"{folder} exists, so it was left alone. Name a new folder with -o.")
    words = re.split("[_-]", name)
    package = "_".join(["crossrank", *words])
    values = {
        "name": name,
        "kind": kind,
        "package": package,
        # The suffix keeps a name such as 'images' or 'true' from hiding another.
        "Class": "".join(map(str.capitalize, [*words, kind])),
        "api": API_VERSION,
    }
    for template, path in {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        "hooks.py": f"src/{package}/__init__.py",
        f"{kind}.py": f"src/{package}/{kind}.py",
        "test.py": f"tests/test_{'_'.join(words)}.py",
    }.items():
        text = (files("crossrank.registry") / "templates" / f"{template}.in").read_text("utf-8")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(Template(text).substitute(values), "utf-8")
    (folder / "src" / package / "py.typed").touch()
    return folder
