"""Nearest neighbours by Euclidean distance, among dense or sparse rows."""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from scipy.spatial import KDTree

from viewfuse_engine.arrays import Floats, Ints, Matrix
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import lloyd, threads
from viewfuse_engine.solvers.rows import dense, kernel, pack, squared_norms

# Up to this many rows the search is exact. Above, each row looks only into its PROBES nearest cells.
EXACT_ROWS = 12_000
PROBES = 16
# A k-d tree beats matrix products only in few dimensions.
TREE_WIDTH = 6
QUERY_TILE = 256
BASE_TILE = 1024
# A row is offered to the sorted list only if its stretch of this many holds something near enough.
STRETCH = 32


@dataclass(frozen=True, eq=False)
class Neighbours:
    """A row for each query, nearest first. Among rows at equal distances the choice is fixed."""

    indices: Ints
    squared: Floats

    def first(self, k: int) -> "Neighbours":
        return Neighbours(self.indices[:, :k], self.squared[:, :k])


def among(x: Matrix, k: int, monitor: Monitor | None = None, exact: bool | None = None) -> Neighbours:
    """Each row's k nearest other rows (fewer if there are not so many). It never depends on a job's seed."""
    n, k = x.shape[0], min(k, x.shape[0] - 1)
    if isinstance(x, np.ndarray):
        # Far from the origin, float32 products lose the differences.
        x = pack(x - x.mean(axis=0))
        if x.shape[1] <= TREE_WIDTH and n > 1000:
            return _by_tree(x, k)
    if n <= EXACT_ROWS if exact is None else exact:
        return _exact(x, squared_norms(x), x, np.arange(n), k, monitor)
    return _by_cells(x, k, monitor)


def query(
    base: Matrix, queries: Matrix, k: int, monitor: Monitor | None = None, norms: Floats | None = None
) -> Neighbours:
    """The exact k nearest rows of `base` for each query. `norms` are base's squared lengths, if at hand."""
    norms = squared_norms(base) if norms is None else norms
    return _exact(base, norms, queries, np.full(queries.shape[0], -1), min(k, base.shape[0]), monitor)


def all_squared(queries: Matrix, base: Matrix) -> Floats:
    """The squared distance from every query to every row of the base."""
    squared = dense(queries @ base.T)
    squared *= -2
    squared += squared_norms(base)
    squared += squared_norms(queries)[:, None]
    return np.maximum(squared, 0, out=squared)


def _by_tree(x: Floats, k: int) -> Neighbours:
    distances, indices = KDTree(x).query(x, np.arange(1, k + 2), workers=numba.get_num_threads())
    # Among duplicates a row need not come first in its own list, nor be in it at all.
    own = indices == np.arange(len(x))[:, None]
    own[:, -1] |= ~own.any(axis=1)
    shape = len(x), k
    return Neighbours(
        indices[~own].reshape(shape).astype(np.int32),
        np.square(distances[~own].reshape(shape), dtype=np.float32),
    )


