"""crossrank plugins"""

from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import ReportFormat
from crossrank.cli.output import print_facts, print_records

app = typer.Typer(help="List and describe plugins.", no_args_is_help=True)


@app.command("list")
def list_(form: ReportFormat = "table") -> None:
    """List the installed plugins."""
    print_records(registry.list_plugins(), form)


@app.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME")], form: ReportFormat = "table"
) -> None:
    """Describe a plugin and each of its settings."""
    facts, settings = registry.describe_plugin(name)
    if form == "json":
        print_facts({**facts, "settings": settings}, form)
        return
    if form == "table":
        print_facts(facts, form)
        print("" if settings else "\nIt has no settings.")
    print_records(settings, form)
