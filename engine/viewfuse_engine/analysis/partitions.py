"""Compares two labellings of the same samples. Labels may have gaps, and -1 is noise."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from viewfuse_engine.analysis.reports import ReferenceScores
from viewfuse_engine.arrays import Ints, Sparse
from viewfuse_engine.datasets.dataset import Reference


def compact(labels: Ints) -> tuple[Ints, Ints]:
    """The labels renumbered without gaps, and the number that each of the new ones had."""
    used = np.bincount(labels[labels >= 0]) > 0
    return np.append(np.cumsum(used) - 1, -1).astype(np.int32)[labels], np.flatnonzero(used)


def membership(labels: Ints, k: int) -> Sparse:
    """n x k, with a 1 for each sample's cluster and an empty row for noise."""
    kept = labels >= 0
    starts = np.concatenate([[0], np.cumsum(kept)])
    return sp.csr_array((np.ones(starts[-1]), labels[kept], starts), shape=(len(labels), k))


def overlaps(a: Ints, b: Ints) -> Sparse:
    """How many samples have each pair of labels. Noise is row and column 0, so label c is at c + 1."""
    shape = int(a.max(initial=0)) + 2, int(b.max(initial=0)) + 2
    if shape[0] * shape[1] > 4 * len(a) + 10_000:
        return sp.csr_array((np.ones(len(a), np.int64), (a + 1, b + 1)), shape=shape)
    cells = (a.astype(np.int64) + 1) * shape[1] + (b + 1)
    return sp.csr_array(np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape))


def best_matching(table: Sparse) -> tuple[Ints, Ints]:
    """The rows and columns, each used at most once, of the non-empty cells with the largest sum."""
    raised = sp.csr_array((table.data + 1.0, table.indices, table.indptr), shape=table.shape)
    # A spare column for each row lets it stay unmatched.
    choices = sp.hstack([raised, sp.eye_array(table.shape[0])], format="csr")
    rows, columns = min_weight_full_bipartite_matching(choices, maximize=True)
    return rows[columns < table.shape[1]], columns[columns < table.shape[1]]


def nmi(table: Sparse) -> float:
    """Mutual information over the mean of the two entropies."""
    both = _entropy(table.sum(axis=0)) + _entropy(table.sum(axis=1))
    return float(np.clip(2 - 2 * _entropy(table.data) / both, 0, 1)) if both > 0 else 1.0


def ari(table: Sparse) -> float:
    rows, columns = _pairs(table.sum(axis=1)), _pairs(table.sum(axis=0))
    chance = rows * columns / max(_pairs(table.sum()), 1)
    room = (rows + columns) / 2 - chance
    return (_pairs(table.data) - chance) / room if room > 0 else 1.0


def reference_scores(labels: Ints, reference: Reference | None) -> ReferenceScores | None:
    """Noise is one more group for NMI and ARI, and is wrong for accuracy and purity."""
    if reference is None or not (known := reference.codes >= 0).any():
        return None
    table = overlaps(labels[known], reference.codes[known])
    clustered, n = table[1:], np.count_nonzero(known)
    return ReferenceScores(
        accuracy=clustered[best_matching(clustered)].sum() / n if clustered.nnz else 0,
        nmi=nmi(table),
        ari=ari(table),
        purity=clustered.max(axis=1).sum() / n,
    )


def _entropy(counts: Ints) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))


def _pairs(counts: Ints) -> float:
    return float(np.sum(counts * (counts - 1.0)) / 2)
