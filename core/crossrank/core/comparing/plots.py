"""The report's plots, as SVG."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence

import matplotlib
from matplotlib.figure import Figure

from crossrank.core.comparing.comparison import CHANCE, Comparison, Name
from crossrank.core.comparing.details import THRESHOLDS
from crossrank.core.comparing.measured import PERCENTS

Lines = dict[str, list[tuple[float, float]]]
_SIZES = ("topics", "components")


def label(name: Name) -> str:
    return " with ".join(filter(None, name))


def plots(comparison: Comparison) -> Iterator[str]:
    for key in (("annotate", "HitRate@3"), ("search", "caption precision@10")):
        yield from _plot(f"{key[1]} by topics", "topics", key[1], _by_topics(comparison, key))
    lines = _curves(comparison, "threshold", [(depth, str(depth)) for depth in THRESHOLDS])
    yield from _plot("HitRate@3 by threshold", "words verified", "HitRate@3", lines)
    for source in ("image", "text"):
        lines = _curves(comparison, f"match from {source}", [(p, f"{p}%") for p in PERCENTS])
        yield from _plot(
            f"Percentage score, from {source}", "first t% of the list", "share found", lines
        )
    lines = {
        label(name): [tuple(point) for point in own.details.reliability]
        for name, (own, *_) in comparison.runs.items()
        if own.details and own.details.reliability is not None
    }
    yield from _plot(
        "Reliability", "probability", "share right", lines and lines | {"ideal": [(0, 0), (1, 1)]}
    )


def _curves(comparison: Comparison, task: str, points: Sequence[tuple[int, str]]) -> Lines:
    lines: Lines = defaultdict(list)
    for name in comparison.runs:
        for x, metric in points:
            if measure := comparison.measure(name, (task, metric)):
                lines[label(name)].append((x, measure.value))
    return lines


def _by_topics(comparison: Comparison, key: tuple[str, str]) -> Lines:
    """A line for systems that differ only in their number of topics."""
    families: dict[tuple[object, ...], list[tuple[int, float, Name]]] = defaultdict(list)
    for name in comparison.runs:
        settings, measure = comparison.settings.get(name[0]), comparison.measure(name, key)
        typed = settings.typed() if settings else {}
        if measure and (size := next((typed.pop(s) for s in _SIZES if s in typed), "")).isdigit():
            families[type(settings), name[1], *typed.items()].append(
                (int(size), measure.value, name)
            )
    lines: Lines = {}
    for points in families.values():
        count, _, (ranker, verifier) = points[0]
        for setting in _SIZES:
            ranker = ranker.replace(f"{setting}={count}", "").replace(":,", ":").replace(",,", ",")
        lines[label((ranker.rstrip(":,"), verifier))] = sorted(point[:2] for point in points)
    return lines if any(len(line) > 1 for line in lines.values()) else {}


def _plot(title: str, x: str, y: str, lines: Lines) -> Iterator[str]:
    if not lines:
        return
    colours = matplotlib.color_sequences["tab10"]
    with matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": False, "font.size": 9}):
        figure = Figure((5.2, 3.2 + 0.1 * len(lines)), layout="constrained")
        axes = figure.subplots()
        for i, (name, points) in enumerate(lines.items()):
            plain = name in (label(CHANCE), "ideal")
            style = ":" if plain else ("o-", "s--", "^-.")[i // 10 % 3]
            axes.plot(
                [p[0] for p in points],
                [p[1] for p in points],
                style,
                label=name,
                markersize=3,
                color="grey" if plain else colours[i % 10],
            )
        axes.set(title=title, xlabel=x, ylabel=y)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=7)
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    yield text.getvalue()
