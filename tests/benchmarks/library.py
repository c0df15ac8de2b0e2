"""The figures of docs/library.md: the Corel photos as somebody's partly tagged folder."""

import csv
import logging
import os
import random
import shutil
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import attrs
import numpy as np

from crossrank.plugins.library.index import Status
from crossrank.plugins.library.library import Library
from crossrank.plugins.library.similar import Similar
from crossrank.plugins.library.writing.sidecars import write_sidecars
from tests.benchmarks.support import command, print_table
from tests.library.support import readings, serving, xmp

PHOTOS, CLIENTS = 20_000, 8


def run(data):
    logging.getLogger("crossrank").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work, "photos")
        truth = copy_corel(data, folder)
        suggestions(folder, truth)
        teaching(folder, truth)
        round_trip(data, Path(work, "keywords"))
        grow(folder, truth)
        speed(folder)


def copy_corel(data, folder):
    """Each copied photo's true tags. Nothing but the pixels and the sidecars reaches the model."""
    shutil.copytree(data / "corel5k/images", folder / "images", copy_function=shutil.copyfile)
    for directory, _, _ in os.walk(folder):
        Path(directory).chmod(0o755)
    with (data / "corel5k/photos.csv").open() as file:
        return {
            row["path"]: set(filter(None, row["tags"].split(";"))) for row in csv.DictReader(file)
        }


def tag_a_sample(folder, truth, count, seed, without=frozenset()):
    for sidecar in folder.rglob("*.xmp"):
        sidecar.unlink()
    tagged = random.Random(seed).sample([path for path in truth if truth[path] - without], count)
    for path in tagged:
        (folder / f"{path}.xmp").write_bytes(xmp(sorted(truth[path] - without)))
    return set(tagged)


def suggestions(folder, truth):
    """Precision is of every suggestion. Recall is of the bare photos' tags that were seen twice."""
    rows = []
    for seed in range(5):
        tagged = tag_a_sample(folder, truth, 300, seed)
        library = Library(folder)
        gallery = library.update()
        paths = gallery.index.paths
        seen = Counter(tag for path in tagged for tag in truth[path])
        wanted = {(p, tag) for p in truth if p not in tagged for tag in truth[p] if seen[tag] > 1}
        suggested = gallery.with_status(Status.SUGGESTED)
        given = {(paths[row], tag) for row, tags in suggested.items() for tag, _ in tags}
        precision = np.mean([tag in truth[path] for path, tag in given])
        similar = Similar.of(library, gallery.index)
        alike = []
        for row in random.Random(seed).sample(range(len(paths)), 200):
            found = similar.to_row(row)
            alike += [
                bool(truth[paths[row]] & truth[paths[other]])
                for other in found.rows[: found.accepted]
            ]
        recall = len(given & wanted) / len(wanted)
        rows.append([gallery.index.fit.precision, precision, recall, np.mean(alike)])
    rows = [*([seed, *row] for seed, row in enumerate(rows)), ["mean", *np.mean(rows, axis=0)]]
    header = ["draw", "expected precision", "precision", "recall", "`--like` shares a tag"]
    print_table("Suggestions from 300 tagged photos", header, rows)


def teaching(folder, truth, seed=0):
    """Twenty tags that no keyword has, each taught by five examples and then by answering, from
    the true tags, for the first twenty photos of its queue in each round."""
    rng, counts = random.Random(seed), Counter(tag for tags in truth.values() for tag in tags)
    new = rng.sample(sorted(tag for tag, count in counts.items() if count >= 50), 20)
    tag_a_sample(folder, truth, 300, seed, frozenset(new))
    library, rows = Library(folder), []
    library.update()
    for tag in new:
        library.decide(rng.sample([path for path in truth if tag in truth[path]], 5), tag, True)
    for answered in range(0, 81, 20):
        gallery, right, first = library.update(), [], []
        for tag in new:
            queue = gallery.queue(tag)
            paths = [gallery.index.paths[row] for row in queue.rows]
            right += [tag in truth[path] for path in paths[: queue.accepted]]
            first += [tag in truth[path] for path in paths[:20]]
            for answer in (True, False):
                if chosen := [path for path in paths[:20] if (tag in truth[path]) == answer]:
                    library.decide(chosen, tag, answer)
        rows.append([answered, np.mean(first), len(right), np.mean(right) if right else None])
    library.decisions.file.unlink()
    header = ["answers a tag", "right among the queue's first 20", "suggestions", "their precision"]
    chance = np.mean([counts[tag] for tag in new]) / len(truth)
    print_table(f"Teaching new tags from five examples (chance {chance:.3f})", header, rows)


