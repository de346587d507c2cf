"""Flattens Arrow's nested columns into plain ones."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse_engine.datasets.source import Budget, fault, unique_names
from viewfuse_engine.datasets.tables import spelling


def flattened(columns: Iterable[tuple[str, Any]], file: str, budget: Budget) -> dict[str, Any]:
    flat = [pair for name, column in columns for pair in _flatten(spelling.clean(name), column, file, budget)]
    names = unique_names(name or f"Unnamed: {j}" for j, (name, _) in enumerate(flat))
    return {name: column for name, (_, column) in zip(names, flat, strict=True)}


def _flatten(name: str, column: Any, file: str, budget: Budget) -> Iterator[tuple[str, Any]]:
    kind = column.type
    if pa.types.is_struct(kind):
        for field, child in zip(kind, column.flatten(), strict=True):
            yield from _flatten(f"{name}.{field.name}", child, file, budget)
    elif not (pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)):
        yield name, column
    elif pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type):
        yield from _vector(name, column, file, budget)
    elif pa.types.is_nested(kind.value_type):
        yield name, column
    else:
        yield name, pc.binary_join(column.cast(pa.list_(pa.string())), "; ")


def _vector(name: str, column: Any, file: str, budget: Budget) -> Iterator[tuple[str, Any]]:
    """An embedding: a column for each of its places. An empty list is a missing one."""
    lengths = np.asarray(pc.list_value_length(column).fill_null(0))
    filled = np.flatnonzero(lengths)
    width = int(lengths[filled[0]]) if len(filled) else 0
    if len(odd := filled[lengths[filled] != width]):
        text = f"a list of {lengths[odd[0]]} numbers, where the first has {width}. They must be equally long."
        raise fault("malformed_row", file, text, int(odd[0]) + 1, name)
    budget.check_shape(0, width, file)
    budget.allow(8 * width * len(column), file)
    given = pc.list_flatten(column).to_numpy(zero_copy_only=False)
    places = np.full((width, len(column)), np.nan, np.result_type(given.dtype, np.float32))
    places[:, filled] = given.reshape(len(filled), width).T
    for j, place in enumerate(places):
        yield f"{name}.{j}", pa.array(place)
