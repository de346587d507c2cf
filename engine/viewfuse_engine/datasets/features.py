"""The last step for any matrix of features: which rows are there, and whether it is held sparse."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.arrays import Ints, Matrix
from viewfuse_engine.datasets import storage
from viewfuse_engine.datasets.piece import Piece
from viewfuse_engine.datasets.source import Budget, fault


def settled(piece: Piece, sparse: bool | None, budget: Budget, stored_sparse: bool = False) -> Piece:
    """Removes the rows that are all NaN, and gives `data` its final form. `sparse` is the user's wish."""
    data, file = piece.data, piece.keys.file
    gaps = _gaps_by_row(data)
    present = np.flatnonzero(gaps < data.shape[1])
    if len(present) < len(gaps):
        data, piece = data[present], replace(piece, present=present)
    has_labels = piece.columns is not None and bool(piece.columns.categories or piece.columns.dates)
    can_be_sparse = not has_labels and not gaps[present].any()
    if sparse and not can_be_sparse:
        reason = "categories or dates" if has_labels else "empty cells"
        row = None if has_labels else int(present[np.argmax(gaps[present] > 0)])
        if row is not None:
            file, row = piece.keys.locate(row) if piece.keys.locate else (file, row + 1)
        raise fault("not_sparse", file, f"a view with {reason} cannot be sparse.", row)
    if sparse is None:
        sparse = can_be_sparse and storage.suits_sparse(data, stored_sparse)
    if sparse and not sp.issparse(data):
        data = storage.to_sparse(data)
    elif sp.issparse(data) and not sparse:
        budget.allow(4 * data.shape[0] * data.shape[1], file)
        data = storage.to_dense(data)
    return replace(piece, data=data)


def _gaps_by_row(data: Matrix) -> Ints:
    if not isinstance(data, np.ndarray):
        rows = np.searchsorted(data.indptr, np.flatnonzero(np.isnan(data.data)), "right") - 1
        return np.bincount(rows, minlength=data.shape[0])

    def count(block: slice) -> Ints:
        gaps = np.isnan(data[block])
        return gaps.sum(axis=1) if gaps.any() else np.zeros(len(gaps), np.int64)

    return np.concatenate([np.zeros(0, np.int64), *storage.in_blocks(data.shape, count)])
