"""Whether accepted tags on new photos are right at the promised rate, over random draws."""

import random
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image, ImageEnhance

from crossrank.core import Dataset
from crossrank.core.retrieval.fitted import training_rows, training_set
from crossrank.core.retrieval.fitting import fit_held_out
from crossrank.core.retrieval.recipe import pair
from crossrank.registry import defaults, import_dataset
from crossrank.registry.building import choose
from crossrank.registry.discovery import installed
from tests.benchmarks.support import dataset, print_table

TARGETS, DRAWS, BURSTS = (0.6, 0.7, 0.8, 0.9), 20, 900
COLUMNS = ["tags", "image_vector", "regions"]


def accepted_on(new, known, views, targets, seed):
    """The default pipeline's accepted words and the truth on ``new``, for each target."""
    data = Dataset(known, views)
    vocabulary, train = training_set(data, training_rows(data, maps=False), seed)
    ranker, verifier = (
        choose(installed(), *choice).settings
        for choice in [("ranker", defaults.RANKER), ("verifier", defaults.VERIFIER)]
    )
    model, ranked = fit_held_out(ranker, train)
    test = Dataset(new, views)
    truth = test.labels(vocabulary).yes.toarray() > 0
    for target in targets:
        yield (
            vocabulary,
            pair(model, verifier, train, ranked, target).judge_words(test.images).accepted,
            truth,
        )


def rates(new, known, views, targets, seed):
    """Precision, NaN if nothing was accepted, and the recall of all the new photos' tags."""
    tags = len(new["tags"].combine_chunks().flatten())
    return [
        ((accepted & truth).sum() / (accepted.sum() or np.nan), (accepted & truth).sum() / tags)
        for _, accepted, truth in accepted_on(new, known, views, targets, seed)
    ]


def row(name, draws, targets=TARGETS):
    cells = []
    for target, (precision, recall) in zip(targets, np.transpose(draws, (1, 2, 0)), strict=True):
        kept = np.count_nonzero(~(precision < target - 0.03))
        mean = f"{np.nanmean(precision):.3f}" if np.isfinite(precision).any() else "none"
        cells.append(f"{kept}/{len(draws)}; {mean}; {recall.mean():.2f}")
    return [name, *cells]


def burst_copies(corel, encoder):
    """Two cropped, shifted and re-exposed copies of some photos: (their rows, the copies)."""
    rng = random.Random(0)
    rows = rng.sample(list(corel.rows("train")), BURSTS)
    with tempfile.TemporaryDirectory() as work:
        paths = []
        for path in corel.table["path"].take(rows).to_pylist():
            photo = Image.open(path).convert("RGB")
            for _ in range(2):
                share = rng.uniform(0.75, 0.95)
                x, y = (rng.uniform(0, 1 - share) * side for side in photo.size)
                crop = photo.crop((x, y, x + share * photo.width, y + share * photo.height))
                paths.append(str(Path(work, f"{len(paths)}.jpg")))
                ImageEnhance.Brightness(crop.resize(photo.size)).enhance(
                    rng.uniform(0.75, 1.25)
                ).save(paths[-1], quality=90)
        return np.array(rows), import_dataset(pa.table({"path": paths}), encoder=encoder)


def random_draws(corel, size, draws=DRAWS):
    table = corel.table.select(COLUMNS).filter(corel.table["tags"].is_valid())
    for seed in range(draws):
        order = np.random.default_rng(seed).permutation(len(table))
        yield rates(table.take(order[size:]), table.take(order[:size]), corel.views, TARGETS, seed)


def burst_draws(corel, rows, copies, size, draws=DRAWS):
    table = corel.table.select(COLUMNS)
    tags = table["tags"].take(np.repeat(rows, 2))
    extra = copies.table.append_column("tags", tags).select(COLUMNS)
    for seed in range(draws):
        chosen = np.random.default_rng(seed).permutation(len(rows))[:size]
        known = pa.concat_tables(
            [table.take(rows[chosen]), extra.take([*2 * chosen, *2 * chosen + 1])]
        )
        new = table.take(np.setdiff1d(corel.rows(), rows[chosen]))
        yield rates(new.filter(new["tags"].is_valid()), known, corel.views, TARGETS, seed)


def shifted_draws(corel, size, categories=10, draws=DRAWS):
    """``size`` tagged photos from a few categories; all other photos are untagged rows."""
    tagged = corel.table["tags"].is_valid()
    table, codes = corel.table.select(COLUMNS).filter(tagged), corel.codes("category")[tagged]
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        chosen = rng.permutation(np.flatnonzero(np.isin(codes, rng.permutation(50)[:categories])))[
            :size
        ]
        new = table.take(np.setdiff1d(np.arange(len(table)), chosen))
        known = pa.concat_tables(
            [table.take(chosen), new.drop_columns("tags")], promote_options="default"
        )
        yield rates(new, known, corel.views, TARGETS, seed)


def planted_tags(corel, size):
    """Accepted cells of a year on 85% of photos and a camera on 40%, both given at random."""
    rng, table = np.random.default_rng(0), corel.table.select(COLUMNS)
    tags = [
        (own or []) + ["2019"] * (rng.random() < 0.85) + ["nikon"] * (rng.random() < 0.4)
        for own in table["tags"].to_pylist()
    ]
    table = table.set_column(0, "tags", pa.array(tags)).take(rng.permutation(len(table)))
    found = accepted_on(table[size:], table[:size], corel.views, TARGETS, 0)
    return [
        int(accepted[:, [words.column("2019"), words.column("nikon")]].sum())
        for words, accepted, _ in found
    ]


def run(data):
    corel = dataset(data, "corel", "dinov2")
    bursts = burst_copies(corel, "dinov2")
    rows = [row(f"{size:,} photos", list(random_draws(corel, size))) for size in (300, 4500)]
    rows += [
        row(f"{size} bursts of three", list(burst_draws(corel, *bursts, size)))
        for size in (300, 900)
    ]
    rows += [
        row(f"{size} photos of 10 categories", list(shifted_draws(corel, size)))
        for size in (300, 900)
    ]
    rows += [
        row(
            "300 photos of all categories, beside untagged ones",
            list(shifted_draws(corel, 300, 50)),
        )
    ]
    rows += [
        [f"Planted tags accepted, {size:,} photos", *planted_tags(corel, size)]
        for size in (300, 4500)
    ]
    print_table(
        "Draws within 0.03 of the target; mean precision; mean recall", ["Tagged", *TARGETS], rows
    )
