"""Turns columns of any type into comparable, outlier-proof numbers: ranks, and indicators of levels.

Ranks are scaled so that the difference between two groups' means is Cliff's delta. An indicator already is.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.stats import rankdata

from viewfuse_engine import solvers
from viewfuse_engine.analysis.sampling import commonest
from viewfuse_engine.arrays import Floats, Ints, Matrix, Sparse
from viewfuse_engine.datasets.view import View

# Rarer levels of a category, and rarer terms, than the commonest this many are not examined.
MAX_LEVELS = 64
MAX_TERMS = 100_000
BLOCK_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class Ranked:
    """`values` is sparse for a sparse view, else dense with NaN for a missing cell."""

    values: Matrix
    # For each of its columns: the view's column, and the level that it indicates or -1.
    columns: Ints
    levels: Ints


def ranked(view: View) -> Ranked:
    if view.sparse:
        return _ranked_terms(view.data)
    categories = _category_columns(view)
    numeric = np.setdiff1d(np.arange(view.data.shape[1]), categories)
    codes = [commonest(cells[cells >= 0], MAX_LEVELS) for cells in view.data.T[categories]]
    columns = np.concatenate([numeric, np.repeat(categories, [len(some) for some in codes])]).astype(int)
    levels = np.concatenate([np.full(len(numeric), -1), *codes])
    values = np.empty((len(view.rows), len(columns)), np.float32)
    for block in solvers.threads.slices(len(numeric), BLOCK_CELLS // max(len(view.rows), 1) + 1):
        values[:, block] = _dense_ranks(np.ascontiguousarray(view.data.T[numeric[block]])).T
    cells = view.data[:, columns[len(numeric) :]]
    values[:, len(numeric) :] = np.where(np.isnan(cells), np.nan, cells == levels[len(numeric) :])
    return Ranked(values, columns, levels)


def _category_columns(view: View) -> list[int]:
    if not (view.columns and view.columns.categories):
        return []
    return [j for j, name in enumerate(view.columns.names) if name in view.columns.categories]


def _ranked_terms(data: Sparse) -> Ranked:
    terms = np.sort(commonest(data.indices, MAX_TERMS))
    return Ranked(_sparse_ranks(data[:, terms]), terms, np.full(len(terms), -1))


def _dense_ranks(columns: Floats) -> Floats:
    present = np.count_nonzero(~np.isnan(columns), axis=1)[:, None]
    return rankdata(columns, axis=1, nan_policy="omit") * (2 / np.maximum(present, 1))


def _sparse_ranks(data: Sparse) -> Sparse:
    """Measured from the rank of zero, so that the zeros stay zeros."""
    cells = data.tocsc()
    cells.eliminate_zeros()
    n, counts = data.shape[0], np.diff(cells.indptr)
    column = np.repeat(np.arange(data.shape[1]), counts)
    sizes = np.unique(cells.data, return_inverse=True)[1]
    among_stored = rankdata(column * (cells.nnz + 1) + sizes) - cells.indptr[column]
    zeros, negatives = (n - counts)[column], np.bincount(column, cells.data < 0, len(counts))[column]
    ranks = among_stored + zeros * (cells.data > 0) - (negatives + (zeros + 1) / 2)
    return sp.csc_array((ranks * (2 / max(n, 1)), cells.indices, cells.indptr), shape=data.shape).tocsr()
