"""One direction of the model, x -> y, and its EM steps. All components are updated at once.

Shapes: M components, K rank, x (rows, inputs), y (rows, outputs), responsibilities P (M, rows).
"""

import attrs
import numpy as np

from crossrank.core import Floats, Gaussians, State, relative_exp

_TINY = np.float32(1e-12)
_U_STEPS = 3


@attrs.frozen
class Costs:
    """The weights of eq. 10, and the least variances of neighbourhoods and errors."""

    smoothness: float
    sparseness: float
    input_floor: float
    output_floor: float


@attrs.frozen(eq=False)
class LocalMaps(State):
    """``weights`` omega (M,), ``w`` (M, K, inputs), ``u`` (M, outputs, K), and the variances of
    the ``errors`` (M, outputs). ``neighbourhoods`` holds mu and H."""

    weights: Floats
    neighbourhoods: Gaussians
    w: Floats
    u: Floats
    errors: Floats

    def concepts(self, x: Floats) -> Floats:
        """(M, K, rows): W x."""
        return _each(self.w, x.T)

    def log_neighbourhoods(self, x: Floats) -> Floats:
        """(M, rows): log omega + log K_H(x - mu), eq. 3."""
        densities, scale = self.neighbourhoods.log_densities(x), np.log(self.weights)
        return np.asarray(densities + scale[:, None].astype(np.float32))

    def log_joint(self, x: Floats, y: Floats) -> Floats:
        """(M, rows): the log of eq. 12, with the squared error of eq. 2 multiplied out."""
        concepts, scaled = self.concepts(x), self._scaled_u()
        pull = 2 * _each(scaled, y.T) - scaled @ self.u @ concepts
        squares = (1 / self.errors) @ np.square(y).T - np.einsum("mkn,mkn->mn", concepts, pull)
        constant = np.log(2 * np.pi * self.errors).sum(axis=1, keepdims=True)
        return np.asarray(self.log_neighbourhoods(x) - (squares + constant) / 2)

    def cost(self, costs: Costs) -> float:
        """The smoothness and sparseness terms of eq. 10."""
        return sum(
            costs.smoothness * float(_norms(a).sum()) + costs.sparseness * float(a.sum())
            for a in (self.u, self.w)
        )

    def predict(self, x: Floats, gates: Floats) -> Floats:
        """(rows, outputs): U W x (eq. 1), averaged over components by ``gates`` (M, rows)."""
        gated = (self.concepts(x) * gates[:, None]).reshape(-1, len(x))
        return np.asarray(gated.T @ self.u.transpose(0, 2, 1).reshape(len(gated), -1))

    def maximised(self, x: Floats, y: Floats, shares: Floats, costs: Costs) -> "LocalMaps":
        """An M step that never raises eq. 15, read with its squared error as a cost.

        W and U take multiplicative steps, which keep them non-negative; the norms of eq. 8 are
        bounded above by quadratics. The error variances are the weighted residuals.
        """
        scaled = self._scaled_u()
        gain = _each(_each(scaled, y.T) * shares[:, None], x)
        loss = _each(scaled @ self.u @ self.concepts(x) * shares[:, None], x)
        w = _multiply(self.w, gain, loss, costs)

        concepts = _each(w, x.T)
        weighted = concepts * shares[:, None]
        cross = _each(weighted, y).transpose(0, 2, 1)
        gram = weighted @ concepts.transpose(0, 2, 1)
        u, variances = self.u, self.errors[:, :, None]
        for _ in range(_U_STEPS):
            u = _multiply(u, cross / variances, u @ gram / variances, costs)

        sizes = shares.sum(axis=1)
        residuals = shares @ np.square(y) - (u * (2 * cross - u @ gram)).sum(axis=2)
        errors = (residuals / sizes[:, None]).clip(costs.output_floor)
        return LocalMaps(sizes / len(x), neighbourhoods(x, shares, costs), w, u, errors)

    def _scaled_u(self) -> Floats:
        """(M, K, outputs): U' over the error variances."""
        return np.ascontiguousarray((self.u / self.errors[:, :, None]).transpose(0, 2, 1))


def neighbourhoods(x: Floats, shares: Floats, costs: Costs) -> Gaussians:
    """mu and H by eq. 13 and 14."""
    sums = np.column_stack([shares @ np.square(x), shares @ x, shares.sum(axis=1)])
    return Gaussians.from_statistics(sums.astype(np.float64), x.shape[1], True, costs.input_floor)


def soften(logs: Floats, temperature: float) -> tuple[Floats, Floats]:
    """(M, rows) shares in proportion to exp(logs / T), and each row's T log of their sum.

    At T = 1 these are eq. 11 and the log of eq. 5.
    """
    shares = logs / np.float32(temperature)
    largest = relative_exp(shares)
    totals = shares.sum(axis=0)
    return (shares / totals).clip(_TINY), temperature * (np.log(totals) + largest)


def temperature_for(logs: Floats, perplexity: float) -> float:
    """The T, at least 1, at which a row is spread over about ``perplexity`` components."""
    low, high = 0.0, 12.0
    for _ in range(14):
        middle = (low + high) / 2
        shares, _ = soften(logs, np.exp(middle))
        entropy = -(shares * np.log(shares)).sum(axis=0).mean()
        low, high = (middle, high) if entropy < np.log(perplexity) else (low, middle)
    return float(np.exp(low))


def global_map(x: Floats, y: Floats, rank: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """One non-negative ridge map U W for all rows, from which every component starts."""
    gram, cross = x.T @ x + 5 * np.eye(x.shape[1], dtype=np.float32), y.T @ x
    u = rng.random((y.shape[1], rank), np.float32) / rank
    w = rng.random((rank, x.shape[1]), np.float32)
    for _ in range(1500):
        spread = w @ gram
        u = (u * (cross @ w.T) / (u @ (spread @ w.T) + _TINY)).clip(_TINY)
        w = (w * (u.T @ cross) / (u.T @ u @ spread + _TINY)).clip(_TINY)
    balance = np.sqrt(np.linalg.norm(w, axis=1) / np.linalg.norm(u, axis=0))
    u, w = u * balance, w / balance[:, None]
    # A multiplicative step cannot leave zero.
    return u + 0.1 * u.mean(), w + 0.1 * w.mean()


def _each(stack: Floats, matrix: Floats) -> Floats:
    """``stack @ matrix`` as one matrix product."""
    return np.asarray(stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:2], -1)


def _norms(stack: Floats) -> Floats:
    return np.asarray(np.linalg.norm(stack, axis=(1, 2), keepdims=True))


def _multiply(values: Floats, gain: Floats, loss: Floats, costs: Costs) -> Floats:
    loss = loss + costs.smoothness * values / _norms(values) + costs.sparseness
    return np.asarray((values * gain / (loss + _TINY)).clip(_TINY))
