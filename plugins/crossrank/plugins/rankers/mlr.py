"""Multinomial logistic regression, which is how we read the paper's unexpanded "MLR"."""

import attrs
import numpy as np

from crossrank.core import (
    Floats,
    Images,
    Labels,
    Ranker,
    RankerModel,
    Sphere,
    Training,
    blocks,
    map_parallel,
    one_blas_thread,
    relative_exp,
    setting,
)


@attrs.frozen
class Mlr(Ranker):
    """Multinomial logistic regression: each word of an image is one draw from a softmax."""

    penalty: float = setting(
        0.1, "The weight of |W|^2 / 2, on vectors of unit length.", minimum=1e-6
    )
    iterations: int = setting(60, "The most L-BFGS steps.", minimum=1)

    @one_blas_thread()
    def fit(self, train: Training) -> "MlrModel":
        from scipy.optimize import minimize  # Slow to import; only fitting needs it.

        sphere, labels = Sphere.fit(train.images.vectors), train.labels
        points = np.column_stack([sphere(train.images.vectors), np.ones(len(train), np.float32)])
        prior = np.log(labels.frequencies).astype(np.float32)
        # The Hessian at the start is nearly covariance x counts. Scaling the unknowns by that
        # takes L-BFGS there in tens of steps, where it would need hundreds.
        variances, axes = np.linalg.eigh(points.T @ points / len(points))
        points = points @ axes
        scale = 1 / np.sqrt(np.outer(variances.clip(0), labels.counts) + self.penalty)
        parts = [(points[rows], labels[rows]) for rows in blocks(len(train), 1024)]

        def objective(unknowns: Floats) -> tuple[float, Floats]:
            weights = (unknowns.reshape(scale.shape) * scale).astype(np.float32)
            losses, gradients = zip(
                *map_parallel(lambda part: log_loss(weights, prior, *part), parts), strict=True
            )
            loss = sum(losses) + self.penalty * np.square(weights).sum(dtype=np.float64) / 2
            return loss, ((sum(gradients) + self.penalty * weights) * scale).ravel()

        options = {"maxiter": self.iterations, "ftol": 1e-5, "maxcor": 5}
        found = minimize(
            objective, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options
        )
        weights = (axes @ (found.x.reshape(scale.shape) * scale)).astype(np.float32)
        return MlrModel(sphere, weights[:-1], weights[-1] + prior)


def log_loss(
    weights: Floats, prior: Floats, points: Floats, labels: Labels
) -> tuple[float, Floats]:
    """-log P(w | x) summed over the yes cells, and its gradient. A row's softmax runs over the
    words known on it."""
    logits = weights.T @ points.T + prior[:, None]
    if not labels.complete.all():
        logits[~labels.known().T] = -1e4
    yes, draws = labels.yes.tocoo(), labels.yes.sum(axis=1)
    right = logits[yes.col, yes.row].sum(dtype=np.float64)
    largest = relative_exp(logits)
    totals = logits.sum(axis=0)
    logits *= draws / totals
    logits[yes.col, yes.row] -= 1
    return (draws * (np.log(totals) + largest)).sum(dtype=np.float64) - right, (logits @ points).T


@attrs.frozen(eq=False)
class MlrModel(RankerModel):
    sphere: Sphere
    weights: Floats
    bias: Floats

    def score_words(self, images: Images) -> Floats:
        """P(w | x)."""
        ratios = (self.sphere(images.vectors) @ self.weights + self.bias).T
        relative_exp(ratios)
        return np.asarray((ratios / ratios.sum(axis=0)).T)
