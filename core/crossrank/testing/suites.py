"""Which checks each kind of plugin gets."""

import contextlib
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from crossrank.core import (
    CrossrankError,
    ImageEncoder,
    Mapper,
    Ranker,
    Reader,
    Settings,
    TextEncoder,
    Verifier,
)
from crossrank.core.retrieval.classifiers import Sklearn
from crossrank.core.retrieval.fusion import Fusion
from crossrank.testing import encoders, learners
from crossrank.testing.outcomes import Check, require
from crossrank.testing.problems import ReferenceRanker, ReferenceVerifier


def checks_for(plugin: Settings, *, verifier: Verifier | None = None) -> list[Check]:
    """The checks for a plugin's settings object. Nothing is fitted until one is called.

    A ranker or mapper is paired with ``verifier``, or else with a plain calibrated one.
    """
    composed = isinstance(plugin, Fusion | Sklearn)  # These are not built from a spec's settings.
    checks = _bound([] if composed else [settings], plugin)
    match plugin:
        case Ranker() | Mapper():
            suite = learners.MAPPER if isinstance(plugin, Mapper) else learners.RANKER
            return checks + _bound(suite, learners.Learner(plugin, verifier or ReferenceVerifier()))
        case Verifier():
            learner = learners.Learner(ReferenceRanker(), plugin, verifying=True)
            return checks + _bound(learners.VERIFIER, learner)
        case ImageEncoder() | TextEncoder():
            if isinstance(plugin, ImageEncoder):
                checks += _bound(encoders.IMAGE, encoders.Encoding(plugin, photos=True))
            if isinstance(plugin, TextEncoder):
                checks += _bound(encoders.TEXT, encoders.Encoding(plugin, photos=False), "text ")
            return checks
        case Reader():
            return checks + _bound([damaged_files], plugin)
    raise CrossrankError(f"Expected a plugin's settings, such as MyRanker(), not {plugin!r}.")


def _bound(
    suite: Iterable[Callable[[Any], None]], subject: object, prefix: str = ""
) -> list[Check]:
    return [Check(prefix + run.__name__.replace("_", " "), partial(run, subject)) for run in suite]


def settings(plugin: Settings) -> None:
    cls = type(plugin)
    require("__attrs_attrs__" in vars(cls), "Its class needs the decorator @attrs.frozen.")
    require(cls.__doc__, "Its class needs a docstring: the first line is its summary.")
    for described in cls.describe():
        require(
            described["meaning"], f"Declare {described['setting']} with setting(default, meaning)."
        )
    require(cls.parse(plugin.typed()) == plugin, "Its settings do not survive a spec.")


def damaged_files(reader: Reader) -> None:
    """It gives a table or a ``CrossrankError``, and never a traceback."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix in reader.suffixes:
            for content in (b"", b'not, in\n"this format', bytes(range(256)) * 4):
                (source := Path(folder, f"damaged{suffix}")).write_bytes(content)
                with contextlib.suppress(CrossrankError, pa.ArrowException):
                    require(isinstance(reader.read(source), pa.Table), "read must give a pa.Table.")