def _exact(
    base: Matrix, norms: Floats, queries: Matrix, own: Ints, k: int, monitor: Monitor | None
) -> Neighbours:
    """`own` is each query's row in the base, which it may not choose, or -1."""
    n, ids = queries.shape[0], np.arange(base.shape[0])
    found = _unfilled(n, k)
    if isinstance(base, np.ndarray):
        queries, size = dense(queries), max(BASE_TILE, BASE_TILE * QUERY_TILE // max(n, 1))
        tiles = [(tile, base[tile].T) for tile in threads.slices(len(ids), size)]
    else:
        tiles = [(slice(None), base.T.tocsr() if n > 8 else base.T)]

    def search(part: slice) -> None:
        rows = np.arange(part.start, part.stop)
        for tile, columns in tiles:
            dots = pack(dense(queries[part] @ columns))
            _offer(dots, norms[tile], ids[tile], rows, own[part], found.indices, found.squared)

    if k:
        tick = monitor.tick if monitor else threads.no_tick
        threads.each(search, threads.slices(n, QUERY_TILE), float(n) * (base.size + 16 * len(ids)), tick)
    return _measured(found, base, queries)


def _by_cells(x: Matrix, k: int, monitor: Monitor | None) -> Neighbours:
    """An inverted file: k-means cells, and for each cell one product with all the rows that probe it."""
    n, norms, rng = x.shape[0], squared_norms(x), np.random.default_rng(0)
    count = int(min(2 * np.sqrt(n), n * PROBES / (8 * k + 256))) + 1
    sample = x[np.sort(rng.choice(n, min(n, 24 * count), replace=False))]
    seeds = dense(sample[rng.choice(sample.shape[0], count, replace=False)])
    probes = query(lloyd.refine(sample, seeds, max_iter=5).centres, x, PROBES, monitor).indices
    members = _grouped(probes[:, 0], count)
    found = _unfilled(n, k)

    def search(part: Ints) -> None:
        for cell, visits in enumerate(_grouped(probes[part].ravel(), count)):
            if len(visits) and len(ids := members[cell]):
                columns, visitors = x[ids].T, np.sort(part[visits // probes.shape[1]])
                for tile in threads.slices(len(visitors), max(1, BASE_TILE * QUERY_TILE // len(ids))):
                    rows = visitors[tile]
                    dots = pack(dense(x[rows] @ columns))
                    _offer(dots, norms[ids], ids, rows, rows, found.indices, found.squared)

    # Rows of one cell probe much the same cells, so a piece that keeps them together makes large products.
    order = np.concatenate(members)
    pieces = [order[piece] for piece in threads.slices(n, 16_384)]
    threads.each(search, pieces, np.inf, monitor.tick if monitor else threads.no_tick)
    short = np.flatnonzero(found.indices[:, -1] < 0)
    found.indices[short] = 0
    found = _measured(found, x, x)
    if len(short):
        rest = _exact(x, norms, x[short], short, k, monitor)
        found.indices[short], found.squared[short] = rest.indices, rest.squared
    return found


def _grouped(keys: Ints, count: int) -> list[Ints]:
    """For each key, the ascending positions that hold it."""
    return np.split(np.argsort(keys, kind="stable"), np.cumsum(np.bincount(keys, minlength=count))[:-1])


def _unfilled(n: int, k: int) -> Neighbours:
    return Neighbours(np.full((n, k), -1, np.int32), np.full((n, k), np.inf, np.float32))


def _measured(found: Neighbours, base: Matrix, queries: Matrix) -> Neighbours:
    """Turn scores into squared distances, so that a duplicate's is exactly 0."""
    if isinstance(base, np.ndarray):
        _measure(pack(base), pack(queries), found.indices, found.squared)
        return found
    norms = squared_norms(queries)[:, None]
    squared = found.squared + norms
    return Neighbours(found.indices, np.where(squared > 1e-5 * norms, squared, np.float32(0)))


@kernel
def _offer(dots: Any, norms: Any, ids: Any, rows: Any, own: Any, indices: Any, scores: Any) -> None:
    """Merge a tile of candidates into the sorted lists of `rows`. A score is |b|^2 - 2 <q, b>."""
    last = scores.shape[1] - 1
    for r in range(len(rows)):
        best, chosen = scores[rows[r]], indices[rows[r]]
        for start in range(0, len(ids), STRETCH):
            stretch, lengths = dots[r, start : start + STRETCH], norms[start : start + STRETCH]
            worst, near = best[last], np.int32(0)
            for j in range(len(stretch)):
                near |= np.int32(lengths[j] - np.float32(2) * stretch[j] < worst)
            if not near:
                continue
            for j in range(len(stretch)):
                score = lengths[j] - np.float32(2) * stretch[j]
                if score < best[last] and ids[start + j] != own[r]:
                    _insert(best, chosen, last, score, ids[start + j])


@kernel
def _insert(scores: Any, indices: Any, at: int, score: float, index: int) -> None:
    while at > 0 and scores[at - 1] > score:
        scores[at], indices[at] = scores[at - 1], indices[at - 1]
        at -= 1
    scores[at], indices[at] = score, index


@kernel
def _measure(base: Any, queries: Any, indices: Any, squared: Any) -> None:
    for i in range(len(indices)):
        for at in range(indices.shape[1]):
            a, b, total = queries[i], base[indices[i, at]], np.float32(0)
            for j in range(len(a)):
                total += (a[j] - b[j]) * (a[j] - b[j])
            _insert(squared[i], indices[i], at, total, np.int64(indices[i, at]))
