"""The clustering on which several others agree."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from viewfuse_engine import solvers
from viewfuse_engine.analysis.partitions import compact, membership
from viewfuse_engine.arrays import Floats, Ints
from viewfuse_engine.fitting import by_falling_size
from viewfuse_engine.model import renumber
from viewfuse_engine.monitor import Monitor


def consensus(labellings: Sequence[Ints], monitor: Monitor) -> tuple[Ints, Floats]:
    """k-means on the memberships, started from the first labelling, whose noise stays noise.

    A sample's confidence is the mean share of its consensus cluster that each labelling puts with it.
    """
    if len(labellings) == 1:
        return labellings[0], (labellings[0] >= 0).astype(np.float32)
    first, numbers = compact(labellings[0])
    labels, confidence = np.full(len(first), -1, np.int32), np.zeros(len(first), np.float32)
    if not len(kept := np.flatnonzero(first >= 0)):
        return labels, confidence
    blocks = [membership(each[kept], int(each.max()) + 1) for each in labellings]
    memberships = sp.hstack(blocks, format="csr", dtype=np.float32)
    sums, sizes = solvers.centres.totals(memberships, first[kept], len(numbers))
    found = solvers.lloyd.refine(memberships, sums / sizes[:, None], monitor=monitor)
    labels[kept] = renumber(found.labels, by_falling_size(found.labels))
    rows = np.repeat(np.arange(len(kept)), np.diff(memberships.indptr))
    together = found.centres[found.labels[rows], memberships.indices]
    confidence[kept] = np.bincount(rows, together, len(kept)) / len(labellings)
    return labels, confidence
