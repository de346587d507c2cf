"""Stacks the parts of one view as rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from viewfuse_engine.datasets.source import Grid, Labels, Locate, Source, Table, fault, listed
from viewfuse_engine.datasets.tables import cells


def stacked(sources: Sequence[Any]) -> Source:
    first = sources[0]
    if len(sources) == 1:
        return first
    for other in sources:
        if type(other) is not type(first) or (other.ids is None) != (first.ids is None):
            raise _unlike(first, other, "it is another kind of file")
    ids = None if first.ids is None else pa.concat_arrays([cells.as_text(source.ids) for source in sources])
    if isinstance(first, Labels):
        return replace(first, ids=ids, values=pa.concat_arrays([cells.as_text(s.values) for s in sources]))
    whole = _tables(sources) if isinstance(first, Table) else _grids(sources)
    return replace(
        whole, ids=ids, locate=_locator(sources), notes=[*first.notes, f"{len(sources)} parts stacked"]
    )


def _tables(tables: Sequence[Table]) -> Table:
    first = tables[0]
    for other in tables:
        if odd := set(first.columns) ^ set(other.columns):
            raise _unlike(first, other, f"only one of them has the columns {listed(sorted(odd))}")
    filled = [table for table in tables if table.shape[0]] or tables
    columns = {name: _chained([table.columns[name] for table in filled]) for name in first.columns}
    return replace(first, columns=columns)


def _chained(parts: list[Any]) -> pa.ChunkedArray:
    kinds = {part.type for part in parts} - {pa.null()}
    if len(kinds) > 1 and all(cells.is_number(part) or part.type == pa.null() for part in parts):
        kinds = {pa.int64() if all(map(pa.types.is_integer, kinds)) else pa.float64()}
    if len(kinds) > 1:
        parts, kinds = list(map(cells.as_text, parts)), {pa.string()}
    kind = kinds.pop() if kinds else pa.null()
    parts = [part.cast(kind, safe=False) for part in parts]
    return pa.chunked_array([chunk for part in parts for chunk in getattr(part, "chunks", [part])], kind)


def _grids(grids: Sequence[Grid]) -> Grid:
    first = grids[0]
    for other in grids:
        if other.shape[1] != first.shape[1] or other.names != first.names:
            raise _unlike(first, other, f"its {other.shape[1]} columns are not the same {first.shape[1]}")
    blocks = [grid.data for grid in grids]
    data = (
        sp.vstack(list(map(sp.csr_array, blocks)))
        if any(map(sp.issparse, blocks))
        else np.concatenate(blocks)
    )
    shared = [name for name in first.annotations if all(name in grid.annotations for grid in grids)]
    annotations = {name: _chained([grid.annotations[name] for grid in grids]) for name in shared}
    return replace(first, data=data, annotations=annotations, either_way=False)


def _locator(sources: Sequence[Any]) -> Locate:
    starts = np.cumsum([0, *(source.shape[0] for source in sources)])
    # Not the sources themselves, which would keep their data in memory.
    places = [(source.file, source.locate) for source in sources]

    def locate(row: int) -> tuple[str, int]:
        part = int(np.searchsorted(starts, row, "right")) - 1
        (file, inner), own = places[part], row - int(starts[part])
        return inner(own) if inner else (file, own + 1)

    return locate


def _unlike(first: Source, other: Source, why: str) -> Exception:
    text = f"it has the same view name as {first.file}, so their rows would be stacked, but {why}."
    return fault("parts_differ", other.file, f"{text} If they are two views, give the parts different names.")
