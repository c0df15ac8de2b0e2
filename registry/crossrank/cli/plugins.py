"""crossrank plugins"""

import logging
import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from crossrank import registry
from crossrank.cli.config import Configurable
from crossrank.cli.options import ReportFormat, plugin_names
from crossrank.cli.output import print_facts, print_records
from crossrank.core import CrossrankError

log = logging.getLogger("crossrank")

app = typer.Typer(help="List, describe, write, install and check plugins.", no_args_is_help=True)

Name = Annotated[
    str, typer.Argument(metavar="NAME", help="As 'list' gives it.", autocompletion=plugin_names())
]


@app.command("list", cls=Configurable)
def list_(form: ReportFormat = "table") -> None:
    """List the installed plugins."""
    print_records(registry.list_plugins(), form)


@app.command(cls=Configurable)
def show(name: Name, form: ReportFormat = "table") -> None:
    """Describe a plugin and each of its settings."""
    facts, settings = registry.describe_plugin(name)
    if form == "json":
        print_facts({**facts, "settings": settings}, form)
        return
    if form == "table":
        print_facts(facts, form)
        print("" if settings else "\nIt has no settings.")
    print_records(settings, form)


@app.command(cls=Configurable)
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What specs will call it.")],
    kind: Annotated[
        Literal["ranker", "verifier", "mapper", "encoder"], typer.Option(help="What to write.")
    ] = "ranker",
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Its folder. Default: crossrank-NAME."),
    ] = None,
) -> None:
    """Write a small working plugin package, with its test."""
    folder = registry.new_plugin(name, kind, output)
    path = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    log.info("Wrote %s. Next:", folder)
    log.info("  crossrank plugins install -e %s", path)
    log.info("  crossrank plugins check %s", name)


@app.command(cls=Configurable)
def install(
    source: Annotated[
        str, typer.Argument(metavar="PATH|URL|NAME", help="A folder, a wheel, a URL or a package.")
    ],
    editable: Annotated[
        bool, typer.Option("-e", "--editable", help="Run a folder's code where it lies.")
    ] = False,
) -> None:
    """Install a plugin into the environment that crossrank runs in."""
    added = registry.install_plugin(source, editable=editable)
    log.info("Installed %s. New plugins: %s.", source, ", ".join(added) or "none")


@app.command(cls=Configurable)
def uninstall(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME", help="A plugin or its package.", autocompletion=plugin_names()
        ),
    ],
) -> None:
    """Remove the package that offers a plugin."""
    log.info("Removed %s.", registry.uninstall_plugin(name))


@app.command(cls=Configurable)
def check(
    spec: Annotated[
        str,
        typer.Argument(
            metavar="NAME", help="A name or a whole spec.", autocompletion=plugin_names()
        ),
    ],
    form: ReportFormat = "table",
) -> None:
    """Run the conformance checks on a plugin, with generated data."""
    from crossrank.cli.app import plugin_command  # It imports this module.

    outcomes = registry.check_plugin(spec, build_command=plugin_command).to_pylist()
    print_records(outcomes, form)
    if failed := sum(not outcome["passed"] for outcome in outcomes):
        raise CrossrankError(f"{spec} failed {failed} of {len(outcomes)} checks.")
    log.info("%s passed every check.", spec)
