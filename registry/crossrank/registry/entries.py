"""One registered name, and what it leads to."""

import ast
import importlib.util
import inspect
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs

from crossrank.core import CrossrankError


@attrs.frozen
class Entry:
    """``target`` is a class or function, or ``"module:name"`` to import when it is needed."""

    kind: str
    name: str
    target: str | Callable[..., Any]
    distribution: str | None = None
    version: str | None = None

    def load(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        try:
            return pkgutil.resolve_name(self.target)
        except (Exception, SystemExit) as error:
            raise self.broken(f"{type(error).__name__}: {error}") from error

    def summary(self) -> str:
        """The first line of the target's docstring, read from its source so as not to import it."""
        return (self._source_docstring() or inspect.getdoc(self.load()) or "").partition("\n")[0]

    def broken(self, cause: str) -> CrossrankError:
        source = f" from {self.distribution}" if self.distribution else ""
        return CrossrankError(f"The {self.kind} {self.name!r}{source} is broken: {cause}.")

    def _source_docstring(self) -> str | None:
        if not isinstance(self.target, str):
            return None
        module, _, name = self.target.partition(":")
        try:
            found = importlib.util.find_spec(module)
            tree = ast.parse(Path(found.origin or "" if found else "").read_bytes())
        except Exception:  # Loading the target reports the cause.
            return None
        classes = (n for n in tree.body if isinstance(n, ast.ClassDef | ast.FunctionDef))
        return next((ast.get_docstring(node) for node in classes if node.name == name), None)
