"""The matrices that are factorized, known by their products, so that a sparse one is never made dense.

In X ~ W^T H both factors hold a component a row: `w` is r x n and `h` is r x d, in C-ordered float32.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Ints, Matrix, Sparse
from viewfuse_engine.solvers.rows import Packed, kernel, pack, squared_norms
from viewfuse_engine.solvers.sparse_product import multiply

TILE = 256
LANES = 8


class Operand(Protocol):
    def across(self, h: Floats) -> Floats:
        """H X^T, r x n."""

    def down(self, w: Floats) -> Floats:
        """W X, r x d."""


@dataclass(frozen=True, eq=False)
class Data:
    x: Matrix

    def across(self, h: Floats) -> Floats:
        if isinstance(self.x, np.ndarray):
            return np.ascontiguousarray((self.x @ h.T).T)
        return _times_transposed(self._rows, pack(h))

    def down(self, w: Floats) -> Floats:
        if isinstance(self.x, np.ndarray):
            return w @ self.x
        return _times_transposed(self._columns, pack(w))

    @cached_property
    def norms(self) -> Floats:
        """The squared length of each row."""
        if isinstance(self.x, np.ndarray):
            return np.einsum("ij,ij->i", self.x, self.x, dtype=np.float64)
        return squared_norms(self.x).astype(np.float64)

    @cached_property
    def mean_sum(self) -> float:
        """Of the sizes in a row."""
        cells = self.x if isinstance(self.x, np.ndarray) else self.x.data
        return max(float(np.abs(cells).sum(dtype=np.float64)) / self.x.shape[0], 1e-15)

    @cached_property
    def mean_square(self) -> float:
        """Of the length of a row."""
        return max(float(self.norms.mean()), 1e-30)

    def modelled(self, w: Floats, h: Floats) -> Floats:
        """W^T H at the stored cells: all of a dense matrix, the non-zeros of a sparse one."""
        if isinstance(self.x, np.ndarray):
            return w.T @ h
        return _at_cells(self._rows, _in_lanes(pack(w)), _in_lanes(pack(h)))

    @property
    def cells(self) -> Floats:
        return self.x if isinstance(self.x, np.ndarray) else self.x.data

    def holding(self, cells: Floats) -> "Data":
        """With other values in the stored cells."""
        if isinstance(self.x, np.ndarray):
            return Data(cells)
        return _Restocked(sp.csr_array((cells, self.x.indices, self.x.indptr), shape=self.x.shape), self)

    @cached_property
    def _rows(self) -> Packed:
        return pack(self.x)

    @cached_property
    def _columns(self) -> Packed:
        sparse: Sparse = self.x
        return pack(sparse.T.tocsr())

    @cached_property
    def _transposition(self) -> tuple[Ints, Ints, Ints]:
        """The transpose's structure, with each cell's place in `x` as its value."""
        _, indices, indptr = self._rows
        places = sp.csr_array((np.arange(len(indices), dtype=np.int32), indices, indptr), shape=self.x.shape)
        turned = places.T.tocsr()
        return turned.data, turned.indices.astype(np.int32, copy=False), turned.indptr.astype(np.int64)


@dataclass(frozen=True, eq=False)
class _Restocked(Data):
    """New values in the cells of a sparse matrix. They change every sweep, so it is transposed only once."""

    original: Data

    @cached_property
    def _columns(self) -> Packed:
        places, indices, indptr = self.original._transposition
        return pack(self.cells).take(places), indices, indptr


@dataclass(frozen=True, eq=False)
class Filled(Data):
    """`x` gives the `rows` of a matrix of `n` rows. Each of the others is `fill`."""

    rows: Ints
    n: int
    fill: Floats

    def across(self, h: Floats) -> Floats:
        out = np.repeat((h @ self.fill)[:, None], self.n, axis=1)
        out[:, self.rows] = super().across(h)
        return out

    def down(self, w: Floats) -> Floats:
        absent = np.delete(w, self.rows, axis=1).sum(axis=1)
        return super().down(w.take(self.rows, axis=1)) + np.outer(absent, self.fill)

    @cached_property
    def norms(self) -> Floats:
        norms = np.full(self.n, float(self.fill @ self.fill))
        norms[self.rows] = Data(self.x).norms
        return norms


@dataclass(frozen=True, eq=False)
class PlusLowRank:
    """data + W^T H."""

    data: Data
    w: Floats
    h: Floats

    def across(self, h: Floats) -> Floats:
        return self.data.across(h) + (h @ self.h.T) @ self.w

    def down(self, w: Floats) -> Floats:
        return self.data.down(w) + (w @ self.w.T) @ self.h


def gram(factor: Floats, weights: Floats | None = None) -> Floats:
    """In float64: an objective is a small difference of large terms made from it."""
    wide = factor.astype(np.float64)
    return (wide if weights is None else wide * weights) @ wide.T


def inner(a: Floats, b: Floats) -> float:
    return float(_inner(pack(a).ravel(), pack(b).ravel()))


@kernel
def _inner(a: Any, b: Any) -> float:
    total = 0.0
    for i in range(len(a)):
        total += np.float64(a[i]) * np.float64(b[i])
    return total


@kernel
def _in_lanes(factor: Any) -> Any:
    """The transpose, padded with zeros to a width that fills vector registers."""
    rank, m = factor.shape
    block = np.zeros((m, -(-rank // LANES) * LANES), np.float32)
    for start in range(0, m, TILE):
        for k in range(rank):
            source, target = factor[k, start : start + TILE], block[start : start + TILE]
            for j in range(len(source)):
                target[j, k] = source[j]
    return block


@kernel
def _times_transposed(x: Packed, factor: Any) -> Any:
    """factor @ x.T."""
    (data, indices, indptr), block = x, _in_lanes(factor)
    n, rank, tile = len(indptr) - 1, len(factor), np.empty((TILE, block.shape[1]), np.float32)
    out = np.empty((rank, n), np.float32)
    for start in range(0, n, TILE):
        rows = min(TILE, n - start)
        multiply((data, indices, indptr[start : start + rows + 1]), block, tile[:rows])
        for k in range(rank):
            row = out[k, start : start + rows]
            for i in range(rows):
                row[i] = tile[i, k]
    return out


@kernel
def _at_cells(x: Packed, left: Any, right: Any) -> Any:
    _, indices, indptr = x
    out = np.empty(len(indices), np.float32)
    for i in range(len(left)):
        for p in range(indptr[i], indptr[i + 1]):
            row, j, total = np.uint64(i), np.uint64(indices[p]), np.float32(0)
            for k in range(np.uint64(left.shape[1])):
                total += left[row, k] * right[j, k]
            out[p] = total
    return out
