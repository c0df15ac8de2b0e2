"""The ``elm`` verifier's settings, and its choice of rule."""

from typing import Literal

import attrs

from crossrank.core import CrossrankError, Floats, Training, Verifier, VerifierModel, setting
from crossrank.plugins.verifiers.elm.calibrated import (
    CalibratedClassifiers,
    train_photo_classifiers,
)
from crossrank.plugins.verifiers.elm.hidden import Activation, HiddenLayer, Nodes
from crossrank.plugins.verifiers.elm.paper import RegionClassifiers


def _by_rule(calibrated: object, paper: object) -> object:
    return attrs.Factory(lambda elm: paper if elm.rule == "paper" else calibrated, takes_self=True)


@attrs.frozen(kw_only=True)
class Elm(Verifier):
    """Word classifiers on one random hidden layer, calibrated or by the paper's rule."""

    rule: Literal["calibrated", "paper"] = setting(
        "calibrated", "Probabilities from whole photos, or the paper's yes if any region says yes."
    )
    nodes: int = setting(
        _by_rule(2100, 150), "Hidden nodes (rule=paper: 150).", minimum=1, maximum=20_000
    )
    kind: Nodes = setting("additive", "Nodes compute g(a . x + b), or g(b |x - a|).")
    activation: Activation = setting(
        _by_rule("relu", "tribas"), "The function g (rule=paper: tribas; use radbas with rbf)."
    )
    scale: float = setting(1.0, "The spread of the nodes' inputs.", minimum=1e-3, maximum=1e3)
    penalty: float | None = setting(
        _by_rule(None, 0.0),
        "The paper's 1/C; 0 is the pseudo-inverse, and auto is chosen on held-out rows "
        "(rule=paper: 0).",
        minimum=0,
    )
    depth: int | None = setting(
        _by_rule(None, 10),
        "Words verified for each image, the paper's threshold; auto is all (rule=paper: 10).",
        minimum=1,
    )
    image_depth: int | None = setting(
        _by_rule(None, 100),
        "Images verified for each query; auto is all (rule=paper: 100).",
        minimum=1,
    )

    def __attrs_post_init__(self) -> None:
        if self.kind == "rbf" and self.activation == "hardlim":
            raise CrossrankError("hardlim is 1 at every distance, so rbf needs another activation.")
        if self.rule == "paper" and self.penalty is None:
            raise CrossrankError("rule=paper holds no rows out, so its penalty must be a number.")

    @property
    def needs_ranker(self) -> bool:
        return self.rule == "calibrated"

    def fit(self, train: Training, ranked: Floats | None, precision: float) -> VerifierModel:
        rng = train.rng()

        def draw(points: Floats, nodes: int) -> HiddenLayer:
            return HiddenLayer.draw(points, nodes, self.kind, self.activation, self.scale, rng)

        def regions() -> RegionClassifiers:
            layer = draw(train.images[train.held_rows].regions.values, self.nodes)
            return RegionClassifiers.fit(layer, train, self.penalty or 0.0)

        key = attrs.evolve(self, depth=None, image_depth=None)
        if ranked is None or self.rule == "paper":
            return train.once(key, regions)
        layer, fit = train.once(
            key, lambda: train_photo_classifiers(draw, self.nodes, train, self.penalty)
        )
        return CalibratedClassifiers.fit(layer, fit, train, ranked, precision)
