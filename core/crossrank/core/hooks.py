"""The hooks that a module in the ``crossrank`` entry-point group may implement.

They only register. Name the class as ``"package.module:Class"`` and its module is imported when
it is first used, which keeps ``crossrank --help`` quick.
"""

from collections.abc import Callable
from typing import Any, Protocol

import pluggy

API_VERSION = 1

hookspec = pluggy.HookspecMarker("crossrank")
hookimpl = pluggy.HookimplMarker("crossrank")


class Register(Protocol):
    def __call__(
        self, name: str, target: str | Callable[..., Any], *, api: int = API_VERSION
    ) -> None:
        """Offer ``target`` under ``name``. ``api`` is the API version it was written for."""


@hookspec
def register_rankers(register: Register) -> None:
    """Register subclasses of ``Ranker``."""


@hookspec
def register_verifiers(register: Register) -> None:
    """Register subclasses of ``Verifier``."""


@hookspec
def register_mappers(register: Register) -> None:
    """Register subclasses of ``Mapper``."""


@hookspec
def register_encoders(register: Register) -> None:
    """Register subclasses of ``ImageEncoder`` or ``TextEncoder``."""


@hookspec
def register_readers(register: Register) -> None:
    """Register subclasses of ``Reader``."""


@hookspec
def register_commands(register: Register) -> None:
    """Register functions that typer can run as commands."""
