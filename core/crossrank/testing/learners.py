"""The checks on anything that learns words: a ranker, a mapper, or a verifier behind a ranker."""

import json
from functools import cached_property

import attrs
import numpy as np
from scipy import sparse

from crossrank.core import (
    Floats,
    Images,
    Labels,
    Mapper,
    Queries,
    Ranker,
    RankerModel,
    ScoresHeldOut,
    Training,
    Verifier,
)
from crossrank.core.retrieval.fitting import fit_held_out, fit_ranker
from crossrank.core.retrieval.mapped import as_ranker
from crossrank.core.retrieval.pairing import Pair, judge_words
from crossrank.core.retrieval.recipe import DEFAULT_PRECISION, Choice, Recipe
from crossrank.core.retrieval.scoring import image_scores, word_scores
from crossrank.core.state import pack, unpack
from crossrank.testing.outcomes import require, require_same
from crossrank.testing.problems import (
    WORDS,
    planted,
    planted_words,
    separation,
    showing,
    truth_of,
    word_separation,
)

# Chance is 0.5, and on these problems the bundled plugins reach 0.8 and more.
_LEARNED = 0.65


@attrs.frozen(eq=False)
class Learner:
    """What is checked: the ranker or, if ``verifying``, the verifier behind it."""

    ranker: Ranker | Mapper
    verifier: Verifier
    verifying: bool = False

    def fit(self, train: Training) -> RankerModel:
        if self.verifying:
            return self.fit_pair(train)
        return fit_ranker(as_ranker(self.ranker), train)

    def fit_pair(self, train: Training) -> RankerModel:
        return Recipe(Choice(self.ranker, "", ()), Choice(self.verifier, "", ())).fit(train)

    def scores(self, model: RankerModel, images: Images) -> Floats:
        """(images, words), checked for shape and for NaN."""
        if self.verifying and isinstance(model, Pair):
            model = attrs.evolve(model, depth=None)
        return word_scores(model, images, WORDS)

    @cached_property
    def model(self) -> RankerModel:
        return self.fit(planted())

    @cached_property
    def exam(self) -> Training:
        return planted(150, seed=1)

    def exam_scores(self, model: RankerModel | None = None) -> Floats:
        return self.scores(self.model if model is None else model, self.exam.images)


def _queries(any_word: bool = False) -> Queries:
    """Each word alone, and then the first two together."""
    words = np.vstack([np.eye(WORDS), np.arange(WORDS) < 2])
    return Queries(sparse.csr_array(words, dtype=np.float32), any_word)


def _saved(model: object) -> tuple[str, list[Floats]]:
    arrays: list[Floats] = []
    return json.dumps(pack(model, arrays)), [array.copy() for array in arrays]


def shapes(learner: Learner) -> None:
    for images in (learner.exam.images, learner.exam.images[:1]):
        learner.scores(learner.model, images)
        for any_word in (False, True):
            image_scores(learner.model, _queries(any_word), images)


def finite_scores(learner: Learner) -> None:
    """With a constant and a repeated column, and on a blank image and a far one."""
    train = planted(regions=False)
    vectors = train.images.vectors
    vectors = np.column_stack([vectors, vectors[:, 0], np.zeros(len(vectors))])
    model = learner.fit(Training(Images.of(vectors), train.labels))
    learner.scores(model, Images.of(np.vstack([vectors[:3], 0 * vectors[0], 100 * vectors[0]])))


def vectors_or_regions(learner: Learner) -> None:
    for views in ({"vectors": False}, {"regions": False}):
        model = learner.fit(planted(120, 0, **views))
        learner.scores(model, planted(20, 1, **views).images)


def repeatable_seed(learner: Learner) -> None:
    require(
        np.array_equal(learner.exam_scores(), learner.exam_scores(learner.fit(planted()))),
        "Two fits with one seed gave different scores. Draw every random number from train.rng().",
    )


def leaves_training_alone(learner: Learner) -> None:
    train, untouched = planted(120), planted(120).labels
    learner.fit(train)
    require(
        np.array_equal(train.labels.yes.toarray(), untouched.yes.toarray())
        and np.array_equal(train.labels.counts, untouched.counts)
        and np.array_equal(train.labels.frequencies, untouched.frequencies),
        "fit changed train.labels, which other plugins share. Work on a copy.",
    )


