"""Saving without pickle: an attrs object becomes plain JSON and a list of arrays."""

import json
from hashlib import sha256
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from crossrank.core.arrays import Floats
from crossrank.core.errors import CrossrankError

_CLASSES: dict[str, type["State"]] = {}


class State:
    """Base of the attrs classes that a model may hold.

    Fields may be arrays, sparse arrays, numbers, strings, None, tuples, lists, dicts and other
    ``State`` objects. A class is stored under its top-level package and its name, so it may move
    between modules but not be renamed. Loading only looks among classes already defined.
    """

    __slots__ = ()

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        other = _CLASSES.get(_stored_name(cls), cls)
        if other.__module__ != cls.__module__:
            raise CrossrankError(
                f"{cls.__module__} and {other.__module__} both define {cls.__qualname__}. "
                "Saved classes need different names within one package."
            )
        _CLASSES[_stored_name(cls)] = cls


def _stored_name(cls: type) -> str:
    return f"{cls.__module__.partition('.')[0]}.{cls.__qualname__}"


def pack(value: object, arrays: list[Floats]) -> Any:
    """``value`` as JSON. Its arrays are appended to ``arrays`` and referred to by position."""
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if not value.dtype.hasobject:
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case list():
            return [pack(item, arrays) for item in value]
        case tuple():
            return {"tuple": pack(list(value), arrays)}
        case dict():
            return {"dict": [pack(list(pair), arrays) for pair in value.items()]}
        case sparse.sparray():
            rows = sparse.csr_array(value)
            return {"sparse": pack([(rows.data, rows.indices, rows.indptr), rows.shape], arrays)}
        case State() if attrs.has(cls := type(value)) and _stored_name(cls) in _CLASSES:
            fields = {f.alias: pack(getattr(value, f.name), arrays) for f in attrs.fields(cls)}
            return {"class": _stored_name(cls), "fields": fields}
    raise CrossrankError(
        f"A model cannot save a {type(value).__qualname__}. Its fields may hold numeric arrays, "
        "numbers, strings, lists, dicts and attrs classes derived from crossrank.core.State."
    )


def unpack(value: Any, arrays: list[Floats]) -> Any:
    """The inverse of ``pack``."""
    match value:
        case list():
            return [unpack(item, arrays) for item in value]
        case {"array": position}:
            return arrays[position]
        case {"tuple": items}:
            return tuple(unpack(items, arrays))
        case {"dict": pairs}:
            return dict(unpack(pairs, arrays))
        case {"sparse": parts}:
            return sparse.csr_array(*unpack(parts, arrays))
        case {"class": name, "fields": fields}:
            values = {key: unpack(item, arrays) for key, item in fields.items()}
            try:
                return _CLASSES[name](**values)
            except (KeyError, TypeError) as error:
                raise CrossrankError(
                    f"The installed plugins cannot rebuild the model's {name}. Install the "
                    "versions that its manifest.json lists, or fit it again."
                ) from error
    return value


def digest(value: object) -> str:
    """A hash of all that would be saved."""
    arrays: list[Floats] = []
    found = sha256(json.dumps(pack(value, arrays)).encode())
    for array in arrays:
        found.update(np.ascontiguousarray(array).data)
    return found.hexdigest()
