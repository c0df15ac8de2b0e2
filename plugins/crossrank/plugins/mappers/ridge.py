"""Kernel ridge regression: the limit of an infinitely wide ELM."""

import attrs
import numpy as np

from crossrank.core import (
    Floats,
    Images,
    Ints,
    Kernel,
    Mapper,
    MapperModel,
    Prompts,
    Ranker,
    RankerModel,
    Reduction,
    Sphere,
    State,
    Targets,
    Training,
    best_penalty,
    gaussian,
    is_histogram,
    map_parallel,
    regress,
    regress_dual,
    setting,
    trial_rows,
    unit_rows,
)

_GAMMAS = (1.0, 2.0, 4.0)
_TEXT_SHARE = 0.5


@attrs.frozen
class Ridge(Mapper, Ranker):
    """Kernel ridge regression from images to words and texts, tuned by leaving groups out."""

    gamma: float | None = setting(
        None,
        "How fast the kernel falls with distance; auto is chosen on held-out rows.",
        minimum=0.01,
        maximum=20,
    )
    penalty: float | None = setting(
        None, "The ridge; auto is chosen on held-out rows.", minimum=0.005
    )
    exact: int = setting(
        8000, "With more rows than this, the kernel is approximated.", minimum=0, maximum=30_000
    )
    anchors: int = setting(
        2560, "The rows from which it is then approximated.", minimum=2, maximum=12_000
    )

    def fit(self, train: Training) -> "RidgeModel":
        return self.fit_held_out(train)[0]

    def fit_held_out(self, train: Training) -> tuple["RidgeModel", Floats]:
        words, held_out, texts, text_scale = None, np.empty((0, 0)), None, None
        prompts = train.prompts if len(train) <= self.exact else None
        if train.labels.words:
            targets = Targets.of_words(train.labels)
            # With a prior from the words' text, only what that misses is left to learn.
            prior = _TEXT_SHARE * prompts.known(train.images.vectors) if prompts else None
            if prior is not None:
                targets = attrs.evolve(targets, values=targets.dense() - prior)
            words, held_out = self.regress(train, targets)
            held_out += 0 if prior is None else prior[train.held_rows]
        if train.text_vectors is not None:
            text_scale = _text_space(train.text_vectors)
            texts, _ = self.regress(train, Targets.of_vectors(text_scale(train.text_vectors)))
        rates = train.labels.frequencies.astype(np.float32)
        return RidgeModel(words, texts, text_scale, rates, train.word_weights, prompts), held_out

    def regress(self, train: Training, targets: Targets) -> tuple["KernelMap", Floats]:
        exact = len(train) <= self.exact
        chosen = np.arange(len(train)) if exact else _anchor_rows(train, self.anchors)
        sphere = Sphere.fit(train.images[chosen].vectors, chi_squared=True)
        gamma, penalty = self.tuned(sphere, train, targets)
        kernel = Kernel(sphere, sphere(train.images[chosen].vectors), gamma)
        gram = kernel.on_sphere(kernel.anchors)
        if exact:
            # Adding one to the kernel gives the regression its intercept.
            alpha, held_out = regress_dual(
                np.add(gram, 1, out=gram), targets, penalty, train.groups
            )
            return KernelMap(kernel, alpha, alpha.sum(axis=0)), held_out[train.held_rows]
        fit = regress(
            lambda rows: kernel(train.images[rows].vectors), targets, train, penalty, gram
        )
        return KernelMap(kernel, fit.weights, fit.bias), fit.held_out

    def tuned(self, sphere: Sphere, train: Training, targets: Targets) -> tuple[float, float]:
        """The gamma and penalty with the least held-out squared error on a sample."""
        rows = trial_rows(targets, train.seed)
        if (self.gamma and self.penalty) or len(np.unique(train.groups[rows])) < 3:
            return self.gamma or 2.0, self.penalty or 0.3
        points = sphere(train.images[rows].vectors)
        cosines = points @ points.T
        sample, groups, gammas = (
            targets[rows],
            train.groups[rows],
            [self.gamma] if self.gamma else _GAMMAS,
        )

        def trial(gamma: float) -> tuple[float, float, float]:
            penalty, error = best_penalty(
                gaussian(cosines.copy(), gamma), sample, groups, self.penalty
            )
            return error, gamma, penalty

        return min(map_parallel(trial, gammas))[1:]


def _anchor_rows(train: Training, count: int) -> Ints:
    """A sample that favours rows with rare words, which need anchors near their few examples."""
    rarity = train.labels.yes @ (1 / train.labels.counts.clip(1)) + 1 / len(train)
    return np.sort(np.argsort(train.rng().exponential(size=len(train)) / rarity)[:count])


def _text_space(texts: Floats) -> Reduction:
    """A histogram is only centred. An embedding is partly whitened, or its few strongest axes
    would decide every match."""
    sample = texts[:: -(-len(texts) // 20_000)]
    standard = Reduction.fit(sample)
    if is_histogram(sample):
        return attrs.evolve(standard, scale=np.ones_like(standard.scale))
    points = standard(sample)
    variances, axes = np.linalg.eigh(points.T @ points / len(points))
    return attrs.evolve(standard, axes=axes / np.sqrt(variances.clip(0) + 3))


@attrs.frozen(eq=False)
class KernelMap(State):
    kernel: Kernel
    weights: Floats
    bias: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return np.asarray(self.kernel(vectors) @ self.weights + self.bias)


@attrs.frozen(eq=False)
class RidgeModel(MapperModel, RankerModel):
    """Images are compared with texts in the text's space: its vectors', or else its words'."""

    words: KernelMap | None
    texts: KernelMap | None
    text_scale: Reduction | None
    frequencies: Floats
    word_weights: Floats
    prompts: Prompts | None

    def score_words(self, images: Images) -> Floats:
        scores = self.words(images.vectors) if self.words else np.empty((len(images), 0))
        return scores + _TEXT_SHARE * self.prompts.known(images.vectors) if self.prompts else scores

    def map_images(self, vectors: Floats) -> Floats:
        if self.texts and self.text_scale:
            # A predicted histogram is longer where it is surer, which helps to rank images.
            predicted = self.texts(vectors)
            return predicted if self.text_scale.axes is None else unit_rows(predicted)
        return unit_rows(
            (self.score_words(Images.of(vectors)) - self.frequencies) * self.word_weights
        )

    def map_texts(self, vectors: Floats) -> Floats:
        return unit_rows(self.text_scale(vectors)) if self.text_scale else vectors
