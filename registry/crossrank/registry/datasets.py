"""Making and opening datasets."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import attrs
import pyarrow as pa

from crossrank.core import (
    CrossrankError,
    Dataset,
    Encoder,
    ImageEncoder,
    Model,
    Reader,
    TextEncoder,
    store,
)
from crossrank.core.data.images import IMAGE_VIEWS
from crossrank.core.importing.encoding import Photos, encode_captions
from crossrank.core.importing.frames import frame_table
from crossrank.core.importing.headers import naming
from crossrank.core.importing.incremental import encode_in_memory, encode_into, stored_dataset
from crossrank.core.importing.rows import check_rows
from crossrank.core.parallel import spreading
from crossrank.registry import defaults
from crossrank.registry.building import choose, settings_class
from crossrank.registry.discovery import Registry, installed
from crossrank.registry.specs import parse_spec, split_spec

log = logging.getLogger("crossrank")


def import_dataset(
    source: str | Path | pa.Table,
    output: str | Path | None = None,
    *,
    encoder: str | Encoder | None = None,
    text_encoder: str | Encoder | None = None,
    reader: str | Reader | None = None,
    tag_separator: str | None = None,
    columns: Mapping[str, str] | None = None,
    executor: Executor | None = None,
    registry: Registry | None = None,
) -> Dataset:
    """Read a table or a folder of photos, and store it at ``output`` or else keep it in memory.

    Photos are encoded unless the table brings image vectors and no ``encoder`` is named. Vectors
    already at ``output``, or left by an interrupted run, are kept for photos whose bytes are the
    same. If nothing changed, nothing is written. ``columns`` names headers: {"path": "Datei"}.
    """
    registry = registry or installed()
    if output is not None:
        store.check_target(Path(output), "dataset")
    images = None if encoder is None else _encoder(registry, encoder, "photos")
    texts = None if text_encoder is None else _encoder(registry, text_encoder, "text")
    with naming(columns or {}):
        if isinstance(source, str | Path):
            path = Path(source)
            table, name = _read(registry, path, reader), str(path)
            folder = path if path.is_dir() else path.parent
        else:
            table, name, folder = frame_table(source), "the table", Path.cwd()
        dataset, origin = check_rows(table, name, folder, tag_separator)
    if not images and not any(dataset.has(view) for view in IMAGE_VIEWS):
        images = _encoder(registry, defaults.ENCODER, "photos")
    earlier = stored_dataset(Path(output)) if output is not None and (images or texts) else None
    if texts:
        dataset = encode_captions(dataset, *texts, earlier)
    if not images:
        dataset = dataset if output is None else dataset.save(output)
    else:
        photos = Photos.of(dataset, origin, *images)
        with spreading(executor):
            dataset = (
                encode_into(photos, Path(output), earlier) if output else encode_in_memory(photos)
            )
    return load_dataset(dataset, registry=registry)


def load_dataset(source: Dataset | str | Path, *, registry: Registry | None = None) -> Dataset:
    """Map a dataset folder into memory. Its encoders are built only if text needs them."""
    dataset = source if isinstance(source, Dataset) else Dataset.open(source)

    def build(spec: str) -> Encoder | None:
        plugins = registry or installed()
        # Vectors outlive the plugin that made them; only their text side is then lost.
        known = all(plugins.get("encoder", parse_spec(part)[0]) for part in split_spec(spec))
        return choose(plugins, "encoder", spec).settings if known else None

    return dataset if dataset.build_encoder else attrs.evolve(dataset, build_encoder=build)


def load_photos(
    paths: Sequence[str | Path], model: Model, *, registry: Registry | None = None
) -> Dataset:
    """Photo files, and the photos in folders, encoded as ``model`` needs them."""
    registry = registry or installed()
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise CrossrankError(f"{path} does not exist.")
        inside = _read(registry, path, None)["path"].to_pylist() if path.is_dir() else [""]
        files += [(path / name).as_posix() for name in inside]
    views = model.fitted.views
    encoder = next(views[view].encoder for view in IMAGE_VIEWS if view in views)
    if encoder is None:
        raise CrossrankError(
            "This model was fitted on supplied vectors, so it cannot read photos. "
            "Give it a dataset of the same kind of vectors."
        )
    return import_dataset(pa.table({"path": files}), encoder=encoder, registry=registry)


def _encoder(registry: Registry, wanted: str | Encoder, inputs: str) -> tuple[Any, str]:
    choice = choose(registry, "encoder", wanted)
    if not isinstance(choice.settings, ImageEncoder if inputs == "photos" else TextEncoder):
        raise CrossrankError(f"The encoder {choice.name!r} does not encode {inputs}.")
    return choice.settings, choice.spec


def _read(registry: Registry, source: Path, wanted: str | Reader | None) -> pa.Table:
    if not source.exists():
        raise CrossrankError(f"{source} does not exist.")
    if kind := store.stored_kind(source):
        raise CrossrankError(f"{source} is already a crossrank {kind}.")
    reader: Reader = choose(registry, "reader", wanted or _claimant(registry, source)).settings
    try:
        return reader.read(source)
    except pa.ArrowException as error:
        raise CrossrankError(f"{source} is damaged or in another format: {error}") from None


def _claimant(registry: Registry, source: Path) -> str:
    suffixes: list[str] = []
    for entry in registry.entries("reader"):
        try:
            reader = settings_class(entry)
        except CrossrankError as error:
            log.warning("%s", error)
            continue
        if reader.claims(source):
            return entry.name
        suffixes += reader.suffixes
    raise CrossrankError(
        f"No reader takes {source}. Import a folder of photos or a table "
        f"({', '.join(sorted(suffixes))}), or name a reader with --reader."
    )
