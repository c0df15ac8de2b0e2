"""The typer app, and the one place where errors are shown."""

import io
import logging
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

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
    score,
    search,
    tune,
    verify,
)
from crossrank.cli.config import Configurable
from crossrank.core import CrossrankError
from crossrank.core.errors import printable
from crossrank.registry.discovery import Registry, installed
from crossrank.registry.entries import Entry

log = logging.getLogger("crossrank")

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.command,
    "import": import_.command,
    "fit": fit.command,
    "annotate": annotate.command,
    "search": search.command,
    "match": match.command,
    "verify": verify.command,
    "evaluate": evaluate.command,
    "compare": compare.command,
    "tune": tune.command,
    "score": score.command,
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


_Version = Annotated[
    bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
]


class _Deferred(TyperCommand):
    """Lists a plugin's command in the help, so that only running it imports it."""

    def __init__(self, entry: Entry) -> None:
        super().__init__(entry.name, help=entry.summary())
        self.entry = entry


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if isinstance(command, _Deferred):
            command = plugin_command(command.entry)
        return name, command, rest

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        finally:
            sys.stdout.flush()  # Here a closed pipe ends quietly; at exit, it would not.


def _typer(**options: Any) -> typer.Typer:
    # Plain help: rich would take most of the start-up time.
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    return typer.Typer(rich_markup_mode=None, context_settings=settings, **options)


def plugin_command(entry: Entry) -> Any:
    """The command that a plugin's function makes, or the group that its ``typer.Typer`` does."""
    target, holder = entry.load(), _typer(add_completion=False)
    try:
        if isinstance(target, typer.Typer):
            for command in target.registered_commands:
                command.cls = Configurable if command.cls is TyperCommand else command.cls
            holder.add_typer(target, name=entry.name)
        else:
            holder.command(entry.name, cls=Configurable)(target)
        return typer.main.get_group(holder).commands[entry.name]
    except Exception as error:
        raise entry.broken(f"typer cannot run it ({type(error).__name__}: {error})") from error


def build_app(registry: Registry) -> TyperGroup:
    """The root command. What a plugin could not add to it joins ``registry.problems``."""

    def root(version: _Version = False) -> None:
        """Tag images with your own vocabulary, find them from text, and hear "no" when unsure."""
        for problem in dict.fromkeys(registry.problems):
            log.warning("%s", problem)

    app = _typer(cls=_Commands, callback=root, no_args_is_help=True)
    for name, command in _COMMANDS.items():
        app.command(name, cls=Configurable)(command)
    app.add_typer(plugins.app, name="plugins")
    group = typer.main.get_command(app)
    assert isinstance(group, TyperGroup)
    for entry in registry.entries("command"):
        try:
            if entry.name in group.commands:
                raise entry.broken("its name is taken by a built-in command")
            group.add_command(_Deferred(entry))
        except CrossrankError as error:
            registry.problems.append(str(error))
    return group


def main(arguments: list[str] | None = None) -> None:
    log.handlers, log.propagate = [_StandardError()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        build_app(installed())(arguments, prog_name="crossrank")
    except (CrossrankError, OSError, MemoryError) as error:
        log.error("Error: %s", str(error) or "out of memory.")
        sys.exit(1)