def save_and_load(learner: Learner) -> None:
    text, arrays = _saved((learner.ranker, learner.verifier, learner.model))
    require_same(
        learner.exam_scores(),
        learner.exam_scores(unpack(json.loads(text), arrays)[-1]),
        "The model scores differently once saved and loaded. Keep all of its state in its fields.",
    )


def batch_independence(learner: Learner) -> None:
    model, images = learner.model, learner.exam.images
    complaint = "scores depend on the others in its batch. Normalise by training statistics."
    apart = np.vstack([learner.scores(model, images[rows]) for rows in (slice(1), slice(1, 8))])
    require_same(learner.exam_scores()[:8], apart, f"An image's {complaint}")
    if not learner.verifying:
        whole = image_scores(model, _queries(), images)
        require_same(
            whole[:, :8], image_scores(model, _queries(), images[:8]), f"An image's {complaint}"
        )
        require_same(
            whole[-2:], image_scores(model, _queries()[-2:], images), f"A query's {complaint}"
        )


def row_order(learner: Learner) -> None:
    order = np.random.default_rng(0).permutation(len(learner.exam))
    require_same(
        learner.exam_scores()[order],
        learner.scores(learner.model, learner.exam.images[order]),
        "An image's scores depend on its place in the batch.",
    )


def unseen_words(learner: Learner) -> None:
    """A word may have no example, as when its only rows are held out."""
    truth = planted_words(300, 0)
    truth = truth[~truth[:, -1]]
    scores = learner.exam_scores(learner.fit(Training(showing(truth, 0), Labels.of(truth))))
    first = np.mean(scores[:, -1] > scores[:, :-1].max(axis=1))
    require(first < 0.1, f"A word that no training row has ranks first for {first:.0%} of images.")


def untagged_rows(learner: Learner) -> None:
    """Most images that show word 0 leave it unknown. That must not be learned as no."""
    shown = planted_words(500, 0)
    hidden = np.arange(len(shown)) >= 200
    shown[hidden, 0] = True
    tagged = shown.copy()
    tagged[hidden, 0] = tagged[-50:] = False
    images, truth = showing(shown, 0), truth_of(learner.exam)

    def strength(labels: Labels) -> float:
        """How far word 0 lifts the images that show it, beside how far the other words do."""
        scores = learner.exam_scores(learner.fit(Training(images, labels)))
        lifts = [s[t].mean() - s[~t].mean() for s, t in zip(scores.T, truth.T, strict=True)]
        return float(lifts[0] / max(np.abs(lifts[1:]).mean(), 1e-30))

    as_no = Labels.of(tagged)
    unknown, no = strength(attrs.evolve(as_no, complete=~hidden)), strength(as_no)
    yes = strength(Labels.of(shown))
    # A plugin that learns from yes alone is as strong either way, and has nothing to answer for.
    require(
        no >= 0.6 * yes or unknown > no + 0.15 * (yes - no),
        "Words that are unknown on untagged and partly tagged rows were learned as no. "
        "Count a no only where train.labels.known() is true.",
    )


def better_than_chance(learner: Learner) -> None:
    scores, truth = learner.exam_scores(), truth_of(learner.exam)
    mixed = ~truth.all(axis=1)
    found = {"words": word_separation(scores[mixed].T, truth[mixed].T)}
    if np.ptp(scores, axis=0).any():  # A baseline that ignores the image cannot rank images.
        searched = image_scores(learner.model, _queries()[:WORDS], learner.exam.images)
        found["images"] = min(word_separation(scores, truth), word_separation(searched.T, truth))
    for ranked, rate in found.items():
        require(
            rate > _LEARNED,
            f"On a planted problem, right {ranked} outscore wrong ones {rate:.0%} of the time; "
            "chance is 50%. Higher scores must be better, and comparable across images.",
        )


