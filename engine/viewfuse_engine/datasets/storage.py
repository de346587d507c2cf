"""Holds a matrix of features in the form that its values call for, whatever file they came in."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Matrix, Sparse
from viewfuse_engine.errors import InputError

# Sparse views are treated as counts. So a dense matrix becomes sparse only if it is wide, and either nearly
# all zeros, or mostly zeros and otherwise small whole numbers.
SPARSE_DENSITY = 0.05
_MIN_SPARSE_WIDTH = 30
_MAX_TYPICAL_COUNT = 10
# A column that spans less than this share of its magnitude has under 2,000 steps in float32.
_MIN_SPREAD = 1e-4
_BLOCK_CELLS = 1 << 19

T = TypeVar("T")
# Makes the error for a cell, from its row and column.
CellFault = Callable[[str, str, int, int], InputError]


def in_blocks(shape: tuple[int, int], work: Callable[[slice], T]) -> list[T]:
    step = max(64, _BLOCK_CELLS // max(1, shape[1]))
    blocks = [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]
    if len(blocks) < 4:
        return list(map(work, blocks))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, blocks))


def dense(shape: tuple[int, int], rows: Callable[[slice], Any], cell_fault: CellFault) -> Floats:
    """Gathers blocks of rows as float32, or as float64 where a column's differences would be lost."""
    out = np.empty(shape, np.float32)

    def fill(block: slice) -> tuple[Floats, Floats]:
        exact = rows(block)
        with np.errstate(over="ignore"):
            out[block] = exact
        return np.fmin.reduce(exact, axis=0), np.fmax.reduce(exact, axis=0)

    if not (bounds := in_blocks(shape, fill)):
        return out
    low = np.fmin.reduce([low for low, _ in bounds], dtype=float)
    high = np.fmax.reduce([high for _, high in bounds], dtype=float)
    size = np.fmax(np.abs(low), np.abs(high))
    if len(huge := np.flatnonzero(size > np.finfo(np.float32).max)):
        raise infinite(cell_fault, int(np.argmax(np.isinf(out[:, huge[0]]))), int(huge[0]))
    if ((high > low) & ((high - low < _MIN_SPREAD * size) | (size < 1e-30))).any():
        wide = np.empty(shape)
        in_blocks(shape, lambda block: wide.__setitem__(block, rows(block)))
        return wide
    return out


def infinite(cell_fault: CellFault, row: int, column: int) -> InputError:
    text = "the value is infinite, or beyond 3e38. Correct it, or leave the cell empty to have it filled in."
    return cell_fault("infinite_value", text, row, column)


def sparse(data: Any, cell_fault: CellFault) -> Sparse:
    """Canonical float32 CSR."""
    with np.errstate(over="ignore"):
        if data.format == "coo":
            # Its own `astype` sorts all the entries first, which takes longer than reading them.
            data = sp.coo_array((data.data.astype(np.float32), data.coords), shape=data.shape).tocsr()
        out = sp.csr_array(data.astype(np.float32))
        out.sum_duplicates()
    out.eliminate_zeros()
    if len(huge := np.flatnonzero(np.isinf(out.data))):
        raise infinite(cell_fault, *place(out, int(huge[0])))
    return compact(out)


def compact(data: Sparse) -> Sparse:
    """With 32-bit indices where they suffice."""
    if max(data.nnz, *data.shape) < 2**31:
        data.indices, data.indptr = sp.safely_cast_index_arrays(data, np.int32)
    return data


def place(data: Sparse, entry: int) -> tuple[int, int]:
    return int(np.searchsorted(data.indptr, entry, "right")) - 1, int(data.indices[entry])


def suits_sparse(data: Matrix, stored_sparse: bool = False) -> bool:
    """`data` has no NaN. Between counts and measurements, the form of the file decides."""
    n, width = data.shape
    if not stored_sparse and width < _MIN_SPARSE_WIDTH:
        return False
    values = stored_values(data)
    filled = np.count_nonzero(values)
    if 2 * filled >= n * width:
        return False
    if stored_sparse or filled <= SPARSE_DENSITY * n * width:
        return True
    values = values[values != 0]
    return bool(
        values.min() > 0 and (values == np.rint(values)).all() and np.median(values) <= _MAX_TYPICAL_COUNT
    )


def stored_values(data: Matrix) -> Floats:
    return data if isinstance(data, np.ndarray) else data.data


def to_dense(data: Matrix) -> Floats:
    return data if isinstance(data, np.ndarray) else data.toarray()


def to_sparse(data: Matrix) -> Sparse:
    if not isinstance(data, np.ndarray):
        return data
    blocks = in_blocks(data.shape, lambda block: sp.csr_array(data[block].astype(np.float32, copy=False)))
    return compact(sp.vstack(blocks, format="csr") if blocks else sp.csr_array(data, dtype=np.float32))
