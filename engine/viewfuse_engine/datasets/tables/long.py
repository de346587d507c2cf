"""Views of a table that has many rows a sample."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.datasets import storage
from viewfuse_engine.datasets.options import Aggregate
from viewfuse_engine.datasets.piece import Keys, Piece
from viewfuse_engine.datasets.source import Budget
from viewfuse_engine.datasets.tables import cells
from viewfuse_engine.datasets.tables.columns import Column
from viewfuse_engine.datasets.view import Columns


@dataclass(frozen=True, eq=False)
class Groups:
    """`codes` give each row's place in `keys`."""

    keys: Keys
    codes: Ints

    def summed(self, rows: Sparse) -> Sparse:
        n = len(self.codes)
        members = sp.csc_array((np.ones(n, np.float32), self.codes, np.arange(n + 1)), shape=(self.keys.n, n))
        total = members.tocsr() @ rows
        total.sort_indices()
        return storage.compact(total)

    def combined(self, column: Column, rule: Aggregate) -> Column:
        values = _combine(self.codes, column.floats(), self.keys.n, rule)
        kind = "number" if rule == "count" else column.type
        return replace(column, type=kind, values=pa.array(values), levels=[])

    def first(self, column: pa.Array) -> pa.Array:
        """Each group's first value."""
        rows = np.empty(self.keys.n, np.int64)
        rows[self.codes[::-1]] = np.arange(len(self.codes))[::-1]
        return column.take(rows)


def _combine(groups: Ints, values: Floats, n: int, rule: Aggregate) -> Floats:
    """Missing values are passed over. A group with none has a sum and a count of 0, and nothing else."""
    if not (given := ~np.isnan(values)).all():
        groups, values = groups[given], values[given]
    if rule in ("min", "max"):
        out = np.full(n, np.nan)
        (np.fmin if rule == "min" else np.fmax).at(out, groups, values)
        return out
    totals = np.bincount(groups, None if rule == "count" else values, n).astype(float)
    if rule != "mean":
        return totals
    with np.errstate(invalid="ignore"):
        return totals / np.bincount(groups, minlength=n)


def pivoted(
    name: str, groups: Groups, items: pa.Array, values: Floats | None, rule: Aggregate, budget: Budget
) -> Piece:
    """A column for each item, in alphabetical order. Rows with no item are passed over."""
    labels, codes = cells.encoded(items)
    order = np.asarray(pc.sort_indices(labels), np.int64)
    order = order[np.asarray(pc.binary_length(labels))[order] > 0]
    budget.check_shape(0, len(order), groups.keys.file)
    places = np.full(len(labels), -1, np.int32)
    places[order] = np.arange(len(order))
    rows, columns = groups.codes, places[codes]
    kept = columns >= 0 if values is None else (columns >= 0) & ~np.isnan(values)
    values = np.ones(len(rows), np.float32) if values is None or rule == "count" else values
    if not kept.all():
        rows, columns, values = rows[kept], columns[kept], values[kept]
    shape = groups.keys.n, len(order)
    if rule not in ("sum", "count"):
        filled, cell_of_row = np.unique(rows.astype(np.int64) * shape[1] + columns, return_inverse=True)
        values = _combine(cell_of_row, values, len(filled), rule)
        rows, columns = np.divmod(filled, max(1, shape[1]))
    data = sp.csr_array((values, (rows, columns)), shape=shape).astype(np.float32)
    data.eliminate_zeros()
    names = labels.take(order).to_pylist()
    return Piece(name, groups.keys, storage.compact(data), columns=Columns(names), open_ended=True)
