"""The one EM loop: it owns stopping and the objective's history."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from crossrank.core.errors import CrossrankError
from crossrank.core.parallel import one_blas_thread, progress

P = TypeVar("P")


@one_blas_thread()
def run_em(
    step: Callable[[P], tuple[P, float]], start: P, iterations: int, tolerance: float, label: str
) -> tuple[P, list[float]]:
    """Iterate until the objective gains less than ``tolerance``.

    ``step`` returns the next parameters, and the mean log-likelihood of those it was given.
    """
    parameters = start
    history: list[float] = []
    for _ in progress(range(iterations), label):
        parameters, objective = step(parameters)
        if not np.isfinite(objective):
            raise CrossrankError(
                f"{label}: the likelihood is not finite. Some vectors are probably far out of "
                "scale; rescale them or raise the plugin's variance floor."
            )
        history.append(objective)
        if len(history) > 1 and abs(history[-1] - history[-2]) < tolerance:
            break
    return parameters, history
