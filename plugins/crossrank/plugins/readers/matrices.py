"""MATLAB and numpy archives, whose arrays the user names."""

import zipfile
from abc import abstractmethod
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
from scipy import sparse

from crossrank.core import CrossrankError, Floats, Reader, did_you_mean, first_few, setting

_ROLES = ("image", "text", "tags", "category")


@attrs.frozen
class Matrices(Reader):
    image: str | None = setting(None, "The array of image vectors, a row for each document.")
    text: str | None = setting(None, "The array of text vectors.")
    tags: str | None = setting(None, "The array with a column for each word; above 0 is yes.")
    category: str | None = setting(None, "The array of categories: values, or one-hot rows.")
    words: str | None = setting(None, "The array that names the columns of tags.")
    test_image: str | None = setting(None, "As image, for the test split.")
    test_text: str | None = setting(None, "As text, for the test split.")
    test_tags: str | None = setting(None, "As tags, for the test split.")
    test_category: str | None = setting(None, "As category, for the test split.")

    @abstractmethod
    def load(self, source: Path) -> dict[str, Any]: ...

    def read(self, source: Path) -> pa.Table:
        arrays = self.load(source)
        listing = first_few((f"{name} {array.shape}" for name, array in arrays.items()), 20)
        named = {role: name for role, name in attrs.asdict(self).items() if name}
        if not self.image:
            raise CrossrankError(
                f"{source} holds {listing or 'no arrays'}. Name them, as in --reader "
                f"{type(self).__name__.lower()}:image=A,text=B,test_image=C,test_text=D."
            )
        for name in named.values():
            if name not in arrays:
                raise CrossrankError(
                    f"{source} has no array {name!r}.{did_you_mean(name, arrays)} It holds "
                    f"{listing}."
                )
        train = {role: named[role] for role in _ROLES if role in named}
        test = {role: named[f"test_{role}"] for role in _ROLES if f"test_{role}" in named}
        for role in sorted(train.keys() ^ test.keys()) if test else []:
            raise CrossrankError(f"{source}: name both {role} and test_{role}, or neither.")
        splits = {"train": train, "test": test} if test else {None: train}
        rows = [
            row | {"split": split}
            for split, names in splits.items()
            for row in self._rows(arrays, names, source)
        ]
        return pa.Table.from_pylist(rows)

    def _rows(
        self, arrays: dict[str, Any], names: dict[str, str], source: Path
    ) -> list[dict[str, Any]]:
        count = arrays[names["image"]].shape[:1]
        columns: dict[str, list[Any]] = {}
        for role, name in names.items():
            array = arrays[name].toarray() if sparse.issparse(arrays[name]) else arrays[name]
            if role == "category" and array.size == max(array.shape, default=0):
                array = array.ravel()
            elif array.dtype.kind not in "biuf" or array.ndim not in (
                (2, 3) if role == "image" else (2,)
            ):
                raise CrossrankError(
                    f"{source}: {name} is {array.dtype} {array.shape}, not a matrix of numbers."
                )
            if array.shape[:1] != count:
                raise CrossrankError(
                    f"{source}: {name} has {len(array):,} rows but {names['image']} has "
                    f"{count[0]:,}, "
                    "so some are unpaired. Each needs a row for each document; transpose columns."
                )
            words = _texts(arrays[self.words]) if self.words else None
            if role == "tags" and words and len(words) != array.shape[1]:
                raise CrossrankError(
                    f"{source}: {self.words} has {len(words)} words for {array.shape[1]} columns "
                    f"of {name}."
                )
            columns |= _columns(role, array, words)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _columns(role: str, array: Floats, words: list[str] | None) -> dict[str, list[Any]]:
    if role == "category":
        return {role: _texts(array if array.ndim == 1 else array.argmax(axis=1))}
    if role == "tags":
        names = np.array(words or [str(column) for column in range(array.shape[1])], object)
        known = ~np.isnan(array.astype(float))
        return {
            "tags": [list(names[row > 0]) for row in array],
            "tags_complete": known.all(axis=1).tolist(),
            "rejected_tags": [
                None if k.all() else list(names[row <= 0])
                for row, k in zip(array, known, strict=True)
            ],
        }
    vectors = array.astype(np.float32)
    return (
        {"regions": [list(bag) for bag in vectors]}
        if array.ndim == 3
        else {f"{role}_vector": list(vectors)}
    )


def _texts(array: Any) -> list[str]:
    """MATLAB wraps each string of a cell array in an array of its own."""
    values = (np.ravel(cell)[0].item() if np.size(cell) else "" for cell in array.ravel())
    return [value.decode() if isinstance(value, bytes) else str(value).strip() for value in values]


@attrs.frozen
class Mat(Matrices):
    """A MATLAB file (up to version 7.2), with its arrays named as settings."""

    suffixes = (".mat",)

    def load(self, source: Path) -> dict[str, Any]:
        from scipy.io import loadmat  # Slow to import, and every import asks every reader.

        try:
            arrays = loadmat(source)
        except NotImplementedError:
            raise CrossrankError(f"{source} is a version 7.3 MAT file. Save it with -v7.") from None
        except Exception as error:  # scipy raises many kinds on damaged files.
            raise CrossrankError(f"{source} is damaged or not a MAT file: {error}.") from None
        return {name: array for name, array in arrays.items() if not name.startswith("__")}


@attrs.frozen
class Npz(Matrices):
    """A numpy archive, with its arrays named as settings."""

    suffixes = (".npz",)

    def load(self, source: Path) -> dict[str, Any]:
        try:
            with np.load(source, allow_pickle=False) as archive:
                return dict(archive)
        except (ValueError, TypeError, EOFError, zipfile.BadZipFile):
            raise CrossrankError(
                f"{source} is not a whole npz archive of plain arrays. Pickled objects are not "
                "read."
            ) from None
