"""Where a model's files come from: its publisher on the Hugging Face Hub, or a folder."""

import hashlib
import json
import logging
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import attrs

from crossrank.core import CrossrankError, Encoder, ImageEncoder, setting

log = logging.getLogger("crossrank")

WEIGHTS = "model.safetensors"
# Raise this when a change to a graph or to preprocessing moves the vectors.
_VERSION = 1


@attrs.frozen
class Release:
    """One commit of a model on the Hub, and how the SHA-256 of its weights begins."""

    repository: str
    commit: str
    digest: str
    megabytes: int


@attrs.frozen
class Layout:
    """What a checkpoint calls the layers of a transformer block."""

    blocks: str
    qkv: tuple[str, str, str]
    out: str
    norms: tuple[str, str]
    fc1: str = "mlp.fc1"
    fc2: str = "mlp.fc2"
    scales: tuple[str | None, str | None] = (None, None)
    norm_first: bool = True


@attrs.frozen
class Pretrained(Encoder):
    release: ClassVar[Release]

    path: str | None = setting(None, "A folder with the model's files; auto downloads them once.")

    def __attrs_post_init__(self) -> None:
        # The spec is stored with datasets and models, which are used from other folders.
        if self.path is not None:
            object.__setattr__(self, "path", str(Path(self.path).expanduser().absolute()))

    def fingerprint(self) -> str:
        """The same on every machine, and for a folder that holds the publisher's weights."""
        if self.path is None:
            return f"{self.release.digest}-{_VERSION}"
        weights = self.file(WEIGHTS)
        status = weights.stat()
        return f"{_digest(weights, status.st_size, status.st_mtime_ns)}-{_VERSION}"

    def config(self) -> dict[str, Any]:
        file = self.file("config.json")
        try:
            return dict(json.loads(file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise self.unusable(file, error) from None

    def file(self, name: str) -> Path:
        if self.path is None:
            return _download(self.release, name, isinstance(self, ImageEncoder))
        if not (file := Path(self.path, name)).is_file():
            raise CrossrankError(
                f"No {name} in {self.path}. path= names a folder with the files of "
                f"{self.release.repository}."
            )
        return file

    def unusable(self, file: Path, error: Exception) -> CrossrankError:
        return CrossrankError(
            f"{file} is damaged or not from a model like {self.release.repository} "
            f"({_first_line(error)}). Delete it and fetch it again."
        )


@cache
def _digest(file: Path, size: int, modified: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:12]


@cache
def _download(release: Release, name: str, for_photos: bool) -> Path:
    import huggingface_hub as hub  # Slow to import.

    cached = hub.try_to_load_from_cache(release.repository, name, revision=release.commit)
    if isinstance(cached, str):
        return Path(cached)
    if name == WEIGHTS:
        log.info("Downloading %s (%d MB), once.", release.repository, release.megabytes)
    try:
        # With no network this fails at once, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(release.repository, name, revision=release.commit))
        return Path(hub.hf_hub_download(release.repository, name, revision=release.commit))
    except Exception as error:  # The Hub's client raises its own kinds and its HTTP library's.
        instead = ", or use --encoder grid, which needs no download" if for_photos else ""
        raise CrossrankError(
            f"Cannot download {name} of {release.repository} ({type(error).__name__}). Connect "
            f"to the network once, or give the encoder a folder of its files as path=DIR{instead}."
        ) from None


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200]
