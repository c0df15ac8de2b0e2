"""The arguments and options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from crossrank.registry import defaults
from crossrank.registry.discovery import installed


def plugin_names(*kinds: str, extra: tuple[str, ...] = ()) -> Callable[[str], list[str]]:
    """Shell completion of the names of those kinds, or of all, and of the name after a ``+``."""

    def complete(incomplete: str) -> list[str]:
        before, plus, _ = incomplete.rpartition("+")
        names = [e.name for e in installed().entries() if not kinds or e.kind in kinds]
        return [before + plus + name for name in (*names, *extra)]

    return complete


def spec_option(kind: str, meaning: str) -> Any:
    """An option that takes a spec: ``Annotated[str, spec_option("encoder", "...")]``."""
    kinds = ("ranker", "mapper") if kind == "ranker" else (kind,)
    extra = ("none",) if kind == "verifier" else ()
    names = plugin_names(*kinds, extra=extra)
    return typer.Option(metavar="|".join(["SPEC", *extra]), help=meaning, autocompletion=names)


RankerSpec = Annotated[
    str | None,
    spec_option("ranker", f"A ranker or a mapper; a+b fuses them. Default: {defaults.RANKER}."),
]
MapperSpec = Annotated[
    str | None, spec_option("mapper", f"Default, on data with no words: {defaults.MAPPER}.")
]
VerifierSpec = Annotated[
    str | None, spec_option("verifier", f"Default, on data with words: {defaults.VERIFIER}.")
]
ResultsPath = Annotated[
    Path,
    typer.Argument(
        metavar="[RESULTS|-]",
        help="JSON Lines, CSV or a TREC run. Default: standard input.",
        show_default=False,
    ),
]
TaskName = Literal["annotate", "search", "search-any", "match-image", "match-text"]
Task = Annotated[
    TaskName | None,
    typer.Option(help="What the queries and items are, if the results do not say, as in TREC."),
]
JudgedSplit = Annotated[
    str | None,
    typer.Option(metavar="S", help="train, val, test or all. Default: test, if there is one."),
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that 'fit' wrote.")]
DatasetPath = Annotated[
    Path, typer.Argument(metavar="DATASET", help="A folder that 'import' wrote.")
]
Top = Annotated[int, typer.Option(metavar="N", help="Results for each query.")]
Split = Annotated[
    str | None, typer.Option(metavar="S", help="Only the rows of train, val or test.")
]
Accepted = Annotated[
    bool, typer.Option("--accepted", help="Keep only the results that the verifier accepts.")
]
ResultFormat = Annotated[
    Literal["table", "jsonl", "csv", "trec"], typer.Option("--format", help="How to print them.")
]
ReportFormat = Annotated[
    Literal["table", "json", "csv"], typer.Option("--format", help="How to print it.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler.")
]
