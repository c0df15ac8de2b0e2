"""The random hidden layer that all word classifiers share."""

from collections.abc import Callable
from typing import Literal

import attrs
import numpy as np

from crossrank.core import Bags, Floats, Reduction, State, map_bags

Nodes = Literal["additive", "rbf"]
Activation = Literal["relu", "sigmoid", "tanh", "sine", "hardlim", "tribas", "radbas"]

# Each works in place, which halves the time of a block.
_ACTIVATIONS: dict[Activation, Callable[[Floats], Floats]] = {
    "relu": lambda x: x.clip(0, np.inf, out=x),
    "sigmoid": lambda x: np.multiply(
        np.add(np.tanh(np.multiply(x, 0.5, out=x), out=x), 1, out=x), 0.5, out=x
    ),
    "tanh": lambda x: np.tanh(x, out=x),
    "sine": lambda x: np.sin(x, out=x),
    "hardlim": lambda x: np.greater_equal(x, 0, out=x),
    "tribas": lambda x: np.subtract(1, np.abs(x, out=x), out=x).clip(0, 1, out=x),
    "radbas": lambda x: np.exp(np.negative(np.square(x, out=x), out=x).clip(-30, 0, out=x), out=x),
}


@attrs.frozen(eq=False)
class HiddenLayer(State):
    """``a`` (inputs, nodes) and ``b`` (nodes,) of the paper, acting on standardised inputs."""

    standardise: Reduction
    kind: Nodes
    activation: Activation
    a: Floats
    b: Floats

    @classmethod
    def draw(
        cls,
        points: Floats,
        nodes: int,
        kind: Nodes,
        activation: Activation,
        scale: float,
        rng: np.random.Generator,
    ) -> "HiddenLayer":
        """Random nodes whose inputs have a spread of about ``scale``. RBF centres are points."""
        width = points.shape[1]
        standardise = Reduction.fit(points[:: -(-len(points) // 20_000)])
        anchors = standardise(points[rng.integers(len(points), size=nodes)]).T
        if kind == "rbf":
            a, b = anchors, scale * rng.uniform(0.5, 1.5, nodes) / np.sqrt(2 * width)
        else:
            # Each node bends at one of the points, so that none is constant over the data.
            a = scale * rng.standard_normal((width, nodes)) / np.sqrt(width)
            b = -(a * anchors).sum(axis=0)
        return cls(standardise, kind, activation, a.astype(np.float32), b.astype(np.float32))

    def __len__(self) -> int:
        return len(self.b)

    def __call__(self, points: Floats) -> Floats:
        """H (points, nodes): g(a . x + b) by eq. 1, or g(b |x - a|) by eq. 2."""
        x = self.standardise(points)
        ones = np.ones(len(x), np.float32)
        if self.kind == "additive":
            inputs = np.column_stack([x, ones]) @ np.vstack([self.a, self.b])
        else:
            left = np.column_stack([x, ones, (x**2).sum(axis=1)])
            right = np.vstack([-2 * self.a, (self.a**2).sum(axis=0), np.ones_like(self.b)])
            inputs = np.sqrt((left @ (right * self.b**2)).clip(0))
        return _ACTIVATIONS[self.activation](inputs)

    def pooled(self, bags: Bags) -> Floats:
        """(bags, nodes): the mean of H over each bag's regions."""
        return map_bags(lambda block: block.mean(self(block.values)), bags, len(self))
