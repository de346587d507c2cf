"""The graph of weighted nearest neighbour analysis: bandwidths, weights by sample, and shared neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from viewfuse_engine.arrays import Floats, Ints, Sparse
from viewfuse_engine.monitor import Monitor
from viewfuse_engine.solvers import graphs, threads, weighting
from viewfuse_engine.solvers.neighbours import Neighbours
from viewfuse_engine.solvers.rows import kernel, pack, variances

# Seurat's constants: the least overlap that makes a link, and the bounds on the ratio of two affinities.
PRUNE = 1 / 15
LEAST_AFFINITY = 1e-4
MAX_RATIO = 200
ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Modality:
    x: Floats
    candidates: Ints
    # Row i averages over i's neighbours.
    averaging: Sparse
    # By sample: the distance to its nearest other, from which its kernel falls, and the kernel's width.
    nearest: Floats
    bandwidth: Floats

    def affinity(self, distances: Floats, rows: slice = slice(None)) -> Floats:
        """`distances` has a row a sample."""
        return np.exp(-np.maximum(distances - self.nearest[rows, None], 0) / self.bandwidth[rows, None])


def modality(x: Floats, found: Neighbours, count: int, floor: float, monitor: Monitor) -> Modality:
    """A neighbourhood is the sample and `count` - 1 others. Its bandwidth reaches those that barely share any."""
    x, others = pack(x), found.indices[:, : max(1, count - 1)]
    members, nearest = _with_self(others), np.sqrt(found.squared[:, 0])
    holders = members.T.tocsr()

    def reach(part: slice) -> Floats:
        overlaps = members[part] @ holders
        return _fringe_distance(x, part.start, pack(overlaps), nearest, count)

    parts = threads.slices(len(x), ROWS_AT_ONCE)
    bandwidth = np.concatenate(threads.each(reach, parts, 1e4 * len(x), monitor.tick))
    least = np.float32(max(floor * np.sqrt(variances(x).sum()), 1e-2 * bandwidth.mean(), 1e-12))
    averaging = graphs.from_lists(others, np.full(others.shape, 1 / others.shape[1]))
    return Modality(x, found.indices, averaging, nearest, np.maximum(bandwidth, least))


def sample_weights(modalities: Sequence[Modality]) -> Floats:
    """By view and sample. A view weighs more where its own neighbours predict it better than another's do."""
    ratios = []
    for v, own in enumerate(modalities):
        misses = [np.linalg.norm(other.averaging @ own.x - own.x, axis=1) for other in modalities]
        affinities = own.affinity(np.column_stack(misses)).astype(np.float64)
        ratios.append(affinities[:, v, None] / (np.delete(affinities, v, axis=1) + LEAST_AFFINITY))
    shares = weighting.softmax(np.minimum(np.hstack(ratios), MAX_RATIO))
    return shares.reshape(len(shares), len(modalities), -1).sum(axis=2).T


def joint_neighbours(modalities: Sequence[Modality], weights: Floats, count: int, monitor: Monitor) -> Ints:
    """Of each sample's candidates from all views, the `count` with the highest weighted affinity."""

    def choose(part: slice) -> Ints:
        candidates = np.sort(np.hstack([own.candidates[part] for own in modalities]), axis=1)
        scores = np.zeros(candidates.shape, np.float32)
        for own, weight in zip(modalities, weights, strict=True):
            scores += weight[part, None].astype(np.float32) * own.affinity(
                _distances(own.x, part.start, candidates), part
            )
        scores[:, 1:][candidates[:, 1:] == candidates[:, :-1]] = -1
        return np.take_along_axis(candidates, np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)

    n = weights.shape[1]
    return np.vstack(threads.each(choose, threads.slices(n, ROWS_AT_ONCE // 4), 1e5 * n, monitor.tick))


def jaccard_graph(lists: Ints) -> Sparse:
    """Links samples by the overlap of their lists, each of which also holds its own sample."""
    members, size, parts = _with_self(lists), lists.shape[1] + 1, []
    holders = members.T.tocsr()
    for part in threads.slices(len(lists), ROWS_AT_ONCE):
        shared = members[part] @ holders
        shared.data /= 2 * size - shared.data
        rows = np.repeat(np.arange(part.start, part.stop), np.diff(shared.indptr))
        shared.data[(shared.data < PRUNE) | (rows == shared.indices)] = 0
        shared.eliminate_zeros()
        parts.append(shared)
    # A trace of the lists themselves lets a sample that was pruned from everything join its neighbours.
    return sp.vstack(parts, format="csr") + graphs.symmetric(
        graphs.from_lists(lists, np.full(lists.shape, 1e-4))
    )


def _with_self(lists: Ints) -> Sparse:
    indices = np.column_stack([np.arange(len(lists), dtype=np.int32), lists])
    return graphs.from_lists(indices, np.ones(indices.shape))


@kernel
def _distance(a: Any, b: Any) -> Any:
    total = np.float32(0)
    for j in range(len(a)):
        total += (a[j] - b[j]) * (a[j] - b[j])
    return np.sqrt(total)


@kernel
def _distances(x: Any, first_row: int, candidates: Any) -> Any:
    out = np.empty(candidates.shape, np.float32)
    for r in range(len(candidates)):
        for c in range(candidates.shape[1]):
            out[r, c] = _distance(x[first_row + r], x[candidates[r, c]])
    return out


@kernel
def _fringe_distance(x: Any, first_row: int, overlaps: Any, nearest: Any, count: int) -> Any:
    """The mean distance beyond the nearest, over the `count` farthest of the samples that overlap least."""
    shared, indices, indptr = overlaps
    out, farthest, tally = (
        np.empty(len(indptr) - 1, np.float32),
        np.empty(count),
        np.empty(count + 2, np.int64),
    )
    for r in range(len(out)):
        i, links = first_row + r, range(indptr[r], indptr[r + 1])
        tally[:], farthest[:] = 0, 0
        for p in links:
            tally[int(shared[p])] += 1
        cut, seen = 0, 0
        while seen < min(count, len(links)):
            cut += 1
            seen += tally[cut]
        for p in links:
            beyond = _distance(x[i], x[indices[p]]) - nearest[i] if shared[p] <= cut else 0
            at = 0
            if beyond > farthest[0]:
                while at + 1 < count and farthest[at + 1] < beyond:
                    farthest[at] = farthest[at + 1]
                    at += 1
                farthest[at] = beyond
        out[r] = farthest.sum() / min(count, len(links))
    return out
