"""Row operations on a dense or sparse matrix, so that each numba kernel is written once for both."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numba
import numpy as np
import scipy.sparse as sp
from numba.extending import overload

from viewfuse_engine.arrays import Floats, Ints, Matrix

# What a kernel takes: a C-ordered float32 array, or the (data, indices, indptr) of a CSR matrix.
Packed: TypeAlias = Any


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    return numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")(function)


def pack(x: Matrix) -> Packed:
    """Always the same two types, as each other one would be compiled anew."""
    if isinstance(x, np.ndarray):
        return np.require(x, np.float32, ["C", "W"])
    parts = (x.data, np.float32), (x.indices, np.int32), (x.indptr, np.int64)
    return tuple(np.require(part, dtype, ["C", "W"]) for part, dtype in parts)


def dense(x: Matrix) -> Floats:
    return x if isinstance(x, np.ndarray) else x.toarray()


def side_by_side(blocks: Sequence[Matrix], scales: Floats | None = None) -> Matrix:
    """Sparse if any block is. Without `scales`, a single block comes back as it is."""
    if len(blocks) == 1 and scales is None:
        return blocks[0]
    pairs = zip(
        blocks, np.ones(len(blocks), np.float32) if scales is None else pack(np.asarray(scales)), strict=True
    )
    if any(sp.issparse(block) for block in blocks):
        return sp.hstack(
            [sp.csr_array(block) * scale for block, scale in pairs], format="csr", dtype=np.float32
        )
    joined = np.empty((blocks[0].shape[0], sum(block.shape[1] for block in blocks)), np.float32)
    for (block, scale), own in zip(pairs, columns_of(blocks), strict=True):
        _paste(pack(block), scale, joined, own.start)
    return joined


def columns_of(blocks: Sequence[Matrix]) -> list[slice]:
    """Where each lies when they are side by side."""
    ends = np.cumsum([block.shape[1] for block in blocks]).tolist()
    return [slice(end - block.shape[1], end) for block, end in zip(blocks, ends, strict=True)]


@kernel
def _paste(block: Any, scale: float, joined: Any, start: int) -> None:
    for i in range(len(block)):
        row, target = block[i], joined[i, start:]
        for j in range(len(row)):
            target[j] = scale * row[j]


def squared_norms(x: Matrix) -> Floats:
    if isinstance(x, np.ndarray):
        return np.einsum("ij,ij->i", x, x).astype(np.float32, copy=False)
    return x.multiply(x).sum(axis=1).astype(np.float32, copy=False)


def variances(x: Matrix) -> Floats:
    """Of each column, in float64."""
    mean = x.sum(axis=0, dtype=np.float64) / x.shape[0]
    return np.maximum((x * x).sum(axis=0, dtype=np.float64) / x.shape[0] - mean**2, 0)


def unit_rows(x: Matrix) -> Matrix:
    """Rows of length 1; a row of zeros stays so."""
    norms = np.sqrt(squared_norms(x))
    scale = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 1e-12)
    return x * scale[:, None] if isinstance(x, np.ndarray) else sp.csr_array(x.multiply(scale[:, None]))


def products(x: Packed, rows: Ints, columns: Floats) -> Floats:
    """x[rows] @ columns, for ascending rows. Inside kernels only."""
    raise NotImplementedError


def add_row(target: Floats, x: Packed, row: int, weight: float) -> None:
    """target += weight * x[row]. Inside kernels only."""
    raise NotImplementedError


@overload(products, jit_options={"fastmath": {"reassoc", "contract"}})
def _products(x: Any, rows: Any, columns: Any) -> Any:
    def of_dense(x: Any, rows: Any, columns: Any) -> Any:
        if rows[-1] - rows[0] == len(rows) - 1:
            return np.dot(x[rows[0] : rows[-1] + 1], columns)
        gathered = np.empty((len(rows), x.shape[1]), np.float32)
        for r in range(len(rows)):
            source, target = x[rows[r]], gathered[r]
            for j in range(len(source)):
                target[j] = source[j]
        return np.dot(gathered, columns)

    def of_sparse(x: Any, rows: Any, columns: Any) -> Any:
        data, indices, indptr = x
        out = np.zeros((len(rows), columns.shape[1]), np.float32)
        for r in range(len(rows)):
            target = out[r]
            for p in range(indptr[rows[r]], indptr[rows[r] + 1]):
                value, source = data[p], columns[indices[p]]
                for j in range(len(source)):
                    target[j] += value * source[j]
        return out

    return of_dense if isinstance(x, numba.types.Array) else of_sparse


@overload(add_row, jit_options={"fastmath": {"reassoc", "contract"}})
def _add_row(target: Any, x: Any, row: Any, weight: Any) -> Any:
    def of_dense(target: Any, x: Any, row: Any, weight: Any) -> None:
        source = x[row]
        for j in range(len(source)):
            target[j] += weight * source[j]

    def of_sparse(target: Any, x: Any, row: Any, weight: Any) -> None:
        data, indices, indptr = x
        for p in range(indptr[row], indptr[row + 1]):
            target[indices[p]] += weight * data[p]

    return of_dense if isinstance(x, numba.types.Array) else of_sparse
