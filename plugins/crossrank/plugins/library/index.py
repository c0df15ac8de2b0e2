"""Everything that ``find`` and ``serve`` answer from, in one file that can be rebuilt."""

from __future__ import annotations

import json
import logging
import zipfile
from enum import IntEnum
from hashlib import sha256
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np

from crossrank.core import replacing
from crossrank.plugins.library.state import FORMAT, check_format

log = logging.getLogger("crossrank")


class Status(IntEnum):
    """How a tag stands on a photo."""

    REJECTED = 0
    UNSURE = 1
    SUGGESTED = 2
    CONFIRMED = 3
    OWN = 4


# A photo and word with no cell are UNSURE, with probability 0.
CELL = np.dtype([("word", "<i4"), ("row", "<i4"), ("probability", "<f4"), ("status", "i1")])
Cells: TypeAlias = np.ndarray[Any, Any]


@attrs.frozen
class Fit:
    """What the model said of itself. ``digest`` is of all that it learned from."""

    digest: str = ""
    ranker: str = "none"
    precision: float | None = None
    recall: float | None = None
    word_precision: dict[str, float | None] = attrs.Factory(dict)
    notes: list[str] = attrs.Factory(list)


@attrs.frozen(eq=False)
class Index:
    """``guesses`` are the model's cells, and ``facts`` those that files and tables give."""

    inputs: str = ""  # A digest of the files, options and decisions that it was built from.
    vectors: str = ""  # A digest of the photos and encoder behind the stored vectors.
    paths: list[str] = attrs.Factory(list)
    words: list[str] = attrs.Factory(list)
    ignored: list[str] = attrs.Factory(list)
    branches: list[list[str]] = attrs.Factory(list)
    target: float = 0.8
    problems: list[str] = attrs.Factory(list)
    fit: Fit = Fit()
    guesses: Cells = np.empty(0, CELL)
    facts: Cells = np.empty(0, CELL)
    # JSON, parsed only when something has changed: each photo's stamps and what its files say.
    records: bytes = b"{}"

    @classmethod
    def read(cls, file: Path) -> Index | None:
        """None if there is no index, or if it is damaged and has to be built again."""
        try:
            with file.open("rb") as opened, np.load(opened, allow_pickle=False) as stored:
                about = json.loads(stored["about"].tobytes())
                check_format(file, about.pop("format"))
                about["fit"] = Fit(**about["fit"])
                cells = {name: stored[name] for name in ("guesses", "facts")}
                return cls(**about, **cells, records=stored["records"].tobytes())
        except FileNotFoundError:
            return None
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError, RuntimeError):
            log.warning("%s is damaged, and is built again. Your decisions are kept.", file)
            file.unlink(missing_ok=True)
            return None

    def write(self, file: Path) -> None:
        about = attrs.asdict(self, recurse=False) | {
            "format": FORMAT,
            "fit": attrs.asdict(self.fit),
        }
        arrays: dict[str, Any] = {name: about.pop(name) for name in ("guesses", "facts")}
        arrays["records"] = np.frombuffer(self.records, np.uint8)
        del about["records"]
        arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
        with replacing(file) as scratch, scratch.open("wb") as opened:
            np.savez(opened, **arrays)


def cells(words: Any, rows: Any, probabilities: Any, statuses: Any) -> Cells:
    """Cells from columns, any of which but ``rows`` may be one value for all."""
    made = np.empty(len(rows), CELL)
    made["word"], made["row"] = words, rows
    made["probability"], made["status"] = probabilities, statuses
    return made


def by_word(parts: list[Cells]) -> Cells:
    """The cells joined, in the order of their words, and within a word as they came."""
    joined = np.concatenate([np.empty(0, CELL), *parts])
    return joined[np.argsort(joined["word"], kind="stable")]


def installation() -> tuple[str, bool]:
    """An upgrade, or the RAW extra, may give other answers for the same files."""
    return version("crossrank"), find_spec("rawpy") is not None


def digest(*parts: object) -> str:
    """Of anything that JSON can hold."""
    return sha256(json.dumps(parts).encode()).hexdigest()[:32]