def round_trip(data, folder):
    """Real files from photo managers. Each takes one suggestion, which is then undone."""
    shutil.copytree(data / "keywords", folder, copy_function=shutil.copyfile)
    for directory, _, _ in os.walk(folder):
        Path(directory).chmod(0o755)
    library, before = Library(folder), readings(folder)
    gallery = library.update(encoder="grid")
    guesses = np.zeros(len(gallery.index.paths), gallery.index.guesses.dtype)
    guesses["row"], guesses["probability"], guesses["status"] = (
        range(len(guesses)),
        0.9,
        Status.SUGGESTED,
    )
    attrs.evolve(gallery.index, guesses=guesses).write(library.state.path / "index.npz")
    written = write_sidecars(library)
    changed = sum(reading != before.get(name) for name, reading in readings(folder).items())
    write_sidecars(library, undo=True)
    after = readings(folder)
    differing = sum(before.get(name) != after.get(name) for name in before.keys() | after.keys())
    header = ["files", "sidecars written", "differ after `--write`", "differ after `--undo`"]
    print_table("What exiftool reads", header, [[len(before), written.files, changed, differing]])


def grow(folder, truth):
    """Copy the photos until there are 20,000, 500 of them tagged."""
    tag_a_sample(folder, truth, 500, 0)
    paths = list(truth)
    for number in range(len(paths), PHOTOS):
        copy = folder / f"copy{number // len(paths)}" / paths[number % len(paths)]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / paths[number % len(paths)], copy)
    Library(folder).update()


def speed(folder):
    query = "sky AND (water OR tree) NOT people"
    rows = [
        ["`tag`, nothing changed", *command("tag", folder)],
        ["`find`", *command("find", folder, query)],
        ["`find --like`", *command("find", folder, "--like", "images/1000/1000.jpeg")],
    ]
    library = Library(folder)
    gallery = library.gallery()
    library.decide([gallery.index.paths[gallery.queue("sky").rows[0]]], "sky", True)
    rows.append(["`tag` after a decision", *command("tag", folder, repeats=1)])
    latencies = search_latencies(folder, list(gallery.tags.values()))
    rows.append(["`tag --write`", *command("tag", folder, "--write", repeats=1)])
    command("tag", folder, repeats=1)
    rows.append(["`tag`, with those sidecars", *command("tag", folder)])
    rows.append(["`find`, with those sidecars", *command("find", folder, query)])
    rows.append(["`tag --undo`", *command("tag", folder, "--undo", repeats=1)])
    rows = [[name, wall, round(memory)] for name, wall, memory in rows]
    print_table(f"Commands on {PHOTOS:,} photos", ["command", "seconds", "peak MB"], rows)
    header = ["median ms", "95th percentile ms"]
    print_table(
        f"API searches from {CLIENTS} clients", header, [np.percentile(latencies, [50, 95])]
    )


def search_latencies(folder, tags):
    def client(seed):
        rng, connection = random.Random(seed), HTTPConnection(urlsplit(address).netloc)
        times = []
        for _ in range(200):
            first, second = (f'"{tag}"' for tag in rng.sample(tags, 2))
            query = rng.choice(["sky", first, f"{first} OR {second}", f"water NOT {first}"])
            start = time.perf_counter()
            connection.request("GET", f"/api/search?{urlencode({'q': query})}")
            response = connection.getresponse()
            assert response.status == 200 and response.read()
            times.append(1000 * (time.perf_counter() - start))
        return times

    with serving(folder) as (_, address), ThreadPoolExecutor(CLIENTS) as clients:
        return np.concatenate(list(clients.map(client, range(CLIENTS))))
