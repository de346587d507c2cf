"""Saves trees of dataclasses and arrays as JSON, safetensors and .npy. Nothing is pickled."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import orjson
import safetensors.numpy
import scipy.sparse as sp

FORMAT_VERSION = 1
# Larger arrays get a file of their own, so that they can be memory-mapped.
OWN_FILE_BYTES = 1 << 20

T = TypeVar("T")
_classes: dict[str, type[Any]] = {}
_tags: dict[type[Any], str] = {}


def storable(tag: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass be saved. The tag and the names of its `init` fields are part of the stored format."""

    def register(cls: type[T]) -> type[T]:
        _classes[tag], _tags[cls] = cls, tag
        return cls

    return register


def save(value: object, folder: Path, name: str) -> None:
    """Write files called `name`.* into `folder`. Tuples come back as lists; dict keys must be text."""
    arrays: list[np.ndarray[Any, Any]] = []
    tree = _encode(value, arrays)
    small = {}
    for number, array in enumerate(arrays):
        if array.nbytes > OWN_FILE_BYTES:
            np.save(folder / f"{name}.{number}.npy", array, allow_pickle=False)
        else:
            small[str(number)] = np.asarray(array, order="C")
    (folder / f"{name}.safetensors").write_bytes(safetensors.numpy.save(small))
    (folder / f"{name}.json").write_bytes(orjson.dumps({"format_version": FORMAT_VERSION, "value": tree}))


def load(folder: Path, name: str) -> Any:
    """Read what `save` wrote. Large arrays are memory-mapped, copy on write."""
    document = orjson.loads((folder / f"{name}.json").read_bytes())
    if document["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {document['format_version']}: upgrade Viewfuse to read it"
        )
    small = safetensors.numpy.load_file(folder / f"{name}.safetensors")

    def array(number: int) -> np.ndarray[Any, Any]:
        if str(number) in small:
            return small[str(number)]
        # Not read-only: numba would compile every kernel a second time for read-only arrays.
        return np.asarray(np.load(folder / f"{name}.{number}.npy", mmap_mode="c"))

    return _decode(document["value"], array)


def _encode(value: Any, arrays: list[np.ndarray[Any, Any]]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, sp.csr_array):
        return {"csr": _encode([value.data, value.indices, value.indptr, value.shape], arrays)}
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    fields = {f.name: _encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value) if f.init}
    return {"object": [_tags[type(value)], fields]}


def _decode(node: Any, array: Callable[[int], np.ndarray[Any, Any]]) -> Any:
    match node:
        case list():
            return [_decode(item, array) for item in node]
        case {"float": text}:
            return float(text)
        case {"array": number}:
            return array(number)
        case {"csr": parts}:
            *buffers, shape = _decode(parts, array)
            return sp.csr_array(tuple(buffers), shape=tuple(shape))
        case {"dict": items}:
            return {key: _decode(item, array) for key, item in items.items()}
        case {"object": [tag, fields]}:
            return _classes[tag](**{key: _decode(item, array) for key, item in fields.items()})
    return node
