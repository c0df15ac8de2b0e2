"""A comparison as one HTML page that needs no other file."""

import base64
import io
from importlib.resources import files
from pathlib import Path

import jinja2

from crossrank.core import store
from crossrank.core.comparing.comparison import Comparison
from crossrank.core.comparing.plots import label, plots
from crossrank.core.comparing.summary import LEGEND, summarise
from crossrank.core.errors import CrossrankError
from crossrank.core.formats import shown
from crossrank.core.importing.photos import open_photo

_MARK = b'<meta name="generator" content="crossrank">'


def check_report_target(path: Path) -> None:
    if path.exists() and (path.is_dir() or _MARK not in path.read_bytes()[:500]):
        raise CrossrankError(
            f"{path} exists and is not a crossrank report, so it was left alone. Choose another "
            "name."
        )


def write_report(comparison: Comparison, path: Path) -> None:
    check_report_target(path)
    details = {name: own.details for name, (own, *_) in comparison.runs.items() if own.details}
    scores = {name: comparison.measure(name, ("search", "word mAP")) for name in details}
    best = max(details, key=lambda name: getattr(scores[name], "value", 0), default=None)
    words = zip(*(own.words for own in details.values()), strict=True)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"shown": shown, "thumbnail": _thumbnail}
    page = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    ).render(
        comparison=comparison,
        summary=summarise(comparison.table),
        legend=LEGEND,
        figures=comparison.table.to_pylist(),
        plots=[_data_url("image/svg+xml", plot.encode()) for plot in plots(comparison)],
        systems=[label(name) for name in details],
        words=sorted(words, key=lambda row: -row[0].training_rows),
        best=best and label(best),
        mistakes=details[best].mistakes if best else [],
    )
    with store.replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _thumbnail(path: str | None) -> str | None:
    try:
        photo = open_photo(path or "", 192)
    except CrossrankError:
        return None
    photo.thumbnail((240, 240))
    data = io.BytesIO()
    # A fresh encoding carries none of the photo's metadata, such as where it was taken.
    photo.save(data, "JPEG", quality=80, comment=b"", xmp=b"")
    return _data_url("image/jpeg", data.getvalue())


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
