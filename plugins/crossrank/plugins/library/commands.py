"""crossrank tag, and crossrank find. Each loads the rest of the plugin only when it runs."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from crossrank.core import CrossrankError

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="Your photos, in any subfolders.")]
State = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Where the index and your decisions live. Default: FOLDER/.crossrank, or your user "
        "data folder if FOLDER is read-only.",
    ),
]
Format = Annotated[
    Literal["table", "jsonl", "csv", "trec"], typer.Option("--format", help="How to print them.")
]


def tag(
    folder: Folder,
    write: Annotated[
        bool, typer.Option("--write", help="Add the tags to XMP sidecars. Photos are untouched.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Remove the written tags that you have not confirmed.")
    ] = False,
    exiftool: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE.csv",
            help="Write a table with which exiftool puts the tags inside the photos or, with "
            "--undo, takes them out.",
        ),
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(metavar="P", help="The rate at which suggestions are right. Default: 0.8."),
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Encodes the photos, as for 'import'.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="TABLE", help="More tags, in 'path' and 'tags' columns; '' for none."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TAG",
            help="Neither learn nor suggest this tag, or those under it. May be repeated, and may "
            "hold * and ?; '' for none.",
        ),
    ] = None,
    state: State = None,
    form: Format = "table",
) -> None:
    """Learn a photo folder's keywords, and suggest them for its other photos.

    No photo or sidecar changes without --write or --undo. --precision, --encoder, --labels and
    --ignore are remembered, for 'find' and 'serve' too.
    """
    from crossrank.plugins.library import printing
    from crossrank.plugins.library.library import Library

    if write and undo:
        raise CrossrankError("Give --write or --undo, not both.")
    given = {"precision": precision, "encoder": encoder, "labels": labels}
    changes: dict[str, Any] = {k: v for k, v in given.items() if v is not None}
    if ignore is not None:
        changes["ignore"] = [pattern for pattern in ignore if pattern.strip()]
    library = Library(folder, state)
    if not undo:
        gallery = library.update(need_tags=True, **changes)
        printing.print_suggestions(gallery, form)
        printing.report_library(gallery, library.state.options())
    elif changes or library.state.options().labels or library.decisions.revision()[1]:
        library.update(**changes)  # These may confirm tags. Without them, the marks are enough.
    if not (write or undo or exiftool):
        printing.report_next_steps(gallery)
        return
    from crossrank.plugins.library.writing.exiftool import write_exiftool_table
    from crossrank.plugins.library.writing.sidecars import write_sidecars

    failed = False
    if write or undo:
        outcome = write_sidecars(library, undo=undo)
        printing.report_sidecars(outcome, hint=undo and not exiftool)
        failed = bool(outcome.problems)
    if exiftool:
        outcome = write_exiftool_table(library, exiftool, undo=undo)
        printing.report_table(outcome, exiftool, library.folder)
    if failed or outcome.problems:
        raise typer.Exit(1)


def find(
    folder: Folder,
    query: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUERY", help="Tags with AND, OR, NOT and brackets."),
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="PHOTO", help="Find photos like this one instead.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Show at most this many. Default: all.")
    ] = None,
    withheld: Annotated[
        bool, typer.Option("--withheld", help="Also show the matches that are not accepted.")
    ] = False,
    paths: Annotated[bool, typer.Option("--paths", help="Print only paths, for pipes.")] = False,
    null: Annotated[
        bool, typer.Option("-0", "--null", help="As --paths, each ending in a zero byte.")
    ] = False,
    state: State = None,
    form: Format = "table",
) -> None:
    """Find photos by their own and their suggested tags, or by an example.

    Only accepted matches are shown, which may be none. New and changed photos are indexed first.
    """
    from crossrank.plugins.library import printing
    from crossrank.plugins.library.library import Library

    if bool(query) == (like is not None):
        raise CrossrankError("Give a QUERY, such as 'sea AND NOT boat', or else --like PHOTO.")
    library = Library(folder, state)
    gallery = library.update()
    if like is None:
        text = " ".join(query or ())
        matches = gallery.search(text)
    else:
        from crossrank.plugins.library.similar import Similar

        text, matches = str(like), Similar.of(library, gallery.index).to_file(like)
    shown = min(top or len(matches.rows), len(matches.rows) if withheld else matches.accepted)
    if paths or null:
        printing.print_paths(gallery, matches, shown, folder, null)
    else:
        printing.print_matches(gallery, matches, shown, "like" if like else "search", text, form)
    printing.report_matches(gallery, matches, shown)
