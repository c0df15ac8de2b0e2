"""A check, the ways in which it fails, and running a list of them."""

import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core import CrossrankError, Floats, one_blas_thread, progress

OUTCOMES = pa.schema({"check": pa.string(), "passed": pa.bool_(), "why_not": pa.string()})


class CheckFailed(AssertionError):
    """A plugin broke the contract. The message says how."""


@attrs.frozen
class Check:
    """Call it to run it. It raises ``CheckFailed``, or whatever the plugin raised."""

    name: str
    run: Callable[[], object] = attrs.field(repr=False)

    def __call__(self) -> None:
        with one_blas_thread():  # The problems are small.
            self.run()

    def __str__(self) -> str:
        return self.name


def run_checks(checks: Iterable[Check]) -> pa.Table:
    """Each check's name, whether it ``passed``, and ``why_not``. A failure stops no other."""
    records = []
    for check in progress(list(checks), "Checking"):
        cause = None
        try:
            check()
        except (CheckFailed, CrossrankError) as error:
            cause = str(error)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}{_place(error)}"
        records.append({"check": check.name, "passed": cause is None, "why_not": cause})
    return pa.Table.from_pylist(records, OUTCOMES)


def _place(error: Exception) -> str:
    """The first line of the plugin's own code on the way to the error."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        if not module.startswith(("crossrank.core", "crossrank.testing", "functools")):
            return f" ({Path(frame.f_code.co_filename).name}, line {line})"
    return ""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise CheckFailed(complaint)


def require_same(first: Floats, second: Floats, complaint: str, tolerance: float = 1e-3) -> None:
    """Equal but for rounding: within ``tolerance`` of the spread of the first."""
    require(np.shape(first) == np.shape(second), complaint)
    allowed = tolerance * np.std(first) + 1e-5 * np.abs(first)
    require((np.abs(first - second) <= allowed).all(), complaint)
