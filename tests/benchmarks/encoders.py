"""The pretrained encoders against transformers, and what ``import`` costs. Needs torch."""

import os
import shutil
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import torch
import transformers
from PIL import Image
from torch.nn.functional import normalize

from crossrank.core.parallel import blocks, map_parallel, thread_count
from crossrank.plugins.encoders.pretrained.dinov2 import Dinov2
from crossrank.plugins.encoders.pretrained.minilm import MiniLM
from crossrank.plugins.encoders.pretrained.siglip import Siglip
from crossrank.registry import import_dataset
from tests.benchmarks.support import SOURCES, command, print_table, seconds

ENCODERS = {"dinov2": Dinov2(), "siglip": Siglip(), "minilm": MiniLM()}
TIMED_PHOTOS = {"dinov2": 64, "siglip": 16}
LIBRARY = 20_000


def run(data):
    transformers.logging.set_verbosity_error()
    agreement(data)
    for name in TIMED_PHOTOS:
        speed(data, name)
    with tempfile.TemporaryDirectory() as work:
        large_photos(data, Path(work))
        second_runs(data, Path(work))


def column(data, source, name):
    return sorted(set(pyarrow.csv.read_csv(data / SOURCES[source])[name].drop_null().to_pylist()))


def sample(items, count):
    return np.random.default_rng(0).choice(items, count, replace=False).tolist()


def photos(data, source):
    return [str((data / SOURCES[source]).parent / path) for path in column(data, source, "path")]


def landscapes(data, count):
    """Photos of one shape, which transformers can take in batches."""
    chosen = sample(photos(data, "corel"), 3 * count)
    return [path for path in chosen if Image.open(path).size == (192, 128)][:count]


def ours(name, paths):
    return import_dataset(pa.table({"path": paths}), encoder=name).images.vectors


@cache
def peer(name, dtype=torch.float32):
    repository = ENCODERS[name].release.repository
    return transformers.AutoModel.from_pretrained(repository, dtype=dtype).eval()


