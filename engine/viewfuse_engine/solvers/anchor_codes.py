"""Writes each row as a convex combination of anchors: minimise ||x - z A||^2 + alpha ||z||^2 on the simplex."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Matrix, Sparse
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import threads
from viewfuse_engine.solvers.rows import kernel, pack

ROWS_AT_ONCE = 2048
# A row is solved once no move of weight has a slope above this share of alpha.
TOLERANCE = 5e-3


def code(x: Matrix, anchors: Floats, alpha: float, monitor: Monitor | None = None) -> Sparse:
    hessian = pack(anchors @ anchors.T + alpha * np.eye(len(anchors)))

    def solve(part: slice) -> Sparse:
        return sp.csr_array(_exchange(pack(x[part] @ anchors.T), hessian, TOLERANCE * alpha))

    parts, work = threads.slices(x.shape[0], ROWS_AT_ONCE), 1000.0 * x.shape[0] * len(anchors)
    return sp.vstack(
        threads.each(solve, parts, work, monitor.tick if monitor else threads.no_tick), format="csr"
    )


@kernel
def _exchange(targets: Any, hessian: Any, tolerance: float) -> Any:
    """From the nearest anchor, keep moving weight from the worst anchor in use to the best, by the best amount."""
    m = len(hessian)
    codes, slope, used = np.zeros(targets.shape, np.float32), np.empty(m, np.float32), np.empty(m, np.int64)
    for i in range(len(targets)):
        z, to = codes[i], 0
        for j in range(m):
            to = j if hessian[j, j] - 2 * targets[i, j] < hessian[to, to] - 2 * targets[i, to] else to
        for j in range(m):
            slope[j] = hessian[to, j] - targets[i, j]
        z[to], used[0], count = 1, to, 1
        for _ in range(50 * m):
            least, worst = slope[0], 0
            for j in range(m):
                if slope[j] <= least:
                    least, to = slope[j], j
            for u in range(count):
                worst = u if slope[used[u]] > slope[used[worst]] else worst
            source = used[worst]
            if slope[source] - least <= tolerance:
                break
            curvature = hessian[to, to] + hessian[source, source] - 2 * hessian[to, source]
            amount = np.float32(min(z[source], (slope[source] - least) / max(curvature, tolerance)))
            if z[to] == 0:
                used[count], count = to, count + 1
            z[to], z[source] = z[to] + amount, z[source] - amount
            if z[source] == 0:
                used[worst], count = used[count - 1], count - 1
            gained, lost = hessian[to], hessian[source]
            for j in range(m):
                slope[j] += amount * (gained[j] - lost[j])
    return codes