def held_out_scores(learner: Learner) -> None:
    """Tags drawn at random, on pairs of copies: only a fit that saw a group can tell its tags."""
    ranker = as_ranker(learner.ranker)
    if not isinstance(ranker, ScoresHeldOut):
        return
    twice = np.repeat(np.arange(150), 2)
    truth = planted_words(150, 2)[twice]
    train = Training(planted(150).images[twice], Labels.of(truth), given_groups=twice)
    model, scores = fit_held_out(ranker, train)
    leak = word_separation(scores, truth[train.held_rows])
    require(leak < 0.6, "fit_held_out's scores know their own rows' tags. Leave out train.groups.")
    (text, arrays), (plain_text, plain) = _saved(model), _saved(fit_ranker(ranker, train))
    require(
        text == plain_text and all(map(np.array_equal, arrays, plain)),
        "fit_held_out and fit return different models, so 'verify' cannot tell that they are one.",
    )


def pairs_with_a_verifier(learner: Learner) -> None:
    scores = word_scores(learner.fit_pair(planted()), learner.exam.images, WORDS)
    rate = word_separation(scores, truth_of(learner.exam))
    require(rate > _LEARNED, f"Verified, right images outscore wrong ones {rate:.0%} of the time.")


def probabilities(learner: Learner) -> None:
    pair, images = learner.model, learner.exam.images
    assert isinstance(pair, Pair) and pair.ranker is not None
    found = pair.verifier.probabilities(images, pair.ranker.score_words(images))
    require(0 <= found.min() <= found.max() <= 1, "Probabilities must lie between 0 and 1.")


def judges_alone(learner: Learner) -> None:
    """For candidates from elsewhere, ``ranked`` is None."""
    assert isinstance(learner.model, Pair)
    rate = word_separation(learner.exam_scores(learner.model.alone()), truth_of(learner.exam))
    require(rate > _LEARNED, f"Alone, right images outscore wrong ones {rate:.0%} of the time.")


def keeps_its_precision(learner: Learner) -> None:
    """On a noisy problem, if it states an expectation."""
    taught, truth = planted_words(600, 0), planted_words(600, 1)
    pair = learner.fit(Training(showing(taught, 0, noise=2.5), Labels.of(taught)))
    assert isinstance(pair, Pair)
    accepted = judge_words(pair, showing(truth, 1, noise=2.5), WORDS).accepted
    if pair.verifier.expectation is not None and np.count_nonzero(np.asarray(accepted)) >= 50:
        rate = truth[accepted].mean()
        require(
            rate >= DEFAULT_PRECISION - 0.08,
            f"Asked for a precision of {DEFAULT_PRECISION}, its accepted words had {rate:.2f}.",
        )


def matches_without_words(learner: Learner) -> None:
    """Two noisy views of one hidden vector, and no words at all."""
    assert isinstance(learner.ranker, Mapper)
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(400, 4))
    images, texts = (
        (hidden @ rng.normal(size=(4, d)) + 0.3 * rng.normal(size=(400, d))).astype(np.float32)
        for d in (12, 7)
    )
    wordless = Labels.of(np.zeros((300, 0)))
    model = learner.ranker.fit(Training(Images.of(images[:300]), wordless, 0, texts[:300]))

    def compare(rows: slice) -> Floats:
        return model.compare(model.map_images(images[rows]), model.map_texts(texts[rows]))

    similarity = compare(slice(300, None))
    require(similarity.shape == (100, 100), "compare must give (images, texts).")
    require_same(similarity[:5, :5], compare(slice(300, 305)), "Similarity depends on the batch.")
    rate = separation(similarity, np.eye(100, dtype=bool))
    require(rate > _LEARNED, f"An image's own text outscores another {rate:.0%} of the time.")


COMMON = (
    shapes,
    finite_scores,
    vectors_or_regions,
    repeatable_seed,
    leaves_training_alone,
    save_and_load,
    batch_independence,
    row_order,
    unseen_words,
    untagged_rows,
    better_than_chance,
)
RANKER = (*COMMON, held_out_scores, pairs_with_a_verifier)
MAPPER = (*RANKER, matches_without_words)
VERIFIER = (*COMMON, probabilities, judges_alone, keeps_its_precision)