@torch.inference_mode()
def peer_photos(name, paths, dtype=torch.float32):
    """Decoded in full and resized to the size that crossrank uses."""
    opened = [Image.open(path).convert("RGB") for path in paths]
    size = ENCODERS[name].prepare(opened[0].convert("1")).size
    pixels = np.stack([photo.resize(size, Image.Resampling.BICUBIC) for photo in opened])
    scaled, model = torch.from_numpy(pixels) / 255, peer(name, dtype)
    if name == "siglip":
        inputs = (2 * scaled - 1).permute(0, 3, 1, 2).to(dtype)
        return normalize(model.vision_model(inputs).pooler_output.float()).numpy()
    scaled = (scaled - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    tokens = model(scaled.permute(0, 3, 1, 2).to(dtype)).last_hidden_state.float()
    return torch.hstack([normalize(tokens[:, 0]), normalize(tokens[:, 1:].mean(1))]).numpy()


@torch.inference_mode()
def peer_texts(name, texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODERS[name].release.repository)
    if name == "siglip":
        ids = tokenizer(texts, padding="max_length", max_length=64, return_tensors="pt").input_ids
        return peer(name).text_model(ids).pooler_output.numpy()
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    tokens = peer(name)(**inputs).last_hidden_state
    return (tokens * inputs.attention_mask[..., None]).sum(1).numpy()


def cosines(found, expected):
    values = torch.cosine_similarity(torch.tensor(found), torch.tensor(expected))
    return [len(values), f"{values.mean():.4f}", f"{values.min():.4f}"]


def agreement(data):
    tags = sorted({tag for row in column(data, "corel", "tags") for tag in row.split(";")} - {""})
    texts = {"tags": sample(tags, 30), "captions": sample(column(data, "ucm", "caption"), 30)}
    rows = []
    for name in ("dinov2", "siglip"):
        for source in ("corel", "ucm"):
            paths = sample(photos(data, source), TIMED_PHOTOS[name] + 14)
            expected = np.vstack([peer_photos(name, [path]) for path in paths])
            rows.append([name, f"{source} photos", *cosines(ours(name, paths), expected)])
    for name in ("siglip", "minilm"):
        for kind, chosen in texts.items():
            found = ENCODERS[name].encode_texts(chosen)
            rows.append([name, kind, *cosines(found, peer_texts(name, chosen))])
    print_table("Cosine to transformers", ["encoder", "inputs", "count", "mean", "least"], rows)


def peer_rate(name, paths, dtype):
    """The better of batches on all cores and a single-threaded call a core."""
    encode, rates = partial(peer_photos, name, dtype=dtype), []
    encode(paths[:1])
    # Without bfloat16 instructions it is very slow, and a few photos will do.
    paths = paths if seconds(lambda: encode(paths[:1]), 1) < 0.4 else paths[: thread_count()]
    for threads, size, mapping in [(thread_count(), 16, map), (1, 1, map_parallel)]:
        torch.set_num_threads(threads)
        start = time.perf_counter()
        list(mapping(encode, [paths[rows] for rows in blocks(len(paths), size)]))
        rates.append(len(paths) / (time.perf_counter() - start))
    torch.set_num_threads(thread_count())
    return max(rates)


def speed(data, name):
    paths = landscapes(data, TIMED_PHOTOS[name])
    rate = len(paths) / seconds(lambda: ours(name, paths), 2)
    rows = [["crossrank", f"{rate:.1f}", ""]]
    for dtype in (torch.float32, torch.bfloat16):
        theirs = peer_rate(name, paths, dtype)
        rows.append([f"transformers, {dtype}", f"{theirs:.1f}", f"{rate / theirs:.1f}x"])
    print_table(f"{name}, with decoding", ["", "photos/s", "crossrank's lead"], rows)


def large_photos(data, work):
    """Mosaics of photos at their own size: as full of detail as a camera's file, or more."""
    small, folder = landscapes(data, 640), work / "large"
    mosaic = Image.new("RGB", (4240, 2832))
    for cell in range(23 * 23):
        mosaic.paste(Image.open(small[cell]), (cell % 23 * 192, cell // 23 * 128))
    folder.mkdir()
    rows, count = [], TIMED_PHOTOS["dinov2"]
    base = count / seconds(lambda: ours("dinov2", small[:count]), 2)
    for kind in ("progressive", "baseline"):
        mosaic.save(work / "one.jpg", quality=90, progressive=kind == "progressive")
        paths = [str(shutil.copy(work / "one.jpg", folder / f"{i}.jpg")) for i in range(count)]
        for number, path in enumerate(paths):
            with Path(path).open("ab") as file:
                file.write(bytes([number]))  # Else they are one photo, encoded once.
        rate = count / seconds(partial(ours, "dinov2", paths), 1)
        megabytes = Path(paths[0]).stat().st_size / 1e6
        rows.append([f"{kind}, {megabytes:.1f} MB", f"{rate:.1f}", f"{rate / base:.2f}"])
    print_table("dinov2 on 12-megapixel JPEGs", ["", "photos/s", "of small photos' rate"], rows)
    rows = [
        [name, round(command("import", folder, "-o", work / name, "--encoder", name, repeats=1)[1])]
        for name in TIMED_PHOTOS
    ]
    print_table("import of the 12-megapixel JPEGs", ["", "peak MB"], rows)


def second_runs(data, work):
    """A library of small photos. It repeats a few, so that the first import is quick."""
    folder, output = work / "library", work / "dataset"
    originals, extra = landscapes(data, 33)[:32], landscapes(data, 33)[32]
    folder.mkdir()
    for number in range(LIBRARY):
        (folder / str(number // 200)).mkdir(exist_ok=True)
        shutil.copy(originals[number % 32], folder / f"{number // 200}/{number}.jpg")
        if number == 31:
            import_dataset(folder, output)
    import_dataset(folder, output)
    os.sync()
    rows = [
        ["nothing changed, in Python", seconds(lambda: import_dataset(folder, output), 3), None]
    ]

    def measure(label, source, repeats=1):
        wall, peak = command("import", source, "-o", output, repeats=repeats)
        rows.append([label, wall, round(peak)])

    measure("nothing changed", folder, 3)
    shutil.copy(extra, folder / "new.jpg")
    measure("one new photo", folder)
    measure("the folder moved", folder.rename(work / "moved"))
    print_table(f"import again, {LIBRARY:,} photos, dinov2", ["", "seconds", "peak MB"], rows)
