"""A photo folder and its state: what ``tag``, ``find`` and ``serve`` each call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from crossrank.core import CrossrankError, word_key
from crossrank.plugins.library.decisions import Decisions
from crossrank.plugins.library.files.record import clean_tag
from crossrank.plugins.library.files.walk import Listing, list_photos, stamp
from crossrank.plugins.library.gallery import Gallery
from crossrank.plugins.library.index import Index, Status, digest, installation
from crossrank.plugins.library.state import Options, StateFolder

MAX_TAG_CHARACTERS = 200
_SAMPLED_PHOTOS = 8


class Library:
    """Several threads and processes may use one library at once."""

    def __init__(self, folder: str | Path, state: str | Path | None = None) -> None:
        self.folder = Path(folder).resolve()
        if not self.folder.is_dir():
            problem = "is not a folder" if self.folder.exists() else "does not exist"
            raise CrossrankError(f"{folder} {problem}. Name the folder that holds your photos.")
        self.state = StateFolder.locate(self.folder, None if state is None else Path(state))
        self.state.options()
        self.decisions = Decisions(self.state.path / "decisions.sqlite", self.folder)
        self._file = self.state.path / "index.npz"
        self._index: tuple[str, Index | None] = "", None
        self._gallery: tuple[object, Gallery | None] = None, None

    def index(self) -> Index | None:
        """The stored index, which is read again only if it has been replaced."""
        seen = stamp(self._file.stat()) if self._file.exists() else ""
        if seen != self._index[0]:
            self._index = seen, Index.read(self._file)
        return self._index[1]

    def gallery(self) -> Gallery:
        """The stored index and the latest decisions, with no look at the photo folder."""
        index = self.index()
        if index is None:
            return self.update()
        revision = self.decisions.revision()
        seen, gallery = self._gallery
        if gallery is None or gallery.index is not index or seen != revision:
            gallery = Gallery(index, self.decisions.all())
            self._gallery = revision, gallery
        return gallery

    def update(self, *, need_tags: bool = False, **changes: Any) -> Gallery:
        """Bring the index up to date with the folder, the decisions and ``changes`` to the
        ``Options``, which are remembered. With nothing to do, no numerical code is loaded."""
        if not self._current(changes, need_tags)[2]:
            from crossrank.plugins.library.indexing import build_index

            with self.state.locked():
                # Whoever held the lock may have done the work, or changed sidecars.
                options, (listing, inputs), fresh = self._current(changes, need_tags)
                if not fresh:
                    index = build_index(
                        *(self.state, options, listing, self.decisions),
                        *(self.index(), inputs, need_tags),
                    )
                    step = -(-len(index.paths) // _SAMPLED_PHOTOS)
                    self.state.remember(options, index.paths[::step])
                    index.write(self._file)
        return self.gallery()

    def decide(self, paths: Sequence[str], tag: str, accepted: bool) -> str:
        """Record a yes or no for one tag on some photos, and return the tag's usual spelling."""
        gallery, typed = self.gallery(), " ".join(tag.split())
        if not word_key(typed) or len(typed) > MAX_TAG_CHARACTERS or clean_tag(typed) != typed:
            raise CrossrankError(
                f"A tag is 1 to {MAX_TAG_CHARACTERS} characters, none a control character."
            )
        if not paths:
            raise CrossrankError("A decision needs at least one photo.")
        status = gallery.column(word_key(typed))[1]
        for path in paths:
            if status[gallery.row(path)] == Status.OWN and not accepted:
                raise CrossrankError(
                    f"{typed!r} is your own keyword on {path}. Remove it in your photo manager."
                )
        spelled = gallery.tags.get(word_key(typed), typed)
        self.decisions.add(paths, spelled, accepted)
        return spelled

    def is_trained(self) -> bool:
        """Whether the model has learned from every decision."""
        return self.gallery().index.inputs.endswith(f":{self.decisions.revision()}")

    def _current(
        self, changes: dict[str, Any], need_tags: bool
    ) -> tuple[Options, tuple[Listing, str], bool]:
        """The options, the folder's files and a digest of both, and whether the index has them."""
        if changes.get("labels"):
            table = Path(changes["labels"]).resolve()
            inside = table.is_relative_to(self.folder)
            changes = changes | {"labels": str(table.relative_to(self.folder) if inside else table)}
        options = attrs.evolve(self.state.options(), **changes)
        labels = self.folder / options.labels if options.labels else None
        if labels and not labels.exists():
            raise CrossrankError(
                f"The labels table {labels} does not exist. Name it with 'crossrank tag --labels "
                "TABLE', or go on without it by --labels ''."
            )
        listing = list_photos(self.folder)
        files = "\0".join([p.path + p.stamp + p.others_stamp for p in listing.photos])
        parts = files, listing.problems, attrs.astuple(options), labels and stamp(labels.stat())
        inputs = f"{digest(*parts, installation())}:{self.decisions.revision()}"
        index = self.index()
        fresh = index is not None and index.inputs == inputs and bool(index.words or not need_tags)
        return options, (listing, inputs), fresh
