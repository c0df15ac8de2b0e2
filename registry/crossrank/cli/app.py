"""The typer app, and the one place where errors are shown."""

import io
import logging
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from crossrank.cli import (
    annotate,
    compare,
    demo,
    evaluate,
    export,
    fit,
    import_,
    info,
    match,
    plugins,
    search,
    tune,
)
from crossrank.core import CrossrankError
from crossrank.core.errors import printable
from crossrank.registry.discovery import Registry, installed

log = logging.getLogger("crossrank")

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.command,
    "import": import_.command,
    "fit": fit.command,
    "annotate": annotate.command,
    "search": search.command,
    "match": match.command,
    "evaluate": evaluate.command,
    "compare": compare.command,
    "tune": tune.command,
    "info": info.command,
    "export": export.command,
}


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"crossrank {version('crossrank')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Tag images with your own vocabulary, find them from text, and hear "no" when unsure."""


def build_app(registry: Registry) -> typer.Typer:
    # Plain help and tracebacks: rich would take most of the start-up time.
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name, command in _COMMANDS.items():
        app.command(name)(command)
    app.add_typer(plugins.app, name="plugins")
    for entry in registry.entries("command"):
        try:
            if entry.name in (*_COMMANDS, "plugins"):
                raise entry.broken("its name is taken by a built-in command")
            app.command(entry.name)(entry.load())
        except CrossrankError as error:
            log.warning("%s", error)
    return app


def main(arguments: list[str] | None = None) -> None:
    log.handlers, log.propagate = [_StandardError()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    registry = installed()
    for problem in registry.problems:
        log.warning("%s", problem)
    try:
        build_app(registry)(arguments, prog_name="crossrank")
    except (CrossrankError, OSError, MemoryError) as error:
        log.error("Error: %s", str(error) or "out of memory.")
        sys.exit(1)
